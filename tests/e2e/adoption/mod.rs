//! The ways in for VMs that exist already, and the commands for day two.

mod import;
mod inventory;
mod migration;
mod rollout;

use glebe_lab::ovirt::Options;
use serde_json::json;

use crate::support::{Lab, Output, Project};

fn varied(vms: usize) -> Options {
    Options { vms, varied: true, ..Options::default() }
}

/// A file of the lab's folder, with each run of white space as one blank.
fn words_of(lab: &Lab, file: &str) -> String {
    std::fs::read_to_string(lab.home().join(file)).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn add_blank_vm(lab: &Lab, name: &str, cluster_id: &str) -> String {
    let vm = json!({ "name": name, "cluster": { "id": cluster_id }, "template": { "name": "Blank" } });
    lab.act("POST", "/vms", vm)["id"].as_str().unwrap().to_owned()
}

/// Requires that the file is formatted, that applying it only imports, and that nothing was written to the engine since
/// the journal was cleared. Returns what the plan printed.
#[track_caller]
fn assert_only_imports(project: &Project, file: &str, count: usize) -> Output {
    project.run(&format!("fmt -check -diff {file}")).succeeds();
    let plan = project.run("plan -out=saved").succeeds();
    let plan = plan.says(&format!("Plan: {count} to import, 0 to add, 0 to change, 0 to destroy"));
    project.run("apply saved").succeeds();
    project.assert_settled();
    assert_eq!(project.lab.writes(), [""; 0]);
    plan
}
