//! The rules of security groups.

use serde_json::json;

use super::{announced, id};
use crate::support::Project;

const SSH: &str = r#"rule {; protocol = "TCP"; ports = 22; remote_group_id = glebe_security_group.admin.id; }; "#;
const WEB: &str = r#"rule {; protocol = 6; ports = "8000:8080"; remote_ip_prefix = "FD00::/8"; }; "#;
const PEERS: &str = r#"rule {; remote_group = "web"; }; "#;
const IPV4_OUT: &str = r#"rule {; direction = "egress"; }; "#;

fn groups(body: &[&str]) -> String {
    let admin = r#"resource "glebe_security_group" "admin" {; name = "admin"; }"#;
    format!(r#"{admin}; resource "glebe_security_group" "web" {{; name = "web"; {}; }}; "#, body.concat())
}

fn add_by_hand(project: &Project, group: &str, port: u16) {
    let group = id(project, &format!("glebe_security_group.{group}"));
    let rule = json!({ "security_group_id": group, "direction": "ingress", "protocol": "udp", "port_range_min": port, "port_range_max": port });
    project.lab.ovn("POST", "/security-group-rules", json!({ "security_group_rule": rule }));
}

fn rules(project: &Project, group: &str) -> Vec<serde_json::Value> {
    project.lab.ovn_list(&format!("security-groups?name={group}"))[0]["security_group_rules"]
        .as_array()
        .unwrap()
        .clone()
}

with_both_clients! {
    fn rules_pair_by_content(project) {
        project.apply(&groups(&[SSH, WEB, PEERS]));
        let mut remotes: Vec<_> = rules(project, "web").iter().filter_map(|rule| Some(rule["remote_group_id"].as_str()?.to_owned())).collect();
        remotes.sort_by_key(|remote| *remote == id(project, "glebe_security_group.web"));
        assert_eq!(remotes, ["admin", "web"].map(|name| id(project, &format!("glebe_security_group.{name}"))));

        let respelled = r#"rule {; protocol = "tcp"; ports = "22-22"; remote_group = "admin"; direction = "in"; }; "#;
        project.configure(&groups(&[PEERS, respelled, WEB])).assert_settled();

        add_by_hand(project, "web", 53);
        add_by_hand(project, "admin", 53);
        let ping = r#"rule {; protocol = "icmp"; icmp_type = 8; }; "#;
        let narrowed = groups(&["default_egress = false; ", ping, SSH, PEERS, IPV4_OUT]);
        let mut sentences = announced(project, &narrowed);
        sentences.sort();
        assert_eq!(sentences, [
            "security_group disruptive: stop allowing IPv4 udp port 53 from anywhere",
            "security_group disruptive: stop allowing IPv6 tcp port 8000-8080 from fd00::/8",
            "security_group disruptive: stop allowing IPv6 traffic to anywhere",
            "security_group live: allow IPv4 icmp type 8 from anywhere",
        ]);

        // A rule that comes between the plan and the apply is not removed unannounced.
        add_by_hand(project, "web", 123);
        project.lab.journal().clear();
        project.run("apply saved").fails().says("would now be disruptive: stop allowing IPv4 udp port 123 from anywhere");
        assert_eq!(project.lab.writes(), [""; 0]);
        project.apply(&narrowed);
        let methods: Vec<_> = project.lab.writes().iter().map(|write| write.split(' ').next().unwrap().to_owned()).collect();
        assert_eq!(methods, ["POST", "DELETE", "DELETE", "DELETE", "DELETE"]);
        assert_eq!((rules(project, "web").len(), rules(project, "admin").len()), (4, 3));

        project.run("state rm glebe_security_group.web").succeeds();
        project.run("destroy -auto-approve -target=glebe_security_group.admin").fails().says("in use by a rule of security group `web`");
        project.run("import glebe_security_group.web web").succeeds();
        project.assert_settled();

        project.apply(&groups(&["default_egress = true"]));
        let left: Vec<_> = rules(project, "web").iter().map(|rule| rule["direction"].clone()).collect();
        assert_eq!(left, ["egress", "egress"]);
    }
}

with_both_clients! {
    fn a_rule_that_was_revoked_after_the_plan_is_not_put_back_unannounced(project) {
        let group = |body: &str| format!(r#"resource "glebe_security_group" "it" {{; name = "web"; {body}; }}"#);
        project.configure(&group(r#"rule {; remote_group = "wbe"; }"#)).try_apply().fails().says("`wbe`");
        assert_eq!(project.lab.writes(), [""; 0]);

        let ssh = r#"rule {; protocol = "tcp"; ports = 22; }"#;
        project.apply(&group(ssh));
        project.plan_of("glebe_security_group.it", &group(&format!("description = \"new\"; {ssh}")));
        let rules = project.lab.ovn_list("security-group-rules");
        let rule = rules.iter().find(|rule| rule["protocol"] == "tcp").unwrap()["id"].as_str().unwrap();
        project.lab.ovn("DELETE", &format!("/security-group-rules/{rule}"), serde_json::Value::Null);
        project.lab.journal().clear();
        project.run("apply saved").fails().says("it changed after the plan was made");
        assert_eq!(project.lab.writes(), [""; 0]);
    }
}
