//! Each resource is made, changed, imported, mended and destroyed.

use serde_json::{Value, json};

use super::*;
use crate::support::vm;

with_both_clients! {
    fn all_are_made_changed_and_destroyed(project) {
        let lab = &project.lab;
        add_old_vm(lab);
        let start = census(lab);
        project.apply(BEFORE);
        assert_added(lab, &start, MADE, "made");
        let ids = || TYPES.map(|(kind, ..)| id(project, &format!("{kind}.it")));
        let first_ids = ids();

        let adding = format!("affinity_group live: add VM `{}`", lab.id("vms", "vm0001"));
        assert_eq!(announced(project, AFTER), [
            &adding,
            "affinity_group live: add host `host1`",
            "affinity_group live: add host `host2`",
            "affinity_group live: make its rule for VMs negative and enforcing",
            "affinity_group live: the engine may migrate running VMs to meet its enforcing rule",
            "network live: rename it to `san`",
            "network disruptive: detach it from cluster `Edge`",
            "network disruptive: change its VLAN from 200 to 201, which interrupts whatever uses it",
            "sdn_network live: rename it to `apps`",
            "sdn_network disruptive: change its MTU from 1442 to 1400, which interrupts whatever uses it",
            "sdn_subnet live: announce gateway 10.1.0.1, which guests learn with their next lease",
            "sdn_subnet live: announce DNS server 10.1.0.2, which guests learn with their next lease",
            "sdn_subnet live: rename it to `apps-v4`",
            "security_group live: allow IPv4 tcp port 443 from anywhere",
            "security_group live: rename it to `www`",
            "security_group disruptive: stop allowing IPv4 tcp port 80 from anywhere",
            "tag live: rename it to `live`",
            "tag live: change its description",
            "vnic_profile live: turn port mirroring on",
        ]);
        project.run("apply saved").succeeds();
        assert_added(lab, &start, CHANGED, "changed");
        assert_eq!(ids(), first_ids);
        let group = members(lab, &affinity_groups(lab)).remove(0);
        assert_eq!(group["vms"]["vm"][0]["id"], lab.id("vms", "vm0001"));
        assert_eq!(group["hosts"]["host"].as_array().unwrap().len(), 2);

        let lookups = r#"
            data "glebe_network" "it" {; name = "san"; }
            data "glebe_sdn_network" "it" {; id = glebe_sdn_network.it.id; }
            data "glebe_sdn_subnet" "it" {; name = "apps-v4"; network = "apps"; }
            data "glebe_security_group" "it" {; name = "www"; }
            data "glebe_affinity_group" "it" {; name = "spread"; }"#;
        lab.journal().clear();
        let reordered = AFTER.replace(r#""host2", "host1""#, r#""host1", "host2""#);
        project.configure(&format!("{reordered}{lookups}")).try_apply().succeeds().says("0 added, 0 changed, 0 destroyed");
        assert_eq!(lab.writes(), [""; 0]);
        for kind in ["network", "sdn_network", "sdn_subnet", "security_group", "affinity_group"] {
            let [found, made] = ["data.", ""].map(|mode| project.stored(&format!("{mode}glebe_{kind}.it")));
            for (name, value) in found.as_object().unwrap().iter().filter(|(name, _)| *name != "hosts") {
                assert_eq!(value, &made[name], "{kind}.{name}");
            }
        }

        // Nothing in `AFTER` tells the client that the SDN network must go before its physical one.
        project.configure(&AFTER.replace("mtu = 1400", "physical_network = glebe_network.it.name")).destroy().succeeds();
        assert_added(lab, &start, &[], "destroyed");
    }

    fn all_are_imported_and_then_mended(project) {
        let lab = &project.lab;
        add_old_vm(lab);
        let start = census(lab);
        project.configure(BEFORE).try_apply().succeeds();
        let by_id = TYPES.map(|(kind, ..)| id(project, &format!("{kind}.it")));
        std::fs::remove_file(lab.home().join("terraform.tfstate")).unwrap();
        project.refuses(BEFORE).says(&format!("terraform import <resource address> {}", by_id[5]));

        for keys in [by_id.clone(), TYPES.map(|(.., name)| name.to_owned())] {
            let block = |((kind, ..), key): (&(&str, _, _), String)| format!("import {{; to = {kind}.it; id = {key:?}; }}; ");
            let imports: String = TYPES.iter().zip(keys).map(block).collect();
            project.configure(&format!("{BEFORE}{imports}")).run("plan -out=saved").succeeds().says("7 to import, 0 to add, 0 to change");
        }
        project.run("apply saved").succeeds();
        assert_eq!(lab.writes(), [""; 0]);

        let [network, profile, _, subnet, group, tag, affinity] = &by_id;
        let switch = project.stored("glebe_sdn_network.it")["ovn_network_id"].as_str().unwrap().to_owned();
        let link = json!({ "name": "astray", "provider:network_type": "vlan", "provider:physical_network": "storage", "provider:segmentation_id": 200 });
        lab.ovn("PUT", &format!("/networks/{switch}"), json!({ "network": link }));
        lab.act("PUT", &format!("/networks/{network}"), json!({ "vlan": { "id": 9 }, "mtu": 9000 }));
        lab.act("PUT", &format!("{}/{affinity}", affinity_groups(lab)), json!({ "vms_rule": { "positive": true } }));
        lab.act("DELETE", &format!("/vnicprofiles/{profile}"), Value::Null);
        lab.act("DELETE", &format!("/tags/{tag}"), Value::Null);
        lab.ovn("DELETE", &format!("/security-groups/{group}"), Value::Null);
        lab.ovn("PUT", &format!("/subnets/{subnet}"), json!({ "subnet": { "name": "astray" } }));
        project.apply(BEFORE).says("3 added, 4 changed, 0 destroyed");
        let unmanaged_mtu_stays: Vec<_> = MADE.iter().map(|&line| line.replace("200 0 SAN", "200 9000 SAN")).collect();
        assert_added(lab, &start, &Vec::from_iter(unmanaged_mtu_stays.iter().map(String::as_str)), "mended");

        lab.ovn("DELETE", &format!("/networks/{switch}"), Value::Null);
        project.run("plan").succeeds().says("only its avatar is left");
        project.destroy().succeeds();
        assert_added(lab, &start, &[], "destroyed");
    }

    fn a_vm_uses_them_at_once_and_keeps_them_from_deletion(project) {
        let lab = &project.lab;
        add_old_vm(lab);
        let start = census(lab);
        let machine = vm(r#"
            delete_protected = false; tags = [glebe_tag.it.name]
            nic {; name = "nic1"; vnic_profile_id = glebe_sdn_subnet.it.vnic_profile_id
                sdn_port {; security_group_ids = [glebe_security_group.it.id]; }
            }
            nic {; name = "nic2"; vnic_profile_id = glebe_vnic_profile.it.id; }"#);
        project.apply(&format!("{BEFORE}{machine}"));
        let port = lab.ovn_list("ports?name=nic1").remove(0);
        assert_eq!(port["fixed_ips"][0]["subnet_id"], id(project, "glebe_sdn_subnet.it"));
        let state = project.state_text();

        project.run("state rm glebe_vm.db glebe_affinity_group.it").succeeds();
        lab.journal().clear();
        // With a refresh, the clients would first plan to make again what the state has forgotten.
        let destroy = || project.configure(BEFORE).run("destroy -auto-approve -refresh=false");
        let refusal = destroy().fails();
        assert_eq!(refusal.text().matches("it is in use by VM `db`").count(), 4, "{refusal}");
        project.run("state rm glebe_sdn_subnet.it glebe_vnic_profile.it").succeeds();
        destroy().fails().says(&format!("SDN network `app` ({}): it is in use by SDN subnet `app-v4`, VM `db`", lab.id("networks", "app")));
        project.run("state rm glebe_sdn_network.it").succeeds();
        destroy().fails().says("it is in use by SDN network `app`, VM `db`, vNIC profile `tap`");
        assert_eq!(lab.writes(), [""; 0]);

        lab.write("terraform.tfstate", &state);
        project.configure(&format!("{BEFORE}{machine}")).destroy().succeeds();
        assert_added(lab, &start, &[], "destroyed");
    }
}
