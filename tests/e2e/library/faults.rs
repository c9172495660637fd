//! The fault matrix: each write that makes an image, a template, a version and a snapshot is disturbed in a run of its
//! own, and so is each that deletes one. The clients take turns.

use glebe_lab::{Effect, Fault};
use rustix::process::Signal;

use super::{UNPROTECTED, add_vm, id_of, resource, sha256, snapshots_of, templates, write_qcow2};
use crate::interrupts::interrupted;
use crate::support::{Client, Output, Project};

const APPLY: &str = "apply -auto-approve";
const DESTROY: &str = "destroy -auto-approve";

/// In the order in which they are made, each with the words that its errors have.
const RESOURCES: [(&str, &str); 4] = [
    ("glebe_image.os", "image `os`"),
    ("glebe_template.base", "template `app`"),
    ("glebe_template.v2", "template `may`"),
    ("glebe_snapshot.s", "snapshot `s`"),
];

enum Disturbance {
    /// The run must ride it out.
    Fault(Effect),
    Signal(Signal),
}

impl Disturbance {
    /// Returns false if the command made no such write. Either way its work is done afterwards.
    fn strike(&self, project: &Project, arguments: &str, (method, path, index): (&str, &str, usize)) -> bool {
        let case = format!("{arguments} at {method} {path} {index}");
        let at = |effect| Fault::new(effect).method(method).path(path).skip(index);
        match self {
            Self::Fault(effect) => {
                let fault = project.lab.faults().add(at(effect.clone()));
                let output = project.run(arguments);
                project.lab.faults().clear();
                assert!(output.is_success(), "{case}: {output}");
                fault.fired()
            }
            Self::Signal(signal) => {
                let Some(output) = interrupted(project, arguments, at(Effect::Hold), *signal) else { return false };
                assert!(!output.text().contains("bug in the provider"), "{case}: {output}");
                let again = run_with_imports(project, arguments);
                assert!(again.is_success(), "{case}: first {output}\nthen {again}");
                true
            }
        }
    }
}

/// Does what an error says if it names an import. Only what is whole may be offered for one.
fn run_with_imports(project: &Project, arguments: &str) -> Output {
    let mut output = project.run(arguments);
    while let Some((before, after)) = output.text().split_once("terraform import <resource address> ") {
        let error = before.rsplit("Error:").next().unwrap();
        let (address, _) = RESOURCES.iter().find(|(_, words)| error.contains(words)).unwrap();
        project.run(&format!("import {address} {}", after.split(' ').next().unwrap())).succeeds();
        output = project.run(arguments);
    }
    output
}

fn round(client: Client, disturbance: &Disturbance, write: (&str, &str, usize), deletion: usize) -> bool {
    let project = &Project::new(client);
    let (file, vm) = (write_qcow2(project, "os.qcow2", 1), add_vm(project, "seed"));
    let bodies = [
        r#"alias = "os"; source = "os.qcow2""#.to_owned(),
        format!(r#"name = "app"; vm_id = {vm:?}; description = "whole"; depends_on = [glebe_image.os]"#),
        format!(r#"version_name = "may"; vm_id = {vm:?}; base_template_id = glebe_template.base.id"#),
        format!(r#"description = "s"; vm_id = {vm:?}; depends_on = [glebe_template.v2]"#),
    ];
    let declare = |((address, _), body): ((&str, &str), String)| {
        let (kind, name) = address.trim_start_matches("glebe_").split_once('.').unwrap();
        resource(kind, name, &format!("{body}; {UNPROTECTED}"))
    };
    project.configure(&RESOURCES.into_iter().zip(bodies).map(declare).collect::<String>());
    if !disturbance.strike(project, APPLY, write) {
        return false;
    }
    let found = || [project.lab.disk_names(), templates(project), snapshots_of(project, "seed")].concat();
    assert_eq!(found(), ["boot@seed", "data@seed", "os", "app/1", "app/2", "s"], "{write:?}");
    assert_eq!(project.lab.disk_content(&id_of(project, "glebe_image.os")).unwrap().sha256, sha256(&file), "{write:?}");
    let everything = ["/disks", "/templates"].map(|path| project.lab.get(path).to_string()).concat();
    assert!(!everything.contains("[glebe:") && !everything.contains("illegal"), "{write:?}");
    project.assert_settled();
    if deletion < RESOURCES.len() {
        assert!(disturbance.strike(project, DESTROY, ("DELETE", "/api/", deletion)));
        assert_eq!(found(), ["boot@seed", "data@seed"], "deletion {deletion}");
    }
    true
}

fn sweep(disturbance: &Disturbance, writes: &[(&str, &str)], expected: usize) {
    let mut rounds = 0;
    for &(method, path) in writes {
        for index in 0.. {
            if !round(Client::in_turn(rounds), disturbance, (method, path, index), rounds) {
                break;
            }
            rounds += 1;
        }
    }
    assert_eq!(rounds, expected);
}

/// Those to the engine come first.
const WRITES: [(&str, &str); 4] = [("POST", "/api/"), ("PUT", "/api/"), ("PUT", "/images/"), ("PATCH", "/images/")];

#[test]
#[ignore = "needs Terraform"]
fn a_dropped_reply() {
    sweep(&Disturbance::Fault(Effect::DropReply), &WRITES, 13);
}

#[test]
#[ignore = "needs Terraform"]
fn an_unavailable_service() {
    sweep(&Disturbance::Fault(Effect::ErrorPage(503)), &WRITES, 13);
}

#[test]
#[ignore = "needs Terraform"]
fn an_expired_token() {
    sweep(&Disturbance::Fault(Effect::ErrorPage(401)), &WRITES[..2], 9);
}

#[test]
#[ignore = "needs Terraform"]
fn ctrl_c() {
    sweep(&Disturbance::Signal(Signal::INT), &WRITES, 13);
}

#[test]
#[ignore = "needs Terraform"]
fn kill() {
    sweep(&Disturbance::Signal(Signal::KILL), &WRITES, 13);
}
