//! Two VMs of one configuration that want the same disk or MAC address.

use serde_json::json;

use crate::support::{GIB, vm};

const DISK: &str = r#"resource "glebe_disk" "tables" {; alias = "tables"; size = "1GiB"; }; "#;
const ATTACHED: &str = "disk_attachment {; id = glebe_disk.tables.id; }";

/// `glebe_vm.db` and `glebe_vm.web`, both stopped.
fn pair(db: &str, web: &str) -> String {
    let stopped = |body: &str| vm(&format!(r#"power = "stopped"; {body}"#));
    format!("{}{}", stopped(db), stopped(web).replace("\"db\"", "\"web\""))
}

fn nic(name: &str, last_octet: u8) -> String {
    format!(r#"nic {{; name = "{name}"; mac = "56:6f:00:00:aa:{last_octet:02}"; }}; "#)
}

with_both_clients! {
    fn a_disk_moves_between_vms_in_one_apply(project) {
        project.apply(&format!("{DISK}{}", pair(ATTACHED, "")));
        // The comment is written first, so the detach comes after the other VM is ready to attach.
        project.apply(&format!("{DISK}{}", pair(r#"comment = "x""#, ATTACHED)));
        assert!(project.lab.disk_names().contains(&"tables@web".into()));

        // Here the VM that holds the disk cannot let go in time, since it waits for the other.
        let taking = format!(r#"{ATTACHED}; timeouts {{; detach = "100ms"; }}"#);
        project.configure(&format!("{DISK}{}", pair(&taking, "depends_on = [glebe_vm.db]")));
        project.try_apply().fails().says("still attached to `web` after 100ms").points_at("id");
        project.apply(&format!("{DISK}{}", pair("", "depends_on = [glebe_vm.db]")));
        project.apply(&format!("{DISK}{}", pair(&taking, "")));
    }

    fn only_a_shareable_disk_is_declared_in_two_vms(project) {
        let by_id = |id: &str| format!("disk_attachment {{; id = {id:?}; }}");
        let plain = by_id(&project.lab.add_disk("plain"));
        project.refuses(&pair(&plain, &plain)).says("would be attached to both");
        project.apply(&pair(&plain, ""));
        project.refuses(&pair(r#"disk_attachment {; alias = "plain"; }"#, &plain)).says("would be attached to both");

        let domains = json!({ "storage_domain": [{ "id": project.lab.id("storagedomains", "data1") }] });
        let disk = json!({ "alias": "quorum", "provisioned_size": GIB, "format": "raw", "shareable": true, "storage_domains": domains });
        let shared = by_id(project.lab.act("POST", "/disks", disk)["id"].as_str().unwrap());
        project.apply(&pair(&shared, &shared));

        // The id of a new disk is known only during the apply.
        project.configure(&format!("{DISK}{}", pair(ATTACHED, ATTACHED))).try_apply().fails().says("would be attached to both");
    }

    fn a_mac_address_is_freed_before_it_is_taken(project) {
        project.refuses(&pair(&nic("a", 1), &nic("a", 1))).says("MAC address 56:6f:00:00:aa:01");
        let both = |a, b| format!("{}{}", nic("a", a), nic("b", b));
        project.apply(&pair(&both(1, 2), &nic("a", 3)));
        project.refuses(&pair(&both(2, 1), &nic("a", 3))).says("NIC `b` still has").points_at("mac");
        project.refuses(&pair(&both(3, 2), &nic("a", 1))).says("in an apply of its own");
        project.apply(&pair(&both(4, 1), &nic("a", 3)));
        project.apply(&pair(&both(4, 1), &nic("a", 2)));
    }
}
