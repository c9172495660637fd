//! The client hides ignored arguments from the plan, but not from the apply.

use base64::prelude::{BASE64_STANDARD, Engine};
use glebe_lab::Fault;
use serde_json::json;

use crate::support::{GIB, vm};

fn ignoring(what: &str, body: &str) -> String {
    vm(&format!("{body}; lifecycle {{; ignore_changes = {what}; }}"))
}

const FIRST: &str = r#"
    memory = "2GiB"; power = "running"
    disk_attachment {; alias = "boot"; size = "10GiB"; }
    disk_attachment {; id = glebe_disk.tables.id; }
    nic {; name = "nic1"; vnic_profile = "vlan100"; }"#;

const SECOND: &str = r#"
    memory = "3GiB"; power = "stopped"; delete_protected = false; description = "new"
    disk_attachment {; alias = "boot"; size = "15GiB"; }
    disk_attachment {; alias = "logs"; size = "1GiB"; create = true; }"#;

fn disk(size: &str, description: &str) -> String {
    let ignore = "lifecycle {; ignore_changes = [size]; }";
    format!(
        r#"resource "glebe_disk" "tables" {{; alias = "tables"; size = "{size}"; description = "{description}"; {ignore}; }}; "#
    )
}

with_both_clients! {
    fn apply_does_nothing_that_is_ignored(project) {
        project.apply(&format!("{}{}", disk("1GiB", "old"), vm(FIRST)));
        project.lab.journal().clear();
        let ignored = "[memory, power, delete_protected, disk_attachment, nic]";
        project.change(&format!("{}{}", disk("5GiB", "new"), ignoring(ignored, SECOND)), &["live: change the description"]);
        assert_eq!(project.lab.writes().len(), 2, "{:?}", project.lab.writes());
        assert_eq!(project.lab.attachment("db", "tables")["disk"]["provisioned_size"], GIB.to_string());
        assert_eq!(project.db()["disk_attachment"][1]["declared_by"], "id");
        assert_eq!(project.lab.take_harm(), []);
    }

    fn an_ignored_size_lets_others_grow_the_disk(project) {
        let configuration = |comment: &str| {
            ignoring("[disk_attachment[0].size]", &format!(r#"comment = "{comment}"; disk_attachment {{; alias = "boot"; size = "10GiB"; }}"#))
        };
        project.apply(&configuration("a"));
        let disk = format!("/disks/{}", project.lab.attachment("db", "boot")["id"].as_str().unwrap());
        project.lab.act("PUT", &disk, json!({ "provisioned_size": 20 * GIB }));
        project.change(&configuration("b"), &["live: change the comment"]);
    }

    fn ignoring_all_is_no_change(project) {
        project.apply(&format!("{}{}", disk("1GiB", "old"), vm(&format!("delete_protected = false; reboot_protected = false; {FIRST}"))));
        project.configure(&format!("{}{}", disk("1GiB", "old"), ignoring("all", SECOND))).assert_settled();
    }

    fn sensitive_text_stays_out_of_the_plan_and_the_configuration_out_of_the_state(project) {
        project.apply(&vm(""));
        let configuration = vm(r#"description = sensitive("s3cret"); comment = sensitive("s3cret")"#);
        project.plan(&configuration).output.omits("s3cret");
        project.run("apply saved").succeeds().omits("s3cret");
        for _ in ["after a change", "after none"] {
            let private = BASE64_STANDARD.decode(project.instance("glebe_vm.db")["private"].as_str().unwrap()).unwrap();
            let private: serde_json::Map<_, _> = serde_json::from_slice(&private).unwrap();
            assert_eq!(private.keys().collect::<Vec<_>>(), ["memo"]);
            project.apply(&configuration);
        }
    }

    fn a_saved_plan_leaves_alone_what_it_did_not_announce(project) {
        let lab = &project.lab;
        let configuration = |description: &str, more: &str| {
            let body = format!(r#"cpu_sockets = 2; description = "{description}"; {FIRST}; {more}"#);
            format!("{}{}", disk("1GiB", description), ignoring("[cpu_sockets, power, nic[0].vnic_profile, disk_attachment]", &body))
        };
        project.apply(&configuration("old", ""));
        let plan = project.plan(&configuration("new", r#"nic {; name = "nic2"; vnic_profile = "vlan100"; }"#));
        assert_eq!(plan.sentences(), ["live: change the description", "live: add NIC `nic2` on `vlan100`"]);

        lab.power("db", "shutdown");
        lab.act("PUT", &lab.path("db"), json!({ "cpu": { "topology": { "sockets": 8 } } }));
        let profile = lab.id("vnicprofiles", "ovirtmgmt");
        lab.act("PUT", lab.nics("db")[0]["href"].as_str().unwrap(), json!({ "vnic_profile": { "id": profile } }));
        for alias in ["boot", "tables"] {
            let disk = format!("/disks/{}", lab.attachment("db", alias)["id"].as_str().unwrap());
            lab.act("PUT", &disk, json!({ "provisioned_size": 20 * GIB, "backup": "incremental" }));
        }
        lab.journal().clear();
        project.run("apply saved").succeeds();
        assert_eq!(lab.writes().len(), 3, "{:?}", lab.writes());
        let found = lab.vm("db");
        assert_eq!([&found["description"], &found["status"], &found["cpu"]["topology"]["sockets"]], ["new", "down", "8"]);
        assert!(lab.nics("db").iter().any(|nic| nic["vnic_profile"]["id"] == profile));
        project.assert_settled();
    }

    fn a_restart_that_is_no_longer_needed_starts_nothing(project) {
        let configuration = |cores| ignoring("[power]", &format!(r#"reboot_protected = false; power = "running"; cpu_cores = {cores}"#));
        project.apply(&configuration(1));
        project.plan(&configuration(2));
        project.lab.power("db", "shutdown");
        project.run("apply saved").succeeds();
        let found = project.lab.vm("db");
        assert_eq!([&found["status"], &found["cpu"]["topology"]["cores"]], ["down", "2"]);
    }

    fn new_secrets_never_join_an_ignored_cloud_init(project) {
        let block = |user: &str| format!(r#"cloud_init {{; user = "{user}"; password_wo = "for-{user}"; }}"#);
        project.lab.faults().add(Fault::error(409, "No.").path("/start"));
        project.configure(&ignoring("[cloud_init]", &block("old"))).try_apply().fails();
        project.run("untaint glebe_vm.db").succeeds();
        project.configure(&ignoring("[cloud_init]", &block("new"))).try_apply().fails().says("out of `ignore_changes`");
        assert_eq!(project.lab.boots("db").len(), 0);

        project.apply(&vm(&block("new")));
        let boot = &project.lab.boots("db")[0];
        assert_eq!(crate::first_boot::seed_file(boot, "user-data")["user"]["name"], "new");
        assert!(crate::first_boot::has_password(boot, "for-new"));
        project.apply(&ignoring("[cloud_init]", &format!(r#"comment = "x"; {}"#, block("later"))));
    }
}
