//! The resources that only an oVirt engine has.

mod faults;
mod life_cycle;
mod refusals;
mod security;

use serde_json::{Value, json};

use crate::support::{Lab, Project};

/// One of each. The lab's VM `vm0001` is in the affinity group.
const BEFORE: &str = r#"
    data "glebe_vm" "old" {; name = "vm0001"; }
    resource "glebe_network" "it" {; name = "storage"; vlan = 200; description = "SAN"; }
    resource "glebe_vnic_profile" "it" {; name = "tap"; network = glebe_network.it.name; }
    resource "glebe_sdn_network" "it" {; name = "app"; physical_network_id = glebe_network.it.id; clusters = ["Default"]; }
    resource "glebe_sdn_subnet" "it" {; name = "app-v4"; network_id = glebe_sdn_network.it.id; cidr = "10.1.0.0/24"; }
    resource "glebe_security_group" "it" {; name = "web"; rule {; protocol = "tcp"; ports = 80; }; }
    resource "glebe_tag" "it" {; name = "prod"; }
    resource "glebe_affinity_group" "it" {; name = "spread"; cluster = "Default"; vms_rule = "negative"; }
"#;

/// Each of them changed.
const AFTER: &str = r#"
    data "glebe_vm" "old" {; name = "vm0001"; }
    resource "glebe_network" "it" {; name = "san"; vlan = 201; clusters = ["Default"]; }
    resource "glebe_vnic_profile" "it" {; name = "tap"; network = glebe_network.it.name; port_mirroring = true; }
    resource "glebe_sdn_network" "it" {; name = "apps"; mtu = 1400; }
    resource "glebe_sdn_subnet" "it" {
        name = "apps-v4"; network_id = glebe_sdn_network.it.ovn_network_id; cidr = "10.1.0.0/24"
        gateway_ip = "10.1.0.1"; dns_server = "10.1.0.2"
    }
    resource "glebe_security_group" "it" {; name = "www"; rule {; protocol = "tcp"; ports = 443; }; }
    resource "glebe_tag" "it" {; name = "live"; description = "Paged at night"; }
    resource "glebe_affinity_group" "it" {
        name = "spread"; cluster = "Default"; vms_enforcing = true; vm_ids = [data.glebe_vm.old.id]; hosts = ["host2", "host1"]
    }
"#;

/// Each type, what its errors call it, and its name in [`BEFORE`].
const TYPES: [(&str, &str, &str); 7] = [
    ("glebe_network", "network", "storage"),
    ("glebe_vnic_profile", "vNIC profile", "tap"),
    ("glebe_sdn_network", "SDN network", "app"),
    ("glebe_sdn_subnet", "SDN subnet", "app-v4"),
    ("glebe_security_group", "security group", "web"),
    ("glebe_tag", "tag", "prod"),
    ("glebe_affinity_group", "affinity group", "spread"),
];

fn add_old_vm(lab: &Lab) {
    lab.act(
        "POST",
        "/vms",
        json!({ "name": "vm0001", "cluster": { "name": "Default" }, "template": { "name": "Blank" } }),
    );
}

fn members(lab: &Lab, path: &str) -> Vec<Value> {
    let listed = lab.get(path);
    listed.as_object().unwrap().values().flat_map(|members| members.as_array().unwrap().clone()).collect()
}

fn affinity_groups(lab: &Lab) -> String {
    format!("/clusters/{}/affinitygroups", lab.id("clusters", "Default"))
}

