//! UCloud under both clients, on the lab's emulator. `crate::behaviour` holds it to the promises of every platform.

mod credentials;
mod examples;
mod faults;
mod network;
mod overflow;
mod vms;

use crate::support::{Account, Output, Project};

/// One resource. `kind` is what follows `glebe_`, and `;` ends a line.
fn resource(kind: &str, label: &str, body: &str) -> String {
    format!("resource \"glebe_{kind}\" \"{label}\" {{; {body}; }}; ")
}

/// `glebe_vm.db`, in the profile's own zone.
fn db(body: &str) -> String {
    resource("vm", "db", &format!(r#"name = "db"; template = "debian12"; {body}"#))
}

/// Requires that planning fails, and writes nothing.
#[track_caller]
fn refuses(project: &Project, account: &Account, configuration: &str) -> Output {
    account.journal().clear();
    let output = project.configure(configuration).run("plan").fails();
    assert_eq!(account.writes(), [""; 0]);
    output
}
