//! `glebe_disk`.

use serde_json::json;

use crate::support::vm;

fn disk(body: &str) -> String {
    format!("resource \"glebe_disk\" \"tables\" {{; {body}; }}; ")
}

const SMALL: &str = r#"alias = "tables"; size = "1GiB""#;
const ATTACHED: &str = "delete_protected = false; disk_attachment {; id = glebe_disk.tables.id; }";

with_both_clients! {
    fn a_disk_changes_in_place_under_a_running_vm(project) {
        let with_vm = |body: &str| format!("{}{}", disk(body), vm(ATTACHED));
        project.apply(&with_vm(&format!(r#"{SMALL}; description = "first"; backup = "incremental""#)));
        let made = project.lab.attachment("db", "tables")["disk"].clone();
        assert_eq!([&made["description"], &made["backup"], &made["format"]], ["first", "incremental", "cow"]);

        let wanted = with_vm(r#"alias = "rows"; size = "2GiB"; storage_domain = "data2"; description = "second"; backup = "none""#);
        assert_eq!(project.plan_of("glebe_disk.tables", &wanted).sentences().len(), 5);
        project.apply(&wanted).says("0 added, 1 changed, 0 destroyed");
        let path = format!("/disks/{}", made["id"].as_str().unwrap());
        project.lab.act("PUT", &path, json!({ "alias": "x", "description": "x", "backup": "incremental" }));
        project.lab.act("POST", &format!("{path}/move"), json!({ "storage_domain": { "name": "data1" } }));
        project.apply(&wanted).says("0 added, 1 changed, 0 destroyed");

        let found = project.lab.get(&path);
        assert_eq!([&found["alias"], &found["provisioned_size"], &found["description"], &found["backup"]], ["rows", "2147483648", "second", "none"]);
        assert_eq!(found["storage_domains"]["storage_domain"][0]["id"], project.lab.id("storagedomains", "data2"));
        assert_eq!(project.lab.take_harm(), []);
    }

    fn what_would_lose_data_is_refused_at_plan_time(project) {
        project.apply(&disk(r#"alias = "tables"; size = "2GiB"; storage_domain = "data2"; sparse = false"#));
        assert_eq!(project.stored("glebe_disk.tables")["format"], "raw");
        project.refuses(&disk(SMALL)).says("cannot shrink from 2GiB to 1GiB").points_at("size");
        project.refuses(&disk(r#"alias = "tables"; size = "2GiB"; format = "cow""#)).says("fixed when a disk is made").points_at("format");
        project.refuses("").says("Cannot destroy disk `tables`").says("delete-protected");
        project.configure(&disk(r#"alias = "tables"; size = "2GiB""#)).run("plan -replace=glebe_disk.tables").fails().says("delete-protected");
        project.run("taint glebe_disk.tables").succeeds();
        project.run("plan").fails().says("terraform untaint");
    }

    fn an_attached_disk_is_not_deleted_even_under_a_stopped_vm(project) {
        let unprotected = disk(&format!("{SMALL}; delete_protected = false"));
        project.apply(&format!("{unprotected}{}", vm(&format!("power = \"stopped\"; {ATTACHED}"))));
        project.configure(&vm(r#"power = "stopped"; delete_protected = false"#)).try_apply().fails().says("it is still attached to `db`");
        assert_eq!(project.lab.take_harm(), []);
        project.configure(&format!("{unprotected}{}", vm(ATTACHED))).destroy().succeeds();
        assert_eq!(project.lab.disk_names(), [""; 0]);
    }

    fn a_finished_namesake_is_imported_and_never_adopted(project) {
        let id = project.lab.add_disk("tables");
        project.refuses(&disk(SMALL)).says(&format!("terraform import <resource address> {id}")).points_at("alias");
        for key in [id.as_str(), "tables"] {
            project.run(&format!("import glebe_disk.tables {key}")).succeeds();
            project.assert_settled();
            project.run("state rm glebe_disk.tables").succeeds();
        }
        project.lab.add_disk("tables");
        project.run("import glebe_disk.tables tables").fails().says("2 disks have that alias").says(&id);
        // The template has a disk of this alias, which is no obstacle.
        project.apply(&disk(r#"alias = "data"; size = "1GiB""#));
    }

    fn a_disk_that_the_state_lost_is_not_made_again_though_it_is_attached(project) {
        project.apply(&format!("{}{}", disk(SMALL), vm(ATTACHED)));
        project.run("state rm glebe_disk.tables").succeeds();
        project.run("plan").fails().says("disk `tables`: it already exists");
    }

    fn a_vm_cannot_delete_a_disk_that_has_become_a_resource(project) {
        let made = r#"delete_protected = false; disk_attachment {; alias = "tables"; size = "1GiB"; create = true; }"#;
        project.apply(&vm(made));
        project.configure(&format!("{}{}", disk(SMALL), vm(made))).run("import glebe_disk.tables tables").succeeds();
        project.run("plan").fails().says("is a resource of its own, but VM `db`");
        project.refuses(&disk(SMALL)).says("would delete it");
        project.apply(&format!("{}{}", disk(SMALL), vm(ATTACHED)));
        project.apply(&disk(SMALL));
        assert_eq!(project.lab.disk_names(), ["tables"]);
    }

    fn two_resources_never_end_up_with_one_disk(project) {
        project.configure(&disk(&format!("count = 2; {SMALL}"))).run("plan").fails().says("another resource creates one of that alias too");
        project.refuses(&vm("count = 2")).says("another resource creates one of that name too");
    }

    fn a_targeted_destroy_spares_a_disk_whose_handover_is_written(project) {
        let made = r#"delete_protected = false; disk_attachment {; alias = "tables"; size = "1GiB"; create = true; }"#;
        project.apply(&vm(made));
        project.configure(&format!("{}{}", disk(SMALL), vm(made)));
        project.run("import glebe_disk.tables tables").succeeds().says("is attached to `db`").says("-target");
        // Nothing leads the client from the VM to the disk yet, so only the list tells.
        project.run("plan -destroy -target=glebe_vm.db").succeeds().says("deleted with it: `boot`, `data`, `tables`");

        let handed_over = format!("{}{}", disk(SMALL), vm(ATTACHED));
        project.configure(&handed_over).run("destroy -auto-approve -target=glebe_vm.db").fails().says("is a resource of its own");
        project.apply(&handed_over);
        project.run("destroy -auto-approve -target=glebe_vm.db").succeeds();
        assert_eq!(project.lab.disk_names(), ["tables"]);
    }

    fn an_attached_disk_is_replaced_only_after_its_block_is_gone(project) {
        let unprotected = disk(&format!("{SMALL}; delete_protected = false"));
        project.apply(&format!("{unprotected}{}", vm(ATTACHED)));
        project.run("plan -replace=glebe_disk.tables").fails().says("Cannot replace disk `tables`").says("attached to VM `db`");
        project.run("taint glebe_disk.tables").succeeds();
        project.run("plan").fails().says("attached to VM `db`").says("untaint");
        // With the VM gone first, nothing holds the disk.
        project.run("taint glebe_vm.db").succeeds();
        project.try_apply().succeeds().says("2 added, 0 changed, 2 destroyed");

        project.apply(&format!("{unprotected}{}", vm("")));
        project.run("apply -auto-approve -replace=glebe_disk.tables").succeeds();
    }
}
