//! A port follows its NIC to another profile of its network, and to no other network.

use serde_json::json;

use super::{add_group, fixed, now};
use crate::support::{Lab, vm};

const SECOND: &str = r#"resource "glebe_vnic_profile" "second" {; name = "second"; network = "sdn1"; }; "#;

fn only_port(lab: &Lab) -> (String, String) {
    let ports = lab.ovn_list("ports");
    assert_eq!(ports.len(), 1, "{ports:?}");
    (ports[0]["id"].as_str().unwrap().into(), ports[0]["name"].as_str().unwrap().into())
}

with_both_clients! {
    fn a_port_survives_every_move_within_its_network(project) {
        let lab = &project.lab;
        let (web, db) = (add_group(lab, "web"), add_group(lab, "db"));
        let elsewhere = r#"
            resource "glebe_sdn_network" "other" {; name = "other"; }
            resource "glebe_sdn_subnet" "other" {; name = "o"; network_id = glebe_sdn_network.other.id; cidr = "192.168.0.0/24"; }
        "#;
        let with = |body: &str, profile: &str, port: &str| {
            let nic = format!(r#"nic {{; name = "nic1"; vnic_profile = "{profile}"; sdn_port {{; {port}; }}; }}"#);
            format!("{SECOND}{elsewhere}{}", vm(&format!("reboot_protected = false; {body}; {nic}")))
        };
        let both = |group: &str| format!("security_group_ids = [{group:?}]; {}", fixed(11));
        project.apply(&with("", "sdn1", &both(&web)));
        let (id, marked) = only_port(lab);

        let moved = "disruptive: NIC `nic1`: vnic_profile from `sdn1` to `second`, unplugging it for a moment";
        project.change(&with("", "second", &both(&web)), &[moved]);
        assert_eq!((only_port(lab), now(lab, "db")), ((id.clone(), marked), vec!["11 web".into()]));

        project.apply(&with("", "sdn1", &format!("security_group_ids = [{db:?}]"))).says("stop keeping the address");
        assert_eq!((only_port(lab), now(lab, "db")), ((id.clone(), "nic1".into()), vec!["2 db".into()]));

        let edge = format!("/clusters/{}/networks", lab.id("clusters", "Edge"));
        if !lab.get(&edge).to_string().contains("sdn1") {
            lab.act("POST", &edge, json!({ "id": lab.id("networks", "sdn1"), "required": false }));
        }
        project.apply(&with(r#"cluster = "Edge""#, "second", ""));
        assert_eq!((only_port(lab).0, now(lab, "db")), (id.clone(), vec!["2 db".into()]));

        project.apply(&with(r#"cluster = "Edge""#, "other", &both(&web)));
        assert_eq!((only_port(lab).0 == id, now(lab, "db")), (false, vec!["11 web".into()]));
    }

    fn a_destroy_asks_only_for_the_vms_on_what_it_deletes(project) {
        let linked = r#"
            resource "glebe_network" "it" {; name = "wire"; vlan = 200; }
            resource "glebe_sdn_network" "it" {; name = "app"; physical_network_id = glebe_network.it.id; }
            resource "glebe_sdn_subnet" "it" {; name = "app"; network_id = glebe_sdn_network.it.id; cidr = "10.1.0.0/24"; }
        "#;
        project.apply(&format!("{SECOND}{linked}"));
        assert_eq!(only_port(&project.lab).1, "localnet_port");
        project.lab.journal().clear();
        project.destroy().succeeds();
        let requests = project.lab.journal().requests();
        let listings: Vec<_> = requests.iter().filter(|request| request.path.contains("/vms?")).collect();
        assert!(!listings.is_empty() && listings.iter().all(|it| it.path.contains("search=")), "{listings:?}");
        assert!(project.lab.ovn_list("ports").is_empty());
    }
}
