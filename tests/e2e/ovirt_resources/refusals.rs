//! What is refused at validation and at plan time, and what must not read as gone.

use glebe_lab::Fault;
use serde_json::json;

use super::{BEFORE, TYPES, add_old_vm, id};

with_both_clients! {
    fn bad_values_fail_at_validation(project) {
        project.configure(r#"
            resource "glebe_network" "a" {; name = "[glebe:unfinished] a"; vlan = 4095; mtu = 9; }
            resource "glebe_sdn_subnet" "a" {; name = "a"; network = "a"; cidr = "10.0.0.1/24"; }
            resource "glebe_sdn_subnet" "b" {; name = "b"; cidr = "10.0.0.0/24"; gateway_ip = "10.0.1.1"; dns_server = "::1"; }
            resource "glebe_security_group" "a" {; name = "a"; rule {; }; rule {; protocol = "tcp"; ports = "90-80"; }; }
            resource "glebe_tag" "a" {; name = "two words"; }
            resource "glebe_affinity_group" "a" {; name = "a"; cluster = "Default"; vms_rule = "apart"; vm_ids = ["db"]; }"#);
        project.run("validate").fails()
            .says("must not begin with").says("4095 is not between 0 and 4094").points_at("mtu = 9")
            .says("you may mean \"10.0.0.0/24\"").says("10.0.1.1 is not in 10.0.0.0/24").points_at("dns_server")
            .says("One of `network` and `network_id` is needed").points_at("ports = \"90-80\"")
            .points_at("name = \"two words\"").points_at("vms_rule").says("`db` is not a VM's id");
    }

    fn what_cannot_be_made_fails_at_plan_time(project) {
        let lab = &project.lab;
        lab.add_data_center("West", "Far", &[]);
        for name in ["bare", "sdn1"] {
            lab.ovn("POST", "/networks", json!({ "network": { "name": name } }));
        }
        project.refuses(&format!(r#"
            resource "glebe_network" "a" {{; name = "a"; }}
            resource "glebe_network" "b" {{; name = "b"; clusters = ["Defualt"]; }}
            resource "glebe_network" "c" {{; name = "c"; clusters = ["Default", "Far"]; }}
            resource "glebe_sdn_network" "a" {{; name = "bare"; clusters = ["Default"]; }}
            resource "glebe_sdn_subnet" "a" {{; name = "a"; network_id = "{}"; cidr = "10.0.0.0/24"; }}
            resource "glebe_security_group" "a" {{; name = "Default"; }}
            resource "glebe_tag" "a" {{; count = 2; name = "twice"; }}
            resource "glebe_affinity_group" "a" {{; name = "a"; cluster = "Edge"; hosts = ["host1"]; }}
            data "glebe_network" "a" {{; name = "vlan10"; }}
            data "glebe_sdn_network" "a" {{; name = "vlan100"; }}"#, lab.id("networks", "sdn1")))
            .says("Set `data_center` to one of").says("Did you mean `Default`?").points_at("clusters = [\"Defualt\"]")
            .says("cluster `Far` is not in data center").says("the SDN has a network of that name already")
            .says("more than one network of the SDN is called `sdn1`").says("keeps the name `Default` for itself")
            .says("another resource creates one of that name too").says("no host `host1` in cluster `Edge`")
            .says("Did you mean `vlan100`?").says("it is not an SDN network");
    }

    fn what_cannot_change_or_be_seen_is_kept(project) {
        let lab = &project.lab;
        add_old_vm(lab);
        let described = BEFORE.replace(r#"name = "web""#, r#"name = "web"; description = "Front""#);
        project.configure(&described).try_apply().succeeds();
        let edits = [
            ("10.1.0.0/24", "10.2.0.0/24"),
            ("network = glebe_network.it.name", "network = \"vlan100\""),
            ("cluster = \"Default\"", "cluster = \"Edge\""),
            ("\"Front\"", "\"\""),
        ];
        let edited = edits.iter().fold(described.clone(), |text, (old, new)| text.replace(old, new));
        project.refuses(&edited)
            .says("`cidr` cannot change in place, and is 10.1.0.0/24").points_at("cidr").says("terraform taint")
            .says("`network` cannot change in place, and is `storage`").says("`cluster` cannot change in place")
            .says("cannot empty a description");
        project.refuses(&described.replace("physical_network_id = glebe_network.it.id", "physical_network = \"vlan100\""))
            .says("`physical_network` cannot change in place").points_at("physical_network");

        // The way that the error names works.
        let old_subnet = id(project, "glebe_sdn_subnet.it");
        project.run("taint glebe_sdn_subnet.it").succeeds();
        let moved = described.replace(edits[0].0, edits[0].1);
        project.apply(&moved);
        assert_ne!(id(project, "glebe_sdn_subnet.it"), old_subnet);

        let all_are_kept = || assert!(TYPES.iter().all(|(kind, ..)| !project.stored(&format!("{kind}.it")).is_null()));
        let refresh = || project.run("apply -refresh-only -auto-approve").fails();
        for path in ["/tags/", "/affinitygroups", "/v2.0/"] {
            lab.faults().add(Fault::new(glebe_lab::Effect::ErrorPage(404)).path(path).always());
        }
        refresh().says("Cannot refresh tag `prod`").says("Cannot refresh security group `web`");
        all_are_kept();
        lab.faults().clear();

        let access = lab.access();
        let account = format!(r#"provider "glebe" {{; username = {:?}; password = {:?}; }}; "#, access.user_name, access.user_password);
        project.configure(&format!("{account}{}", moved.replace("data \"glebe_vm\" \"old\" {; name = \"vm0001\"; }", "")));
        refresh().says("serves only the engine's own administrator");
        project.run("destroy -refresh=false -auto-approve").fails();
        all_are_kept();
    }
}

with_both_clients! {
    fn a_lost_profile_is_made_again_and_no_other_stands_in(project) {
        let both = r#"resource "glebe_network" "it" {; name = "san"; }
            resource "glebe_vnic_profile" "it" {; name = "tap"; network_id = glebe_network.it.id; port_mirroring = true; }"#;
        project.apply(both);
        let own = || project.stored("glebe_network.it")["vnic_profile_id"].as_str().unwrap().to_owned();
        project.lab.act("DELETE", &format!("/vnicprofiles/{}", own()), serde_json::Value::Null);
        project.apply(both).says("give it a vNIC profile");
        assert_eq!(own(), project.lab.id("vnicprofiles", "san"));
    }

    fn an_empty_remote_is_warned_of(project) {
        let group = r#"resource "glebe_security_group" "it" {; name = "db"; rule {; remote_group_id = ""; }; }"#;
        project.configure(group).run("plan").succeeds().says("is empty, so the rule holds for anywhere");
    }
}
