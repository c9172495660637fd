//! Tests of the inventory reader, on files in temporary folders and against Ansible itself.

mod ansible;
mod connection;
mod diagnostics;
mod limits;
mod listing;
mod passwords;
mod patterns;
mod samples;
mod settings;
mod structure;
mod support;
mod templates;
mod text;
mod vault;
