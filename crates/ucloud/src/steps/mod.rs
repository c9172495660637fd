//! The writes to hosts and disks. Each returns when UCloud has ended its work.

mod attachments;
mod create;
mod disks;
mod objections;
mod power;
mod settings;
mod user_data;
