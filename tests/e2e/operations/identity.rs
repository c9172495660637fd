//! The identity that Terraform keeps beside a VM or a disk.

use glebe_lab::Fault;
use serde_json::{Value, json};

use super::on_terraform;
use crate::support::{Output, Project, path_from, vm};

const DISK: &str = r#"resource "glebe_disk" "tables" {; alias = "tables"; size = "1GiB"; }; "#;

#[track_caller]
fn assert_identified(project: &Project, address: &str) -> Value {
    let instance = project.instance(address);
    assert!(instance["attributes"]["id"].is_string(), "{instance}");
    assert_eq!(instance["identity"], json!({ "id": instance["attributes"]["id"] }));
    instance["identity"].clone()
}

#[test]
#[ignore = "needs Terraform"]
fn it_is_the_id_through_failure_replacement_change_and_a_new_address() {
    on_terraform(0, |project| {
        project.lab.faults().add(Fault::error(400, "no MAC is free").method("POST").path("/nics"));
        let nic = r#"nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }"#;
        project.configure(&format!("{DISK}{}", vm(nic))).try_apply().fails().says("no MAC is free");
        let half_made = assert_identified(project, "glebe_vm.db");
        project.try_apply().succeeds();
        let identities = || ["glebe_vm.db", "glebe_disk.tables"].map(|address| assert_identified(project, address));
        let first = identities();
        assert_ne!(first[0], half_made);

        let site = project.db()["site"].as_str().unwrap().to_owned();
        project.lab.write("terraform.tfstate", &project.state_text().replace(&site, "old.example"));
        let renamed = vm(&format!("name = \"db2\"; {nic}"));
        project.apply(&format!("provider \"glebe\" {{; moved_from = \"old.example\"; }}; {DISK}{renamed}"));
        assert_eq!(identities(), first);

        let tofu = path_from("GLEBE_TEST_TOFU");
        let mut by_tofu = project.lab.command(tofu);
        by_tofu.args(["apply", "-auto-approve"]).env("TF_CLI_CONFIG_FILE", "client.rc");
        project.configure(&format!("{DISK}{}", vm(nic)));
        Output::of(&mut by_tofu).succeeds().says("0 added, 1 changed, 0 destroyed");
        project.assert_settled();
        project.try_apply().succeeds();
        assert_eq!(identities(), first);
    });
}

#[test]
#[ignore = "needs Terraform"]
fn an_import_by_identity_changes_nothing() {
    on_terraform(1, |project| {
        let import = |to: &str, id: &str| format!("import {{; to = {to}; identity = {{ id = {id:?} }}; }}; ");
        let named = vm("name = \"vm0001\"");
        project.refuses(&format!("{}{named}", import("glebe_vm.db", ""))).says("The identity has no `id`");

        let (vm_id, disk_id) = (project.lab.id("vms", "vm0001"), project.lab.add_disk("tables"));
        let imports = import("glebe_vm.db", &vm_id) + &import("glebe_disk.tables", &disk_id);
        project.apply(&format!("{imports}{DISK}{named}")).says("2 imported, 0 added, 0 changed");
        assert_eq!(assert_identified(project, "glebe_vm.db")["id"], vm_id);
        assert_eq!(assert_identified(project, "glebe_disk.tables")["id"], disk_id);
        assert_eq!(project.lab.writes(), [""; 0]);
    });
}
