//! `glebe vm migrate-state`, on states that the clients write with a stand-in for the old provider.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::{add_blank_vm, assert_only_imports, words_of};
use crate::support::{Lab, Output, Project, old_provider};

const REQUIREMENT: &str = "terraform {\n required_providers {\n ovirt = { source = \"ovirt/ovirt\" }\n }\n}\n";
const GONE: &str = "11111111-2222-3333-4444-555555555555";

fn old(kind: &str, label: &str, body: &str) -> String {
    format!("resource \"ovirt_{kind}\" \"{label}\" {{\n {}\n}}\n", body.replace(';', "\n"))
}

fn stored_blocks(project: &Project) -> Vec<String> {
    let mut addresses: Vec<_> = project.run("state list").succeeds().stdout.lines().map(str::to_owned).collect();
    addresses.sort();
    addresses
}

with_both_clients! {
    fn every_old_resource_is_forgotten_and_none_is_destroyed(project) {
        let lab = &project.lab;
        let cluster = lab.id("clusters", "Default");
        let [db, web0, web1, app, replaced] = ["db01", "w0", "w1", "a", "replaced"].map(|name| add_blank_vm(lab, name, &cluster));
        let (tables, image) = (lab.attach_new_disk("db01", "tables"), lab.add_disk("image"));
        lab.power("db01", "start");

        old_provider::install(project);
        lab.write("versions.tf", REQUIREMENT);
        let kept = r#"module "app" {; source = "./app"; for_each = toset(["e.u"]); }
                      resource "terraform_data" "other" {}; data "ovirt_blank_template" "blank" {}; "#;
        let old_blocks = [
            old("vm", "db", &format!("id = {db:?}; memory = 4096")),
            old("vm", "web", &format!("count = 2; id = [{web0:?}, {web1:?}][count.index]")),
            old("vm", "gone", &format!("id = {GONE:?}")),
            old("vm_start", "db", "id = ovirt_vm.db.id; vm_id = ovirt_vm.db.id"),
            old("disk", "db", &format!("id = {tables:?}")),
            old("disk_from_image", "base", &format!("for_each = toset([\"a b\"]); id = {image:?}")),
            old("disk_attachment", "db", "id = ovirt_disk.db.id; vm_id = ovirt_vm.db.id; disk_id = ovirt_disk.db.id"),
            old("nic", "gone", "id = \"n\"; vm_id = ovirt_vm.gone.id"),
            old("vnic", "db", "id = \"${ovirt_vm.db.id}:n\"; vm_id = ovirt_vm.db.id"),
            r#"module "dropped" {; source = "./app"; }; "#.into(),
            old("tag", "prod", "id = \"t\""),
        ];
        fs::create_dir(lab.home().join("app")).unwrap();
        lab.write("app/main.tf", &format!("{REQUIREMENT}{}", old("vm", "this", &format!("id = {app:?}"))));
        project.configure(&format!("{kept}{}", old_blocks.concat())).run("get").succeeds();
        project.try_apply().succeeds();
        let mut state: Value = serde_json::from_str(&project.state_text()).unwrap();
        let web = state["resources"].as_array_mut().unwrap().iter_mut().find(|it| it["name"] == "web").unwrap();
        let mut deposed = web["instances"][0].clone();
        (deposed["deposed"], deposed["attributes"]["id"]) = (json!("00000001"), json!(replaced));
        web["instances"][1]["status"] = json!("tainted");
        web["instances"].as_array_mut().unwrap().push(deposed);
        let state = lab.write("terraform.tfstate", &state.to_string());

        lab.journal().clear();
        Output::of(lab.glebe_command("vm migrate-state - --out glebe.tf").stdin(File::open(state).unwrap()))
            .succeeds()
            .says("Wrote 6 imports and 12 `removed` blocks")
            .says("Wrote ./glebe_override.tf")
            .says(&format!("ovirt_vm.gone ({GONE}) is not on this site"))
            .says("ovirt_vm.web[1] is tainted")
            .says(&format!(
                "no longer managed: ovirt_nic.gone ovirt_tag.prod ovirt_vm.gone ovirt_vm.web[0]: the deposed object \
                 {replaced}, which is yours to delete ovirt_vm_start.db Next:"
            ))
            .says("module.app.ovirt_vm.this module.dropped.ovirt_vm.this ovirt_disk.db in main.tf");
        let written = words_of(lab, "glebe.tf");
        assert!(written.contains("disk_attachment { id = glebe_disk.db.id"), "{written}");
        lab.write("shown.json", &project.run("show -json").succeeds().stdout);
        assert_eq!(lab.glebe("vm migrate-state shown.json --out -").stdout.split_whitespace().collect::<Vec<_>>().join(" "), written);

        project.configure(kept);
        lab.write("app/main.tf", REQUIREMENT);
        assert_only_imports(project, "glebe.tf", 6);
        let expected = [
            "data.ovirt_blank_template.blank",
            "glebe_disk.base_a_b",
            "glebe_disk.db",
            "glebe_vm.app_e_u_this",
            "glebe_vm.db",
            "glebe_vm.web_0",
            "glebe_vm.web_1",
            "terraform_data.other",
        ];
        assert_eq!(stored_blocks(project), expected);
        assert_eq!([&project.db()["name"], &project.db()["memory"]], ["db01", "1GiB"]);
    }
}

#[test]
fn a_state_that_cannot_be_migrated_writes_no_file() {
    let lab = Lab::with_vms(0);
    let cases = [
        ("glebe_vm", "db", "it has no resource of the provider"),
        ("ovirt_vm", "db", "no VM or disk of the state is on"),
        ("ovirt_vm", "db\n}", "is not a resource's address"),
    ];
    for (kind, name, words) in cases {
        let instances = [json!({ "attributes": { "id": GONE } })];
        let resource = json!({ "mode": "managed", "type": kind, "name": name, "instances": instances });
        lab.write("state", &json!({ "resources": [resource] }).to_string());
        lab.glebe("vm migrate-state state --out new.tf").fails().says(words);
    }
    lab.glebe("vm migrate-state missing --out new.tf").fails().says("cannot read the state in missing");
    assert!(!lab.home().join("new.tf").exists());
}
