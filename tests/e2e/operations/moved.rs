//! `moved` blocks from the oVirt provider's resources.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{GIB, Project, old_provider, vm};

/// Writes a state as the old provider leaves it, in which each type has one resource, called `old`.
fn inherit(project: &Project, resources: &[(&str, Value)]) {
    let resource = |(kind, attributes): &(&str, Value)| {
        let instance =
            json!({ "schema_version": 0, "attributes": attributes, "private": BASE64_STANDARD.encode("null") });
        let provider = r#"provider["registry.terraform.io/ovirt/ovirt"]"#;
        json!({ "mode": "managed", "type": kind, "name": "old", "provider": provider, "instances": [instance] })
    };
    let resources: Vec<_> = resources.iter().map(resource).collect();
    let state =
        json!({ "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "old", "resources": resources });
    project.lab.write("terraform.tfstate", &state.to_string());
}

fn moved(kind: &str, to: &str) -> String {
    format!("moved {{; from = {kind}.old; to = {to}; }}; ")
}

fn disk(alias: &str) -> String {
    format!("resource \"glebe_disk\" \"{alias}\" {{; alias = \"{alias}\"; size = {GIB}; format = \"cow\"; }}; ")
}

/// Makes the running VM `db` with a NIC, and returns its id.
fn existing(project: &Project) -> String {
    let lab = &project.lab;
    old_provider::install(project);
    lab.act(
        "POST",
        "/vms?clone=true",
        json!({ "name": "db", "cluster": { "name": "Default" }, "template": { "name": "debian12" } }),
    );
    let nic = json!({ "name": "nic1", "vnic_profile": { "id": lab.id("vnicprofiles", "ovirtmgmt") } });
    lab.act("POST", &format!("{}/nics", lab.path("db")), nic);
    lab.power("db", "start");
    lab.id("vms", "db")
}

with_both_clients! {
    /// The memory in the old state is untrue, as v2 can leave it.
    fn a_v2_state_moves_with_no_change_and_is_protected(project) {
        let (id, lab) = (existing(project), &project.lab);
        inherit(project, &[
            ("ovirt_vm", json!({ "id": id, "name": "db", "memory": 64 * GIB, "cpu_cores": 1, "clone": true, "initialization_nic": [] })),
            ("ovirt_vm_start", json!({ "id": id, "vm_id": id, "status": "up" })),
            ("ovirt_disk", json!({ "id": lab.attach_new_disk("db", "tables"), "size": GIB, "storage_domain_id": "" })),
            ("ovirt_disk_from_image", json!({ "id": lab.add_disk("image"), "source_file": "image.qcow2" })),
        ]);
        let configuration = [
            moved("ovirt_vm", "glebe_vm.db"),
            moved("ovirt_disk", "glebe_disk.tables"),
            moved("ovirt_disk_from_image", "glebe_disk.image"),
            "removed {; from = ovirt_vm_start.old; lifecycle {; destroy = false; }; }; ".into(),
            vm(&format!("template = \"long-gone\"; clone = false; memory = {GIB}")),
            disk("tables"),
            disk("image"),
        ];
        project.apply(&configuration.concat()).says("0 added, 0 changed, 0 destroyed");
        let db = project.db();
        assert_eq!(json!([db["id"], db["delete_protected"], db["reboot_protected"], db["deleted_on_destroy"]]), json!([id, true, true, []]));
        assert_eq!(project.stored("glebe_disk.image")["delete_protected"], true);
        assert!(!project.state_text().contains("ovirt/ovirt"));
        project.destroy().fails().says("delete-protected");
        assert_eq!(lab.writes(), [""; 0]);
    }

    /// v0 counts memory in MiB and a disk's size in GiB.
    fn a_v0_state_moves_and_its_declared_devices_are_adopted_without_a_write(project) {
        let (id, lab) = (existing(project), &project.lab);
        let old = [
            ("ovirt_vm", json!({ "id": id, "name": "db", "memory": 1024, "cores": 1, "sockets": 1, "nics": [{ "name": "nic1" }] })),
            ("ovirt_disk", json!({ "id": lab.attach_new_disk("db", "tables"), "name": "tables", "size": 1 })),
        ];
        let body = r#"memory = "1GiB"
            disk_attachment {; alias = "boot"; size = "10GiB"; }
            disk_attachment {; id = glebe_disk.tables.id; }
            nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }
            cloud_init {; hostname = "db"; }"#;
        let configuration = [moved("ovirt_vm", "glebe_vm.db"), moved("ovirt_disk", "glebe_disk.tables"), vm(body), disk("tables")].concat();
        inherit(project, &old);
        project.change(&configuration, &[]);
        assert_eq!((project.aliases("deleted_on_destroy"), project.aliases("foreign_disks")), (vec![], vec!["data".to_owned()]));

        inherit(project, &old);
        project.run("apply -auto-approve -refresh=false").succeeds();
        project.assert_settled();
        assert_eq!(lab.writes(), [""; 0]);
    }

    fn any_other_move_is_refused_and_nothing_is_made(project) {
        let id = existing(project);
        let elsewhere = json!({ "id": "00000000-0000-4000-8000-000000000001" });
        let (to_vm, to_disk) = (("glebe_vm.db", vm("name = \"db2\"")), ("glebe_disk.tables", disk("tables")));
        let cases = [
            ("ovirt_vm_start", json!({ "id": id }), &to_vm, "Only ovirt_vm of the oVirt provider"),
            ("ovirt_vm", json!({ "id": id }), &to_disk, "Only ovirt_disk or ovirt_disk_from_image"),
            ("ovirt_vm", json!({ "id": "" }), &to_vm, "Its state has no id"),
            ("ovirt_vm", elsewhere.clone(), &to_vm, "this site does not have it"),
            ("ovirt_disk", elsewhere, &to_disk, "this site does not have it"),
        ];
        for (kind, attributes, (address, resource), reason) in cases {
            inherit(project, &[(kind, attributes)]);
            project.refuses(&(moved(kind, address) + resource)).says(reason);
        }
    }
}
