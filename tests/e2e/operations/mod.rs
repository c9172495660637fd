//! Identity, queries and actions, which Terraform alone offers, and states that Glebe did not just write.

mod actions;
mod identity;
mod moved;
mod query;
mod states;

use crate::support::{Client, Project};

/// Runs a test of something that OpenTofu lacks, on a lab with that many running VMs.
fn on_terraform(vms: usize, test: impl FnOnce(&Project)) {
    Project::with_vms(Client::Terraform, vms).filter(is_recent).inspect(test);
}

fn is_recent(project: &Project) -> bool {
    let banner = project.run("version -json").succeeds().json();
    let version = banner["terraform_version"].as_str().unwrap();
    let is_recent = version.split('.').take(2).map(|number| number.parse::<u32>().unwrap()).ge([1, 14]);
    if !is_recent {
        assert!(std::env::var_os("GLEBE_REQUIRE_TEST_TOOLS").is_none(), "Terraform {version} is older than 1.14");
        eprintln!("skipped: Terraform {version} is older than 1.14");
    }
    is_recent
}
