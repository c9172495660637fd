//! VMs as an Ansible inventory, in the two shapes that Ansible reads. Both are JSON, which is YAML too.
//!
//! Invariant: no text from the site reaches Ansible as a template.

use std::collections::BTreeMap;
use std::net::IpAddr;

use glebe_vm::{Summary, Vm};
use serde_json::{Map, Value, json};

use super::names;

/// Hosts with their variables, and groups with their hosts.
pub struct Inventory {
    hosts: BTreeMap<String, Value>,
    groups: BTreeMap<String, Vec<String>>,
}

/// What Ansible calls each VM, by its id.
pub fn host_names(all: &[Summary]) -> BTreeMap<String, String> {
    names::hosts(all.iter().map(|vm| (vm.id.as_str(), vm.name.as_str())))
}

impl Inventory {
    /// The hosts' names are chosen among `all` VMs of the site, so that the selection does not sway them.
    pub fn new(vms: &[Vm], all: &[Summary]) -> Self {
        let host_names = host_names(all);
        let clusters = names::groups(all.iter().map(|vm| (vm.cluster.id.as_str(), vm.cluster.name.as_str())));
        let tags = names::groups(vms.iter().flat_map(|vm| &vm.tags).map(|tag| (tag.as_str(), tag.as_str())));
        let mut inventory = Self { hosts: BTreeMap::new(), groups: BTreeMap::new() };
        for (vm, host) in vms.iter().filter_map(|vm| Some((vm, host_names.get(&vm.id)?))) {
            let cluster = clusters.get(&vm.cluster.id).map(|name| format!("cluster_{name}"));
            let tagged = vm.tags.iter().filter_map(|tag| tags.get(tag)).map(|name| format!("tag_{name}"));
            for group in cluster.into_iter().chain(tagged) {
                inventory.groups.entry(group).or_default().push(host.clone());
            }
            inventory.hosts.insert(host.clone(), variables(vm));
        }
        inventory
    }

    /// What Ansible expects in a file.
    pub fn as_file(&self) -> Value {
        let members = |hosts: &[String]| hosts.iter().map(|host| (host.clone(), json!({}))).collect::<Map<_, _>>();
        let group = |(name, hosts): (&String, &Vec<_>)| (name.clone(), json!({ "hosts": members(hosts) }));
        json!({ "all": { "hosts": self.hosts, "children": self.groups.iter().map(group).collect::<Map<_, _>>() } })
    }

    /// What Ansible expects of a script's `--list`.
    pub fn as_list(&self) -> Value {
        let mut list = json!({ "_meta": { "hostvars": self.hosts } });
        for (name, hosts) in &self.groups {
            list[name] = json!({ "hosts": hosts });
        }
        list
    }

    /// What Ansible expects of a script's `--host`.
    pub fn host(&self, name: &str) -> Value {
        self.hosts.get(name).cloned().unwrap_or_else(|| json!({}))
    }
}

fn variables(vm: &Vm) -> Value {
    let mut variables = json!({
        "glebe_id": vm.id,
        "glebe_name": vm.name,
        "glebe_status": vm.status,
        "glebe_cluster": vm.cluster.name,
        "glebe_host": vm.host.as_ref().map(|host| &host.name),
        "glebe_template": vm.template.as_ref().map(|template| &template.name),
        "glebe_os_type": vm.os_type,
        "glebe_description": vm.description,
        "glebe_comment": vm.comment,
        "glebe_tags": vm.tags,
        "glebe_cpus": vm.hardware.cpus(),
        "glebe_memory": vm.hardware.memory,
        "glebe_ip_addresses": vm.ip_addresses,
        "glebe_reboot_required": !vm.pending_changes().is_empty(),
    });
    if let Some(address) = address(vm) {
        variables["ansible_host"] = json!(address);
    }
    mark_unsafe(&mut variables);
    variables
}

/// A guest can report any text, and this one ends up on SSH's command line, so it must be an address.
fn address(vm: &Vm) -> Option<IpAddr> {
    let fixed = vm.fixed_addresses().next().map(|(_, address)| address);
    let leased = vm.nics.iter().filter(|nic| nic.plugged).find_map(|nic| nic.port.as_ref()?.address);
    let first = |texts: &[String]| texts.iter().find_map(|text| text.parse().ok());
    first(&vm.ip_addresses).or(fixed).or(leased).or(first(&vm.static_addresses))
}

/// Wraps text that Jinja could act on in the JSON form of Ansible's `!unsafe`.
fn mark_unsafe(value: &mut Value) {
    match value {
        Value::String(text) if text.contains('{') || text.starts_with("#jinja2") => {
            *value = json!({ "__ansible_unsafe": text });
        }
        Value::Array(items) => items.iter_mut().for_each(mark_unsafe),
        Value::Object(members) => members.values_mut().for_each(mark_unsafe),
        _ => {}
    }
}
