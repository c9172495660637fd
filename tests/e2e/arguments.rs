//! Each of the VM's own arguments reaches the engine at creation and on update, is put back after drift, and imports.

use glebe_lab::ovirt::Behaviour;
use serde_json::{Value, json};

use crate::support::{GIB, Project, vm};

/// An argument, where the engine keeps it, and two values as HCL and as the engine spells them.
type Case = (&'static str, &'static str, [(&'static str, &'static str); 2]);

const ARGUMENTS: [Case; 15] = [
    ("name", "/name", [("\"db\"", "db"), ("\"база\"", "база")]),
    ("description", "/description", [("\"первый\"", "первый"), ("\"\"", "")]),
    ("comment", "/comment", [(r#""a \"b\" <c> & d""#, r#"a "b" <c> & d"#), ("\"second\"", "second")]),
    ("os_type", "/os/type", [("\"rhel_9x64\"", "rhel_9x64"), ("\"debian_9\"", "debian_9")]),
    ("high_availability", "/high_availability/enabled", [("true", "true"), ("false", "false")]),
    ("cpu_sockets", "/cpu/topology/sockets", [("2", "2"), ("3", "3")]),
    ("cpu_cores", "/cpu/topology/cores", [("2", "2"), ("4", "4")]),
    ("cpu_threads", "/cpu/topology/threads", [("2", "2"), ("1", "1")]),
    ("memory", "/memory", [("\"4GiB\"", "4294967296"), ("2 * pow(1024, 3)", "2147483648")]),
    ("maximum_memory", "/memory_policy/max", [("\"8 GB\"", "8589934592"), ("\"16g\"", "17179869184")]),
    ("guaranteed_memory", "/memory_policy/guaranteed", [("\"2GiB\"", "2147483648"), ("\"512MiB\"", "536870912")]),
    ("firmware", "/bios/type", [("\"uefi_secure_boot\"", "q35_secure_boot"), ("\"bios\"", "q35_sea_bios")]),
    ("tpm", "/tpm_enabled", [("true", "true"), ("false", "false")]),
    ("boot_order", "/os/boot/devices/device/0", [(r#"["network", "hd"]"#, "network"), (r#"["cdrom", "hd"]"#, "cdrom")]),
    ("power", "/status", [("\"running\"", "up"), ("\"stopped\"", "down")]),
];

fn with_values(which: usize) -> String {
    let lines: String = ARGUMENTS.iter().map(|(name, _, values)| format!("{name} = {}; ", values[which].0)).collect();
    vm(&format!("{lines}reboot_protected = false; delete_protected = false"))
}

#[track_caller]
fn assert_values(project: &Project, which: usize) {
    let found = project.lab.get(&format!("/vms/{}?all_content=true", project.db()["id"].as_str().unwrap()));
    for (name, pointer, values) in ARGUMENTS {
        assert_eq!(found.pointer(pointer), Some(&json!(values[which].1)), "{name}");
    }
}

with_both_clients! {
    fn every_argument_is_created_updated_mended_and_imported(project) {
        project.apply(&with_values(0));
        assert_values(project, 0);
        let id = project.db()["id"].clone();

        project.apply(&with_values(1));
        assert_values(project, 1);

        let drift = json!({
            "name": "other", "description": "x", "comment": "x", "os": { "type": "rhel_8x64", "boot": { "devices": { "device": ["hd"] } } },
            "high_availability": { "enabled": true }, "cpu": { "topology": { "sockets": 1, "cores": 1, "threads": 4 } },
            "memory": GIB, "memory_policy": { "max": GIB, "guaranteed": GIB }, "bios": { "type": "q35_ovmf" },
            "tpm_enabled": true,
        });
        project.lab.act("PUT", &project.lab.path("база"), drift);
        project.lab.power("other", "start");
        let lost_data = 2;
        assert_eq!(project.plan(&with_values(1)).sentences().len(), ARGUMENTS.len() + lost_data);
        project.apply(&with_values(1));
        assert_values(project, 1);
        assert_eq!(project.db()["id"], id);

        project.run("state rm glebe_vm.db").succeeds();
        project.configure(&with_values(1).replace("reboot_protected = false; delete_protected = false", "")).run("import glebe_vm.db база").succeeds();
        project.assert_settled();
    }

    fn what_is_left_out_is_not_managed(project) {
        project.apply(&vm(r#"memory = "2GiB"; description = "ours""#));
        project.apply(&vm(""));
        project.lab.act("PUT", &project.lab.path("db"), json!({ "memory": 3 * GIB, "description": "theirs", "delete_protected": false }));
        project.lab.power("db", "migrate");
        project.assert_settled();
        project.lab.power("db", "shutdown");
        project.lab.journal().clear();
        project.apply(&vm(""));
        assert_eq!(project.lab.writes(), [""; 0]);
        assert_eq!([&project.db()["memory"], &project.db()["status"]], ["3GiB", "stopped"]);
    }

    fn other_spellings_are_no_change(project) {
        let spelt = |memory: &str, size: &str, mac: &str| {
            vm(&format!(r#"memory = {memory}; comment = "caf\u00e9"; disk_attachment {{; alias = "boot"; size = {size}; }}; nic {{; name = "nic1"; mac = "{mac}"; }}"#))
        };
        project.apply(&spelt("\"2 GB\"", "\"12g\"", "56:6F:00:00:AA:01"));
        project.lab.act("PUT", &project.lab.path("db"), json!({ "comment": "cafe\u{301}" }));
        project.configure(&spelt("2147483648", "\"12288MiB\"", "56-6f-00-00-aa-01")).assert_settled();
    }

    fn power_is_managed_once_it_is_set(project) {
        project.apply(&vm(r#"power = "stopped""#));
        assert_eq!(project.lab.boots("db"), []);
        project.change(&vm(r#"power = "running""#), &["live: start the VM"]);
        project.lab.power("db", "shutdown");
        project.change(&vm(r#"power = "running""#), &["live: start the VM"]);
        project.change(&vm(r#"power = "stopped""#), &["disruptive: shut the VM down"]);
        assert_eq!(project.lab.vm("db")["status"], "down");
    }

    fn a_thin_vm_stays_on_its_template(project) {
        project.apply(&vm(r#"clone = false; disk_attachment {; alias = "data"; storage_domain = "data1"; size = "21GiB"; }"#));
        assert_eq!(project.lab.vm("db")["template"]["id"], project.lab.id("templates", "debian12"));
    }

    fn later_edits_of_the_origin_warn_and_write_nothing(project) {
        project.apply(&vm(r#"cloud_init {; hostname = "one"; }"#));
        project.lab.journal().clear();
        let plan = project.plan(&vm(r#"template = "Blank"; clone = false; cloud_init {; hostname = "two"; }"#));
        assert_eq!((plan.sentences().len(), &plan.change["actions"]), (0, &json!(["update"])));
        plan.output.says("unaffected by the new `template`").says("the new `clone`").says("the new `cloud_init`");
        project.run("apply saved").succeeds();
        project.assert_settled();
        assert_eq!(project.lab.writes(), [""; 0]);
    }

    fn an_address_is_waited_for_only_after_a_start(project) {
        let waiting = |limit: &str| vm(&format!(r#"wait_for_ip = true; nic {{; name = "nic1"; vnic_profile = "ovirtmgmt"; }}; timeouts {{; wait_for_ip = "{limit}"; }}"#));
        project.lab.set_behaviour("db", Behaviour::NoGuestAgent);
        project.apply(&waiting("100ms")).says("Warning: VM `db` runs, but has reported no address");
        assert_eq!(project.instance("glebe_vm.db")["status"], Value::Null);
        // With a day to wait, a refresh or an update that waited would never end.
        project.apply(&waiting("24h")).omits("no address");

        project.lab.clear_behaviour("db", Behaviour::NoGuestAgent);
        project.apply(&waiting("24h"));
        let addresses = project.db()["ip_addresses"].clone();
        assert!(addresses.as_array().is_some_and(|all| all.len() == 1 && !all[0].as_str().unwrap().contains(':')), "{addresses}");
    }
}
