//! VPCs, subnets, firewalls, EIPs and links between regions.

use glebe_lab::{Effect, Fault};
use serde_json::json;

use super::{db, refuses, resource};
use crate::support::{Account, Project};

const SHANGHAI: &str = r#"provider "glebe" {; alias = "sh"; region = "cn-sh2"; }; "#;

fn vpc(ranges: &str) -> String {
    resource("ucloud_vpc", "it", &format!("name = \"prod\"; cidr_blocks = {ranges}"))
}

fn subnet(name: &str, range: &str) -> String {
    resource(
        "ucloud_subnet",
        name,
        &format!("name = {name:?}; vpc_id = glebe_ucloud_vpc.it.id; cidr_block = {range:?}"),
    )
}

fn links() -> [String; 2] {
    [
        resource("ucloud_udpn", "out", r#"peer_region = "cn-sh2""#),
        resource("ucloud_udpn", "back", r#"provider = glebe.sh; peer_region = "cn-bj2""#),
    ]
}

/// Requires that a plan announces exactly these sentences for a resource, then applies that plan.
#[track_caller]
fn change(project: &Project, address: &str, configuration: &str, sentences: &[&str]) {
    assert_eq!(project.plan_of(address, configuration).sentences(), sentences);
    project.run("apply saved").succeeds();
    project.assert_settled();
}

with_both_clients! {
    fn a_second_link_is_refused_at_plan_time_from_either_end(project) {
        let (account, [out, back]) = (Account::of(&project.lab), links());
        let twin = out.replace("\"out\"", "\"twin\"");
        refuses(project, &account, &format!("{out}{twin}")).says("another resource creates one").points_at("peer_region");
        refuses(project, &account, &out.replace("cn-sh2", "cn-bj2")).says("`cn-bj2` is not one of the other regions");
        project.apply(&out);
        let exists = format!("it already exists, with id {}", account.purchases()[0]);
        for second in [twin, back] {
            refuses(project, &account, &format!("{SHANGHAI}{out}{second}")).has_one_error().says(&exists).points_at("peer_region");
        }
        change(project, "glebe_ucloud_udpn.out", &out.replace("peer_", "bandwidth = 9; peer_"), &["live: bandwidth from 2 to 9 Mbit/s"]);
        assert_eq!(account.act("DescribeUDPN", "")["DataSet"][0]["ChargeType"], "Dynamic");
    }

    fn two_ends_in_one_run_buy_one_link(project) {
        let account = Account::of(&project.lab);
        // Both would pass their checks meanwhile, if nothing made them take turns.
        account.faults().add(Fault::new(Effect::Delay(std::time::Duration::from_millis(500))).path("AllocateUDPN").always());
        let output = project.configure(&format!("{SHANGHAI}{}", links().concat())).try_apply().fails().has_one_error();
        assert_eq!(account.kinds_held(), "udpn");
        output.says(&format!("it already exists, with id {}", account.purchases()[0]));
    }

    fn a_subnet_must_fit_its_vpc_and_its_neighbours(project) {
        let (account, small) = (Account::of(&project.lab), vpc(r#"["10.1.0.0/16"]"#));
        project.configure(&format!("{small}{}", subnet("a", "10.2.0.0/24"))).try_apply().fails().says("10.2.0.0/24 is outside its VPC `prod`");
        let base = format!("{small}{}", subnet("a", "10.1.0.0/23"));
        project.apply(&base);
        let cases = [
            (subnet("b", "10.2.0.0/24"), "is outside its VPC"),
            (subnet("b", "10.1.1.0/24"), "overlaps 10.1.0.0/23 of the subnet `a` (subnet-"),
            (subnet("b", "10.1.4.0/22") + &subnet("c", "10.1.5.0/24"), "of the new subnet"),
            (subnet("b", "10.1.4.1/24"), "you may mean \"10.1.4.0/24\""),
        ];
        for (more, words) in cases {
            refuses(project, &account, &format!("{base}{more}")).has_one_error().says(words).points_at("cidr_block");
        }
        refuses(project, &account, &base.replace("10.1.0.0/23", "10.1.0.0/24")).says("`cidr_block` cannot change in place");
        refuses(project, &account, &base.replace("10.1.0.0/16", "10.0.0.0/15")).says("A range cannot be resized");

        let wider = format!("{}{}{}", vpc(r#"["10.2.0.0/16", "10.1.0.0/16"]"#), subnet("a", "10.1.0.0/23"), subnet("b", "10.2.0.0/24"));
        change(project, "glebe_ucloud_vpc.it", &wider, &["live: add 10.2.0.0/16"]);
        account.journal().clear();
        let moved = project.configure(&wider.replace(r#"["10.2.0.0/16","#, r#"["10.3.0.0/16","#)).try_apply().fails();
        moved.says("may fail: a range that it would lose has the subnets `b`");
        assert_eq!(account.writes(), [""; 0]);
        change(project, "glebe_ucloud_vpc.it", &base, &["live: remove 10.2.0.0/16"]);
    }

    fn what_cuts_traffic_is_disruptive_and_no_more_is_done_than_announced(project) {
        let account = Account::of(&project.lab);
        let with = |rules: &str, eip: &str| {
            let firewall = resource("ucloud_firewall", "it", &format!("name = \"fw\"; rules {{; port_range = \"22\"; }}; {rules}"));
            let eip = resource("ucloud_eip", "it", &format!(r#"name = "front"; internet_type = "bgp"; {eip}"#));
            firewall + &eip + &db("ucloud {; firewall_id = glebe_ucloud_firewall.it.id; }")
        };
        let (ping, rule) = (r#"rules {; protocol = "icmp"; }"#, "the rule \"accept icmp from 0.0.0.0/0 at high priority\"");
        project.apply(&with("", "resource_id = glebe_vm.db.id"));
        change(project, "glebe_ucloud_firewall.it", &with(ping, "resource_id = glebe_vm.db.id"), &[&format!("live: add {rule}")]);
        change(project, "glebe_ucloud_firewall.it", &with("", "resource_id = glebe_vm.db.id"), &[&format!("disruptive: remove {rule}")]);
        assert_eq!(project.plan_of("glebe_ucloud_eip.it", &with("", "")).change["actions"], json!(["no-op"]));
        let second = resource("ucloud_eip", "second", r#"name = "b"; internet_type = "bgp"; resource_id = glebe_vm.db.id"#);
        project.configure(&(with("", "") + &second)).try_apply().fails().says("has the EIP");
        assert_eq!(account.kinds_held(), "bsi eip firewall uhost");
        let unbinding = format!("disruptive: unbind {} from {}", project.stored("glebe_ucloud_eip.it")["public_ip"].as_str().unwrap(), account.host_id("db"));
        change(project, "glebe_ucloud_eip.it", &with("", r#"bandwidth = 4; resource_id = """#), &["live: bandwidth from 1 to 4 Mbit/s", &unbinding]);

        project.plan_of("glebe_ucloud_firewall.it", &with(ping, ""));
        let id = project.stored("glebe_ucloud_firewall.it")["id"].take();
        account.act("UpdateFirewall", &format!("FWId={}&Rule.0=TCP|5432|10.0.0.0/8|ACCEPT|LOW", id.as_str().unwrap()));
        account.journal().clear();
        project.run("apply saved").fails().says("this would now be disruptive");
        assert_eq!(account.writes(), [""; 0]);
    }

    fn every_kind_is_imported_without_a_change(project) {
        let account = Account::of(&project.lab);
        let firewall = resource("ucloud_firewall", "it", r#"name = "fw"; tag = "ops"; rules {; port_range = "80-81"; }; rules {; protocol = "gre"; policy = "drop"; }"#);
        let eip = resource("ucloud_eip", "it", r#"name = "front"; internet_type = "bgp"; remark = "a & b"; charge_mode = "traffic"; resource_id = glebe_vm.db.id"#);
        project.apply(&[vpc(r#"["10.1.0.0/16"]"#), subnet("it", "10.1.0.0/24"), firewall, eip, resource("ucloud_udpn", "it", r#"peer_region = "hk""#), db("")].concat());
        let seen = &account.act("DescribeEIP", "")["EIPSet"][0];
        assert_eq!(json!([seen["Remark"], seen["PayMode"], seen["ChargeType"], seen["Tag"]]), json!(["a & b", "Traffic", "Dynamic", "Default"]));
        account.journal().clear();
        for (kind, by) in [("vpc", "name"), ("subnet", "id"), ("firewall", "name"), ("eip", "id"), ("udpn", "id")] {
            let address = format!("glebe_ucloud_{kind}.it");
            let key = project.stored(&address)[by].take();
            project.run(&format!("state rm {address}")).succeeds();
            project.run(&format!("import {address} {}", key.as_str().unwrap())).succeeds();
        }
        project.assert_settled();
        assert_eq!(account.writes(), [""; 0]);
    }
}
