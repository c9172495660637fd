//! Glebe as its users run it: the binary, under real Terraform and OpenTofu, against the lab and a real libvirt.

#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stderr, reason = "helpers of tests fail by panicking")]

#[macro_use]
mod support;

mod acceptance;
mod adoption;
mod arguments;
mod bad_input;
mod behaviour;
mod cli;
mod data_sources;
mod destroy;
mod disk;
mod disk_blocks;
mod fabric;
mod faults;
mod first_boot;
mod history;
mod hosts;
mod ignore_changes;
mod import;
mod interrupts;
mod kinds;
mod library;
mod libvirt;
mod manual;
mod neighbours;
mod nics;
mod operations;
mod overlap;
mod ovirt_resources;
mod plan_errors;
mod ports;
mod properties;
mod release;
mod replacement;
mod restarts;
mod shared_reads;
mod staging;
mod systems;
mod tags_cdrom_pinning;
mod ucloud;
mod unknowns;
mod users;
mod zones;
