//! Taking over a VM that exists.

use serde_json::json;

use crate::support::{Project, vm};

const BLOCKS: &str = r#"
    disk_attachment {; alias = "boot"; size = "10GiB"; storage_domain = "data1"; interface = "virtio_scsi"; backup = "none"; bootable = true; }
    disk_attachment {; alias = "data"; }
    nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; interface = "virtio"; linked = true; }"#;

/// Makes a VM as somebody else would, and returns its id.
fn existing(project: &Project) -> String {
    let lab = &project.lab;
    lab.act(
        "POST",
        "/vms?clone=true",
        json!({ "name": "db", "cluster": { "name": "Default" }, "template": { "name": "debian12" } }),
    );
    lab.act(
        "POST",
        &format!("{}/nics", lab.path("db")),
        json!({ "name": "nic1", "vnic_profile": { "id": lab.id("vnicprofiles", "ovirtmgmt") } }),
    );
    lab.power("db", "start");
    lab.id("vms", "db")
}

with_both_clients! {
    fn a_matching_configuration_has_no_changes_and_nothing_is_written(project) {
        let id = existing(project);
        let mac = format!("linked = true; mac = {}", project.lab.nics("db")[0]["mac"]["address"]);
        let data = project.lab.attachment("db", "data")["id"].as_str().unwrap().to_owned();
        let cases = [
            ("db".to_owned(), r#"memory = "1 GB"; cpu_sockets = 1; power = "running""#.to_owned()),
            (id.clone(), r#"template = "an-image-long-gone"; clone = false"#.into()),
            (format!("{id}?disks=boot,data&nics=nic1"), BLOCKS.into()),
            ("db?nics=nic1&disks=boot,data".into(), BLOCKS.replace("linked = true", &mac)),
            (format!("db?disks={data}"), format!("disk_attachment {{; id = \"{data}\"; }}")),
        ];
        for (import_id, body) in cases {
            project.configure(&vm(&body)).run(&format!("import glebe_vm.db {import_id}")).succeeds();
            project.assert_settled();
            let db = project.db();
            assert_eq!([&db["delete_protected"], &db["reboot_protected"], &db["deleted_on_destroy"]], [&json!(true), &json!(true), &json!([])]);
            project.run("state rm glebe_vm.db").succeeds();
        }
        assert_eq!(project.lab.writes(), [""; 0]);
    }

    fn blocks_that_the_import_left_out_are_adopted_without_a_write(project) {
        existing(project);
        project.configure(&vm("")).run("import glebe_vm.db db").succeeds();
        project.change(&vm(BLOCKS), &[]);
        assert_eq!(project.lab.writes(), [""; 0]);
    }

    fn an_imported_vm_is_protected_and_owns_no_disks(project) {
        existing(project);
        project.apply(&format!("import {{; to = glebe_vm.db; id = \"db?disks=boot\"; }}; {}", vm("")));
        project.destroy().fails().says("delete-protected");
        project.apply(&vm("delete_protected = false"));
        project.destroy().succeeds();
        assert_eq!(project.lab.disk_names(), ["boot", "data"]);
    }

    fn generated_configuration_has_no_changes(project) {
        existing(project);
        project.configure("import {; to = glebe_vm.db; id = \"db?disks=boot,data&nics=nic1\"; provider = glebe; }");
        project.run("plan -generate-config-out=generated.tf").succeeds().says("1 to import, 0 to add, 0 to change, 0 to destroy");
    }

    fn a_wrong_import_id_says_what_is_there(project) {
        existing(project);
        project.configure(&vm(""));
        let cases = [("dbb", "Did you mean `db`?"), ("db?disks=bot", "Did you mean `boot`?"), ("db?nics=eth0", "`nic1`"), ("db?disk=boot", "ID?disks=")];
        for (import_id, hint) in cases {
            project.run(&format!("import glebe_vm.db {import_id}")).fails().says(hint);
        }
        project.lab.add_data_center("West", "West1", &[]);
        project.lab.act("POST", "/vms", json!({ "name": "db", "cluster": { "name": "West1" }, "template": { "name": "Blank" } }));
        project.run("import glebe_vm.db db").fails().says("2 VMs have that name").says("in cluster `West1`");
    }
}
