//! What can be known at plan time fails at plan time, at the source line.

use glebe_lab::ovirt::{TemplateDisk, TemplateSpec};
use serde_json::json;

use crate::support::{GIB, vm};

/// A body, the words of its error, and the start of the line that the error points at.
type Case = (&'static str, &'static str, &'static str);

const INVALID: [Case; 18] = [
    ("memory = 4096", "you may mean \"4096MiB\"", "memory"),
    (r#"memory = "8 gigs""#, "`8 gigs` is not a size", "memory"),
    ("cpu_sockets = 0", "0 is not from 1 to 4096", "cpu_sockets"),
    ("cpu_cores = 1.5", "whole number", "cpu_cores"),
    (r#"power = "on""#, "not one of `running`, `stopped`", "power"),
    (r#"boot_order = ["hd", "hd"]"#, "each only once", "boot_order"),
    (r#"disk_attachment {; alias = "boot"; size = 40; }"#, "you may mean \"40GiB\"", "size"),
    (
        r#"disk_attachment {; alias = "a"; }; disk_attachment {; alias = "a"; }"#,
        "Two blocks declare the disk `a`",
        "alias",
    ),
    (r#"disk_attachment {; id = "x"; size = "1GiB"; }"#, "set this on the disk's own resource", "size"),
    (r#"disk_attachment {; alias = "a"; create = true; }"#, "needs a `size`", "create"),
    (
        r#"disk_attachment {; alias = "boot"; delete_on_remove = true; }"#,
        "Only a disk with `create = true`",
        "delete_on_remove",
    ),
    (r#"disk_attachment {; interface = "virtio"; }"#, "needs an `alias` or an `id`", "disk_attachment"),
    (r#"nic {; name = "n"; }; nic {; name = "n"; }"#, "Two blocks declare the NIC `n`", "name = \"n\""),
    (r#"nic {; name = "n"; mac = "56:6f"; }"#, "not a MAC address", "mac"),
    (r#"cloud_init {; network {; name = "eth0"; address = "192.0.2.10"; }; }"#, "with a prefix", "address"),
    (r#"cloud_init {; dns_servers = ["ns1"]; }"#, "`ns1` is not an IP address", "dns_servers"),
    (r#"cloud_init {; user_data = "a"; user_data_wo = "b"; }"#, "not both", "user_data_wo"),
    (r#"timeouts {; create = "10"; }"#, "not a length of time", "create"),
];

const IMPOSSIBLE: [Case; 20] = [
    (r#"cluster = "default""#, "no cluster `default` with glebe_vm.db", "cluster"),
    (r#"template = "debian11""#, "Did you mean `debian12`?", "template"),
    (r#"template_id = "nope""#, "no template with id `nope`", "template_id"),
    (
        r#"template = "debian12"; template_id = "00000000-0000-0000-0000-000000000000""#,
        "is called `Blank`, not `debian12`",
        "template",
    ),
    (r#"os_type = "rhel9x64""#, "Did you mean `rhel_9x64`", "os_type"),
    (r#"name = "my db""#, "must be 1 to 64 letters", "name"),
    (r#"description = "a — b""#, "does not allow `—`", "description"),
    (r#"comment = "[glebe:restarting]""#, "must not begin with", "comment"),
    (r#"memory = "1000000KiB""#, "The next is \"977MiB\"", "memory"),
    (r#"memory = "4GiB"; maximum_memory = "2GiB""#, "less than the memory", "maximum_memory"),
    (r#"guaranteed_memory = "2GiB""#, "more than the memory", "guaranteed_memory"),
    (r#"disk_attachment {; alias = "bot"; }"#, "template `debian12` has no disk `bot`", "alias"),
    (r#"template = "twins"; disk_attachment {; alias = "data"; }"#, "has 2 disks with the alias `data`", "alias"),
    (r#"disk_attachment {; alias = "boot"; size = "5GiB"; }"#, "cannot shrink from 10GiB to 5GiB", "size"),
    (r#"disk_attachment {; alias = "boot"; create = true; size = "10GiB"; }"#, "already has a disk `boot`", "alias"),
    (r#"disk_attachment {; alias = "boot"; interface = "ide"; }"#, "has no `ide` interface", "interface"),
    (r#"disk_attachment {; alias = "data"; bootable = true; }"#, "only one disk can be bootable", "bootable"),
    (
        r#"clone = false; disk_attachment {; alias = "boot"; storage_domain = "data2"; }"#,
        "Set `clone = true`",
        "storage_domain",
    ),
    (r#"disk_attachment {; id = "11111111-1111-1111-1111-111111111111"; }"#, "there is no disk with id", "id"),
    (
        r#"cluster = "Edge"; nic {; name = "nic1"; vnic_profile = "vlan100"; }"#,
        "no vNIC profile `vlan100` in cluster `Edge`",
        "vnic_profile",
    ),
];

with_both_clients! {
    fn invalid_arguments_need_no_site(project) {
        for (body, words, line) in INVALID {
            project.configure(&vm(body)).run("validate").fails().says(words).points_at(line);
        }
        assert_eq!(project.lab.journal().requests(), []);
    }

    fn impossible_new_vms_are_refused(project) {
        project.lab.add_template(TemplateSpec::new("twins").disk(TemplateDisk::new("data", GIB)).disk(TemplateDisk::new("data", GIB))).unwrap();
        for (body, words, line) in IMPOSSIBLE {
            project.refuses(&vm(body)).says(words).points_at(line);
        }
        project.refuses("resource \"glebe_vm\" \"db\" {; name = \"db\"; }").says("it has no template");
        project.refuses(&vm("").replace("cluster", "comment")).says("it has no cluster").says("one of `Default`, `Edge`");
    }

    fn all_unknown_names_are_reported_at_once(project) {
        let body = r#"template = "debian"; disk_attachment {; alias = "boot"; storage_domain = "data3"; }; nic {; name = "a"; vnic_profile = "vlan10"; }"#;
        project.refuses(&vm(body)).points_at("template").points_at("storage_domain").points_at("vnic_profile");
    }

    fn an_ambiguous_name_lists_the_matches(project) {
        project.lab.add_data_center("West", "Default", &["vlan100"]);
        project.refuses(&vm("")).says("more than one cluster is called `Default`").says("in data center `West`").points_at("cluster");
    }

    fn a_name_in_use_prints_the_import_command(project) {
        let theirs = |name: &str| project.lab.act("POST", "/vms", json!({ "name": name, "cluster": { "name": "Edge" }, "template": { "name": "Blank" } }));
        let id = theirs("taken")["id"].as_str().unwrap().to_owned();
        project.refuses(&vm(r#"name = "taken""#)).says(&format!("terraform import <resource address> {id}")).points_at("name");
        theirs("DB");
        project.apply(&vm(""));
        project.refuses(&vm(r#"name = "taken""#)).says("already exists").points_at("name");
    }

    fn an_existing_vm_is_checked_too(project) {
        project.apply(&vm(r#"disk_attachment {; alias = "data"; size = "30GiB"; }"#));
        project.refuses(&vm(r#"disk_attachment {; alias = "data"; size = "25GiB"; }"#)).says("cannot shrink from 30GiB to 25GiB").points_at("size");
        project.lab.attach_new_disk("db", "data");
        project.refuses(&vm(r#"disk_attachment {; alias = "data"; }"#)).says("the VM has 2 disks with the alias `data`");
    }
}
