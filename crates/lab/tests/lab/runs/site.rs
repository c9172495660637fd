//! Sets the lab up, through its API, with all that a run found on the engine, each thing as the run first saw it.

use glebe_lab::ovirt::{Behaviour, HostSpec};
use serde_json::{Value, json};

use super::aliases::{Aliases, is_id};
use super::recording::{Recording, id, members};
use crate::support::{GIB, Lab, href, number, on_domain, with};

const BLANK: &str = "00000000-0000-0000-0000-000000000000";
const SETTINGS: &str = "description comment memory memory_policy cpu cpu_shares os bios high_availability \
                        delete_protected placement_policy time_zone initialization";
const DEVICES: &str = "console soundcard_enabled virtio_scsi tpm_enabled";
const DISK: &str = "alias description provisioned_size format sparse shareable backup content_type storage_domains";

pub struct Site<'a> {
    pub lab: &'a Lab,
    pub recording: &'a Recording,
    pub aliases: Aliases,
}

impl Site<'_> {
    pub async fn build(mut self) -> Aliases {
        self.clear().await;
        self.add_hosts();
        self.add_networks();
        self.add_provider_objects();
        for tag in self.recording.found(&["tags"]).into_iter().filter(|tag| id(tag) != BLANK) {
            self.add("/tags", tag, self.pick(tag, "name description"));
        }
        let mut templates = self.recording.found(&["templates"]);
        templates.sort_by_key(|template| number(&template["version"]["version_number"]));
        for template in templates.into_iter().filter(|template| id(template) != BLANK) {
            self.add_template(template).await;
        }
        let is_loose = |disk: &&Value| self.recording.whole(id(disk)) == id(disk);
        for disk in self.recording.found(&["disks"]).into_iter().filter(is_loose).collect::<Vec<_>>() {
            self.add("/disks", disk, self.pick(disk, DISK));
        }
        self.lab.settle().await;
        for vm in self.recording.found(&["vms"]).into_iter().filter(|vm| self.recording.addresses(id(vm))) {
            self.add_vm(vm).await;
        }
        self.add_ports();
        self.add_affinity_groups();
        self.aliases
    }

    /// Removes what only the lab starts with.
    async fn clear(&self) {
        let lab = self.lab;
        lab.ok("DELETE", &href(&lab.named("templates", "debian12")), Value::Null);
        lab.ok("DELETE", &href(&lab.named("networks", "sdn1")), Value::Null);
        for collection in ["/subnets", "/networks"] {
            let only = &lab.ovn("GET", collection, Value::Null)[0];
            lab.ovn("DELETE", &format!("{collection}/{}", id(only)), Value::Null);
        }
        lab.settle().await;
    }

    /// These fields of a recorded object, with the lab's ids.
    fn pick(&self, recorded: &Value, fields: &str) -> Value {
        let given = fields.split(' ').filter(|field| !recorded[field].is_null());
        given.map(|field| (field.to_owned(), self.aliases.value(&recorded[field]))).collect()
    }

    fn add(&mut self, collection: &str, recorded: &Value, body: Value) -> Value {
        let made = self.lab.ok("POST", collection, body);
        self.aliases.bind(id(recorded), id(&made));
        made
    }

    /// Binds a recorded object to the lab's of the same name, if there is one.
    fn adopt(&mut self, collection: &str, recorded: &Value) -> bool {
        let namesake = self.lab.list(collection).into_iter().find(|other| other["name"] == recorded["name"]);
        namesake.map(|namesake| self.aliases.bind(id(recorded), id(&namesake))).is_some()
    }

    fn add_hosts(&mut self) {
        let host = |(number, cluster): (u8, &str)| HostSpec {
            name: format!("host{number}"),
            address: format!("127.0.0.1{number}"),
            cluster: cluster.to_owned(),
            memory: 2048 * GIB,
        };
        self.lab.set_hosts([(1, "Default"), (2, "Default"), (3, "Edge")].map(host).into()).unwrap();
        self.aliases.bind(BLANK, BLANK);
        for collection in ["datacenters", "clusters", "hosts", "storagedomains", "openstacknetworkproviders"] {
            for recorded in self.recording.found(&[collection]) {
                assert!(self.adopt(&format!("/{collection}"), recorded), "the lab has no {}", recorded["name"]);
            }
        }
    }

    fn add_networks(&mut self) {
        let mut networks = self.recording.found(&["networks"]);
        networks.sort_by_key(|network| network.get("external_provider").is_some());
        for network in networks {
            if !self.adopt("/networks", network) {
                let mut body = self.pick(network, "name data_center vlan mtu external_provider_physical_network");
                if network.get("external_provider").is_some() {
                    body["external_provider"] = json!({"id": self.lab.list("/openstacknetworkproviders")[0]["id"]});
                }
                self.add("/networks", network, body);
            }
            self.lab.ok("PUT", &self.aliases.text(&href(network)), self.pick(network, "description"));
        }
        for cluster in self.recording.found(&["clusters"]) {
            let path = self.aliases.text(&format!("{}/networks", href(cluster)));
            let listed = self.recording.found(&["clusters", id(cluster), "networks"]);
            for network in if listed.is_empty() { self.recording.found(&["networks"]) } else { listed } {
                if self.aliases.knows(id(network)) && !self.adopt(&path, network) {
                    self.lab.ok("POST", &path, with(json!({"required": false}), self.pick(network, "id required")));
                }
            }
        }
        for profile in self.recording.found(&["vnicprofiles"]) {
            if !self.recording.made(id(&profile["network"])) && !self.adopt("/vnicprofiles", profile) {
                self.add("/vnicprofiles", profile, self.pick(profile, "name description network"));
            }
        }
    }

    /// The provider's networks came with the engine's.
    fn add_provider_objects(&mut self) {
        let networks = self.lab.ovn("GET", "/networks", Value::Null);
        for network in self.recording.found(&["v2.0", "networks"]) {
            let namesake = networks.as_array().unwrap().iter().find(|other| other["name"] == network["name"]).unwrap();
            self.aliases.bind(id(network), id(namesake));
        }
        for subnet in self.recording.found(&["v2.0", "subnets"]) {
            let body = self.pick(subnet, "name cidr network_id ip_version gateway_ip dns_nameservers");
            self.aliases.bind(id(subnet), id(&self.lab.ovn("POST", "/subnets", body)));
        }
        let groups = self.recording.found(&["v2.0", "security-groups"]);
        for group in groups.iter().filter(|group| group["name"] == "Default") {
            // The provider makes it when it is first needed.
            let network = self.lab.ovn("POST", "/networks", json!({"name": "passing", "port_security_enabled": true}));
            let port = self.lab.ovn("POST", "/ports", json!({"network_id": network["id"]}));
            self.lab.ovn("DELETE", &format!("/ports/{}", id(&port)), Value::Null);
            self.lab.ovn("DELETE", &format!("/networks/{}", id(&network)), Value::Null);
            self.aliases.bind(id(group), id(&self.lab.ovn("GET", "/security-groups", Value::Null)[0]));
        }
        let own = || groups.iter().filter(|group| group["name"] != "Default");
        for group in own() {
            let made = self.lab.ovn("POST", "/security-groups", self.pick(group, "name description"));
            self.aliases.bind(id(group), id(&made));
            for rule in made["security_group_rules"].as_array().unwrap() {
                self.lab.ovn("DELETE", &format!("/security-group-rules/{}", id(rule)), Value::Null);
            }
        }
        let fields = "security_group_id direction ethertype protocol port_range_min port_range_max remote_ip_prefix \
                      remote_group_id";
        for rule in own().flat_map(|group| group["security_group_rules"].as_array().unwrap()) {
            self.aliases.bind(id(rule), id(&self.lab.ovn("POST", "/security-group-rules", self.pick(rule, fields))));
        }
    }

    fn add_ports(&mut self) {
        let mut ports = self.recording.found(&["v2.0", "ports"]);
        ports.retain(|port| port.get("device_id").is_some());
        // Those that the engine has made for running VMs must leave their dynamic addresses first.
        ports.sort_by_key(|port| !self.aliases.knows(port["device_id"].as_str().unwrap()));
        for port in ports {
            self.infer_surroundings(port);
            let query = self.aliases.text(&format!("/ports?device_id={}", port["device_id"].as_str().unwrap()));
            let body = self.pick(port, "name network_id device_id device_owner mac_address");
            let bare = with(body, json!({"port_security_enabled": false}));
            let made = self.lab.ovn("GET", &query, Value::Null).get(0).cloned();
            let made = made.unwrap_or_else(|| self.lab.ovn("POST", "/ports", bare));
            self.aliases.bind(id(port), id(&made));
            let path = format!("/ports/{}", id(&made));
            self.lab.ovn("PUT", &path, self.pick(port, "name port_security_enabled security_groups"));
            let address = &port["fixed_ips"][0]["ip_address"];
            if self.lab.ovn("GET", &path, Value::Null)["fixed_ips"][0]["ip_address"] != *address {
                self.lab.ovn("PUT", &path, json!({"fixed_ips": [{"ip_address": address}]}));
            }
        }
    }

    /// A run may show a port, but never its network, its subnet or its groups.
    fn infer_surroundings(&mut self, port: &Value) {
        let text = |value: &'_ Value| value.as_str().unwrap_or_default().to_owned();
        if !self.aliases.knows(&text(&port["network_id"])) {
            let nic = format!("/vms/{}/nics/{}", self.recording.whole(id(port)), text(&port["device_id"]));
            let nic = self.lab.get(&self.aliases.text(&format!("{nic}?follow=vnic_profile.network")));
            let query = format!("/networks?name={}", text(&nic["vnic_profile"]["network"]["name"]));
            self.aliases.bind(&text(&port["network_id"]), id(&self.lab.ovn("GET", &query, Value::Null)[0]));
        }
        let (subnet, address) = (text(&port["fixed_ips"][0]["subnet_id"]), text(&port["fixed_ips"][0]["ip_address"]));
        if let Some(prefix) = address.rsplitn(3, '.').nth(2).filter(|_| !self.aliases.knows(&subnet)) {
            let body =
                with(self.pick(port, "network_id"), json!({"cidr": format!("{prefix}.0.0/16"), "ip_version": 4}));
            self.aliases.bind(&subnet, id(&self.lab.ovn("POST", "/subnets", body)));
        }
        for group in port["security_groups"].as_array().unwrap().iter().map(text) {
            if is_id(&group) && !self.aliases.knows(&group) {
                self.aliases.bind(&group, id(&self.lab.ovn("POST", "/security-groups", json!({"name": "unseen"}))));
            }
        }
    }

    fn add_affinity_groups(&mut self) {
        for cluster in self.recording.found(&["clusters"]) {
            let path = self.aliases.text(&format!("{}/affinitygroups", href(cluster)));
            for group in self.recording.found(&["clusters", id(cluster), "affinitygroups"]) {
                self.add(&path, group, self.pick(group, "name description vms_rule hosts_rule vms hosts"));
            }
        }
    }

    /// The first sight of any VM for which `such` holds.
    fn first_vm(&self, such: impl Fn(&str, &Value) -> bool) -> Value {
        let mut sights = self.recording.sights(|path| matches!(path, ["vms"] | ["vms", _]));
        sights.find(|(exchange, vm)| such(&exchange.path, vm)).map(|(_, vm)| vm.clone()).unwrap_or_default()
    }

    async fn add_template(&mut self, template: &Value) {
        let child = self.first_vm(|_, vm| vm["original_template"]["id"] == template["id"] && vm["console"].is_object());
        let body = json!({"name": "source", "template": {"id": BLANK}, "cluster": {"name": "Default"}});
        let body = with(with(body, self.pick(template, SETTINGS)), self.pick(&child, DEVICES));
        let source = self.lab.ok("POST", "/vms", body);
        let devices = |collection| self.recording.found(&["templates", id(template), collection]);
        let (attachments, nics) = (devices("diskattachments"), devices("nics"));
        let disks = self.recording.found(&["disks"]);
        let disk_of = |attachment: &Value| disks.iter().copied().find(|disk| disk["id"] == attachment["id"]).unwrap();
        for attachment in &attachments {
            self.add_disk(&href(&source), attachment, disk_of(attachment)).await;
        }
        if attachments.is_empty() {
            self.add_any_disk(&href(&source)).await;
        }
        nics.iter().for_each(|nic| self.add_nic(&href(&source), nic));

        let mut body = with(self.pick(template, "name description"), json!({"vm": {"id": source["id"]}}));
        if template["version"]["base_template"]["id"] != template["id"] {
            body["version"] = self.aliases.value(&template["version"]);
        }
        let made = href(&self.add("/templates", template, body));
        self.lab.settle().await;
        // The template has copies of the devices, in the same order.
        for (recorded, collection) in [(attachments, "diskattachments"), (nics, "nics")] {
            let copies = self.lab.list(&format!("{made}/{collection}"));
            recorded.iter().zip(&copies).for_each(|(recorded, copy)| self.aliases.bind(id(recorded), id(copy)));
        }
        self.lab.ok("DELETE", &href(&source), Value::Null);
        self.lab.settle().await;
    }

    async fn add_vm(&mut self, first: &Value) {
        let view = |such: fn(&str, &Value) -> bool| self.first_vm(|path, vm| id(vm) == id(first) && such(path, vm));
        let (whole, devices) = (view(|path, _| path.contains("follow=disk")), view(|_, vm| vm["console"].is_object()));
        let next_run = view(|path, _| path.contains("next_run=true"));
        let body = with(self.pick(first, "name cluster"), self.pick(first, SETTINGS));
        let body = with(with(body, self.pick(&devices, DEVICES)), self.origin(first));
        let vm = href(&self.add(&format!("/vms?clone={}", id(&first["template"]) == BLANK), first, body));
        self.lab.settle().await;
        for device in ["diskattachments", "nics"].iter().flat_map(|devices| self.lab.list(&format!("{vm}/{devices}"))) {
            self.lab.ok("DELETE", &href(device.get("disk").unwrap_or(&device)), Value::Null);
        }
        self.lab.settle().await;

        for attachment in members(&whole["disk_attachments"]) {
            self.add_disk(&vm, attachment, &attachment["disk"]).await;
        }
        if whole.is_null() {
            self.add_any_disk(&vm).await;
        }
        members(&whole["nics"]).into_iter().for_each(|nic| self.add_nic(&vm, nic));
        for tag in members(&whole["tags"]) {
            if !self.adopt("/tags", tag) {
                self.add("/tags", tag, self.pick(tag, "name description"));
            }
            self.lab.ok("POST", &format!("{vm}/tags"), self.pick(tag, "id"));
        }
        for drive in members(&whole["cdroms"]).into_iter().filter(|drive| drive.get("file").is_some()) {
            self.lab.ok("PUT", &format!("{vm}/cdroms/{BLANK}"), self.pick(drive, "file"));
        }
        let snapshots = self.recording.found(&["vms", id(first), "snapshots"]);
        for snapshot in snapshots.into_iter().filter(|snapshot| snapshot["snapshot_type"] == "regular") {
            self.add(&format!("{vm}/snapshots"), snapshot, self.pick(snapshot, "description"));
        }
        self.lab.settle().await;
        self.bring_up(&vm, first, &next_run).await;
    }

    fn origin(&self, vm: &Value) -> Value {
        let original = id(&vm["original_template"]);
        json!({"template": {"id": if self.aliases.knows(original) { self.aliases.text(original) } else { BLANK.into() }}})
    }

    async fn bring_up(&self, vm: &str, first: &Value, next_run: &Value) {
        if first["status"] == "down" {
            return;
        }
        if first.get("fqdn").is_none() {
            self.lab.set_behaviour(first["name"].as_str().unwrap(), Behaviour::NoGuestAgent);
        }
        self.lab.complete(vm, "start").await;
        let host = self.pick(first, "host");
        if self.aliases.knows(id(&first["host"])) && self.lab.get(vm)["host"]["id"] != host["host"]["id"] {
            self.lab.ok("POST", &format!("{vm}/migrate"), host);
            self.lab.settle().await;
        }
        if first["status"] == "suspended" {
            self.lab.complete(vm, "suspend").await;
        }
        if first["next_run_configuration_exists"] == "true" {
            // A next run can differ in a device alone, which no reply shows.
            let staged = with(self.pick(next_run, SETTINGS), json!({"console": {"enabled": true}}));
            self.lab.ok("PUT", &format!("{vm}?next_run=true"), staged);
        }
    }

    async fn add_disk(&mut self, vm: &str, attachment: &Value, disk: &Value) {
        let body = with(self.pick(attachment, "active bootable interface"), json!({"disk": self.pick(disk, DISK)}));
        self.add(&format!("{vm}/diskattachments"), attachment, body);
        self.lab.settle().await;
    }

    /// Stands in for disks that the run never looks at.
    async fn add_any_disk(&self, vm: &str) {
        let disk = json!({"format": "cow", "provisioned_size": GIB, "storage_domains": on_domain("data1")});
        self.lab.ok("POST", &format!("{vm}/diskattachments"), json!({"interface": "virtio", "disk": disk}));
        self.lab.settle().await;
    }

    fn add_nic(&mut self, vm: &str, nic: &Value) {
        let made = self.add(&format!("{vm}/nics"), nic, self.pick(nic, "name interface plugged linked vnic_profile"));
        if let Some(mac) = nic["mac"]["address"].as_str() {
            self.aliases.bind(mac, made["mac"]["address"].as_str().unwrap());
        }
    }
}