/// Every object of these kinds on the engine and its SDN, a line each with the values that the tests set.
fn census(lab: &Lab) -> Vec<String> {
    let on_engine = |kind, path: &str, fields| (kind, members(lab, path), fields);
    let on_sdn = |kind, collection, fields| (kind, lab.ovn_list(collection), fields);
    let in_cluster = |name| format!("/clusters/{}/networks", lab.id("clusters", name));
    let groups = lab.ovn_list("security-groups").into_iter().filter(|group| group["name"] != "Default");
    let rules = groups.clone().flat_map(|group| group["security_group_rules"].as_array().unwrap().clone());
    let kinds = [
        on_engine("network", "/networks", "name vlan/id mtu description"),
        on_engine("in Default", &in_cluster("Default"), "name required"),
        on_engine("in Edge", &in_cluster("Edge"), "name required"),
        on_engine("profile", "/vnicprofiles", "name port_mirroring description"),
        on_engine("tag", "/tags", "name description"),
        on_engine(
            "affinity",
            &affinity_groups(lab),
            "name vms_rule/enabled vms_rule/positive vms_rule/enforcing description",
        ),
        on_sdn("switch", "networks", "name mtu provider:segmentation_id"),
        on_sdn("subnet", "subnets", "name cidr gateway_ip dns_nameservers/0"),
        ("group", groups.collect(), "name description"),
        ("rule", rules.collect(), "direction ethertype protocol port_range_min port_range_max remote_ip_prefix"),
    ];
    let mut lines = Vec::new();
    for (kind, objects, fields) in kinds {
        for object in objects {
            let values =
                fields.split(' ').filter_map(|field| object.pointer(&format!("/{field}")).filter(|it| !it.is_null()));
            let words: String = values.map(|value| format!(" {}", value.to_string().trim_matches('"'))).collect();
            lines.push(format!("{kind}:{}", words.trim_end()));
        }
    }
    lines.sort();
    lines
}

/// Requires that the lab has what it had at the `start`, and exactly these lines more.
#[track_caller]
fn assert_added(lab: &Lab, start: &[String], expected: &[&str], case: &str) {
    let mut expected: Vec<_> = start.iter().map(String::as_str).chain(expected.iter().copied()).collect();
    expected.sort_unstable();
    assert_eq!(census(lab), expected, "{case}");
}

const MADE: &[&str] = &[
    "affinity: spread true false false",
    "group: web",
    "in Default: app false",
    "in Default: storage false",
    "in Edge: storage false",
    "network: app 0",
    "network: storage 200 0 SAN",
    "profile: app false",
    "profile: storage false",
    "profile: tap false",
    "rule: egress IPv4",
    "rule: egress IPv6",
    "rule: ingress IPv4 tcp 80 80",
    "subnet: app-v4 10.1.0.0/24",
    "switch: app 1442 200",
    "tag: prod",
];

const CHANGED: &[&str] = &[
    "affinity: spread true false true",
    "group: www",
    "in Default: apps false",
    "in Default: san false",
    "network: apps 1400",
    "network: san 201 0 SAN",
    "profile: apps false",
    "profile: san false",
    "profile: tap true",
    "rule: egress IPv4",
    "rule: egress IPv6",
    "rule: ingress IPv4 tcp 443 443",
    "subnet: apps-v4 10.1.0.0/24 10.1.0.1 10.1.0.2",
    "switch: apps 1400 200",
    "tag: live Paged at night",
];

/// Saves a plan, and returns the sentences of all its resources, each after its type and impact.
#[track_caller]
fn announced(project: &Project, configuration: &str) -> Vec<String> {
    project.configure(configuration).run("plan -out=saved").succeeds();
    let plan = project.run("show -json saved").succeeds().json();
    let mut lines = Vec::new();
    for change in plan["resource_changes"].as_array().unwrap().iter().filter(|change| change["mode"] == "managed") {
        for impact in ["live", "staged", "disruptive", "destructive"] {
            let sentences = change["change"]["after"]["planned_changes"][impact].as_array().cloned();
            for sentence in sentences.unwrap_or_else(|| vec!["?".into()]) {
                let kind = change["type"].as_str().unwrap().trim_start_matches("glebe_");
                lines.push(format!("{kind} {impact}: {}", sentence.as_str().unwrap()));
            }
        }
    }
    lines
}

fn id(project: &Project, address: &str) -> String {
    project.stored(address)["id"].as_str().unwrap().to_owned()
}
