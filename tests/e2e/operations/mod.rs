//! Identity, queries and actions, which Terraform alone offers, and states that Glebe did not just write.

mod actions;
mod identity;
mod moved;
mod query;
mod states;

use crate::support::{Client, Project};

/// Runs a test of something that OpenTofu lacks, on a lab with that many running VMs.
fn on_terraform(vms: usize, test: impl FnOnce(&Project)) {
    test(&Project::with_vms(Client::Terraform, vms));
}
