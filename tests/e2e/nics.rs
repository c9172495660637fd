//! `nic` blocks.

use glebe_lab::Fault;
use glebe_lab::ovirt::HarmKind::{NicUnplugged, Shutdown};
use glebe_lab::ovirt::{TemplateDisk, TemplateSpec};
use serde_json::json;

use crate::support::{GIB, vm};

fn nic(body: &str) -> String {
    format!("nic {{; name = \"nic1\"; {body}; }}; ")
}

with_both_clients! {
    fn an_inherited_nic_is_adopted_before_the_first_boot(project) {
        let template = TemplateSpec::new("wired").disk(TemplateDisk::new("boot", GIB).bootable()).nic("nic1", None).nic("nic9", Some("ovirtmgmt"));
        project.lab.add_template(template).unwrap();
        let second = r#"nic {; name = "nic2"; vnic_profile = "sdn1"; interface = "e1000e"; mac = "56:6f:00:00:aa:02"; }"#;
        project.apply(&vm(&format!("template = \"wired\"; {}{second}", nic(r#"vnic_profile = "vlan100""#))));
        let boot = &project.lab.boots("db")[0];
        let mut seen: Vec<_> = boot.nics.iter().map(|nic| (nic.name.as_str(), nic.network.as_deref().unwrap())).collect();
        seen.sort_unstable();
        assert_eq!(seen, [("nic1", "vlan100"), ("nic2", "sdn1"), ("nic9", "ovirtmgmt")]);
        assert!(project.lab.nics("db").iter().any(|nic| nic["interface"] == "e1000e" && nic["mac"]["address"] == "56:6f:00:00:aa:02"));
    }

    fn a_nic_is_added_rewired_mended_and_removed(project) {
        project.apply(&vm(""));
        project.change(&vm(&nic(r#"vnic_profile = "ovirtmgmt""#)), &["live: add NIC `nic1` on `ovirtmgmt`"]);
        let made = project.lab.nics("db")[0].clone();
        let wanted = vm(&nic(&format!(r#"vnic_profile_id = "{}"; linked = true"#, project.lab.id("vnicprofiles", "vlan100"))));
        let rewired = "live: NIC `nic1`: vnic_profile from `ovirtmgmt` to `vlan100`";
        project.change(&wanted, &[rewired]);
        assert_eq!(project.lab.take_harm(), []);

        let drift = json!({ "vnic_profile": { "id": made["vnic_profile"]["id"] }, "linked": false, "plugged": false });
        project.lab.act("PUT", made["href"].as_str().unwrap(), drift);
        project.change(&wanted, &[rewired, "live: NIC `nic1`: linked from false to true", "live: plug NIC `nic1`"]);
        assert_eq!([&project.lab.nics("db")[0]["id"], &project.lab.nics("db")[0]["mac"]], [&made["id"], &made["mac"]]);

        project.change(&vm(&nic("linked = false")), &["disruptive: NIC `nic1`: linked from true to false"]);
        project.change(&vm(""), &["disruptive: remove NIC `nic1`"]);
        assert_eq!(project.lab.nics("db").len(), 0);
    }

    fn what_unplugs_a_declared_nic_needs_permission_but_no_restart(project) {
        project.apply(&vm(&nic(r#"vnic_profile = "ovirtmgmt""#)));
        for (body, line) in [(r#"vnic_profile = "sdn1""#, "vnic_profile"), (r#"interface = "e1000e""#, "interface"), (r#"mac = "56:6f:00:00:aa:01""#, "mac")] {
            project.refuses(&vm(&nic(body))).says("without unplugging the device").points_at(line);
        }
        let wanted = vm(&format!("reboot_protected = false; {}", nic(r#"vnic_profile = "sdn1"; interface = "e1000e""#)));
        project.lab.faults().add(Fault::error(400, "No.").method("PUT").path("/nics/"));
        project.configure(&wanted).try_apply().fails().says("while changing a NIC (`nic1`)");
        assert_eq!((project.lab.nics("db")[0]["plugged"].as_str(), project.lab.take_harm()), (Some("true"), vec![NicUnplugged]));

        let announced = [
            "disruptive: NIC `nic1`: vnic_profile from `ovirtmgmt` to `sdn1`, unplugging it for a moment",
            "disruptive: NIC `nic1`: interface from virtio to e1000e, unplugging it for a moment",
        ];
        project.change(&wanted, &announced);
        assert_eq!((project.lab.nics("db")[0]["plugged"].as_str(), project.lab.take_harm()), (Some("true"), vec![NicUnplugged]));
    }

    fn a_move_to_another_cluster_needs_networks_there(project) {
        project.apply(&vm(&nic(r#"vnic_profile = "vlan100""#)));
        let on_edge = |profile: &str| vm(&format!("cluster = \"Edge\"; reboot_protected = false; {}", nic(&format!("vnic_profile = \"{profile}\""))));
        project.refuses(&on_edge("vlan100")).says("which cluster `Edge` lacks").points_at("cluster");
        // The second write to the VM itself is the move.
        project.lab.faults().add(Fault::error(409, "No.").method("PUT").path("next_run").skip(1));
        project.configure(&on_edge("ovirtmgmt")).try_apply().fails().says("while moving it to another cluster");
        assert_eq!(project.lab.boots("db")[1].nics[0].network.as_deref(), Some("vlan100"));
        project.apply(&on_edge("ovirtmgmt"));
        project.apply(&on_edge("vlan100").replace("Edge", "Default"));
        assert_eq!(project.lab.take_harm(), [Shutdown; 3]);
        assert_eq!(project.lab.boots("db")[3].nics[0].network.as_deref(), Some("vlan100"));
    }

    fn a_nic_that_changed_after_the_plan_is_not_mended_unannounced(project) {
        let nics = |profile: &str, more: &str| vm(&format!(r#"nic {{; name = "nic0"; }}; {}{more}"#, nic(&format!("vnic_profile = {profile:?}"))));
        project.apply(&nics("ovirtmgmt", ""));
        let path = |name: &str| project.lab.nics("db").iter().find(|nic| nic["name"] == name).unwrap()["href"].as_str().unwrap().to_owned();
        let wanted = nics("vlan100", r#"nic {; name = "nic2"; }"#);
        project.plan(&wanted);
        project.lab.act("PUT", &path("nic1"), json!({ "plugged": false }));
        project.lab.journal().clear();
        project.run("apply saved").fails().says("changed after the plan was made").says("plug NIC `nic1`");
        assert_eq!(project.lab.writes(), [""; 0]);

        project.plan(&wanted);
        project.lab.act("PUT", &path("nic0"), json!({ "plugged": false }));
        project.lab.act("DELETE", &path("nic0"), serde_json::Value::Null);
        project.run("apply saved").succeeds();
        assert!(path("nic2").ends_with(project.db()["nic"][2]["id"].as_str().unwrap()));
        project.change(&wanted, &["live: add NIC `nic0`"]);
    }
}
