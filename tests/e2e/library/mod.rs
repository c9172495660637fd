//! Images, templates and snapshots.

mod faults;
mod images;
mod snapshots;
mod templates;

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::support::{Output, Project};

const MIB: usize = 1 << 20;
const UNPROTECTED: &str = "delete_protected = false";

pub fn resource(kind: &str, name: &str, body: &str) -> String {
    format!("resource \"glebe_{kind}\" \"{name}\" {{; {body}; }}; ")
}

/// Writes a file of zeroes with these bytes at these offsets.
pub fn write_file(project: &Project, name: &str, length: usize, parts: &[(usize, &[u8])]) -> PathBuf {
    let mut bytes = vec![0; length];
    for (offset, part) in parts {
        bytes[*offset..][..part.len()].copy_from_slice(part);
    }
    let path = project.lab.home().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A qcow2 image of 1 GiB whose one cluster of data is full of `filling`, and lies behind a stretch of zeroes.
pub fn write_qcow2(project: &Project, name: &str, filling: u8) -> PathBuf {
    let header: &[(usize, &[u8])] =
        &[(0, b"QFI\xfb\0\0\0\x02"), (23, &[16]), (28, &[0x40]), (39, &[2]), (45, &[2]), (53, &[1]), (59, &[1])];
    let tables: &[(usize, &[u8])] = &[(0x2_0005, &[3]), (0x3_0005, &[0x30]), (3 * MIB, &[filling; 0x1_0000])];
    write_file(project, name, 3 * MIB + 0x1_0000, &[header, tables].concat())
}

pub fn write_iso(project: &Project, name: &str) -> PathBuf {
    write_file(project, name, 0x1_0000, &[(0x8000, b"\x01CD001\x01"), (0x8050, &[32]), (0x8080, &[0, 8])])
}

fn sha256(path: &std::path::Path) -> String {
    Output::of(Command::new("sha256sum").arg(path)).succeeds().stdout[..64].to_owned()
}

fn id_of(project: &Project, address: &str) -> String {
    project.stored(address)["id"].as_str().unwrap().to_owned()
}

/// A stopped VM with the disks `boot` and `data`, made behind Glebe's back.
fn add_vm(project: &Project, name: &str) -> String {
    let body = json!({ "name": name, "cluster": { "name": "Default" }, "template": { "name": "debian12" } });
    project.lab.act("POST", "/vms?clone=true", body)["id"].as_str().unwrap().to_owned()
}

/// The descriptions of the VM's snapshots, sorted.
pub fn snapshots_of(project: &Project, vm: &str) -> Vec<String> {
    let listed = project.lab.get(&format!("{}/snapshots", project.lab.path(vm)));
    let taken = listed["snapshot"].as_array().unwrap().iter().filter(|found| found["snapshot_type"] == "regular");
    let mut descriptions: Vec<_> = taken.map(|found| found["description"].as_str().unwrap().to_owned()).collect();
    descriptions.sort();
    descriptions
}

/// Each template that the lab did not start with, as `name/version`.
fn templates(project: &Project) -> Vec<String> {
    let made = project.lab.templates().into_iter().filter(|found| !["Blank", "debian12"].contains(&&*found.name));
    made.map(|found| format!("{}/{}", found.name, found.version)).collect()
}

/// Forgets a resource and imports it by this key, which must write nothing and leave nothing to do.
#[track_caller]
fn reimport(project: &Project, address: &str, key: &str) {
    let id = id_of(project, address);
    project.lab.journal().clear();
    project.run(&format!("state rm {address}")).succeeds();
    project.run("plan").fails().says("terraform import <resource address> ").says(&id);
    project.run(&format!("import {address} {key}")).succeeds();
    project.assert_settled();
    assert_eq!((id_of(project, address), project.lab.writes()), (id, Vec::new()));
}
