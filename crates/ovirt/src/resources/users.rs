//! Finds the VMs and templates that use an object, for a refusal that names them.

use glebe_core::{ErrorKind, Result};

use super::EngineRun;
use crate::api::operations::{self as api, ListVmsFollowingQuery};
use crate::api::types::{Nic, Vm};
use crate::convert::id_of;
use crate::ovn::operations::{self as ovn, ListPortsQuery};
use crate::ovn::types::Port;

const MOST_TRIES: u32 = 5;

/// Such as ``VM `db1` ``.
pub(super) fn user(kind: &str, name: &Option<String>) -> String {
    format!("{kind} `{}`", name.as_deref().unwrap_or_default())
}

/// A search that finds at least the VMs on that network. What the search language might misread becomes a wildcard.
fn on_network(name: &str) -> String {
    let pattern = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "*");
    format!("vnic.network_name=\"{pattern}*\"")
}

fn nics(vm: &Vm) -> impl Iterator<Item = &Nic> {
    vm.nics.iter().flat_map(|listed| &listed.nic)
}

impl EngineRun<'_> {
    /// The VMs that `search` finds, or all.
    pub(crate) async fn vms_with(self, devices: &str, search: Option<String>) -> Result<Vec<Vm>> {
        let mut tries = 0;
        loop {
            let query = ListVmsFollowingQuery { follow: Some(devices.into()), search: search.clone() };
            tries += 1;
            match self.client.read(self.run, api::list_vms_following(query)).await {
                // The whole listing fails if a VM vanishes meanwhile, as others do in a destroy.
                Err(error) if error.kind() == ErrorKind::Failed && tries < MOST_TRIES => {}
                listed => return Ok(listed?.vm),
            }
        }
    }

    /// The VMs and templates that have a NIC on one of these profiles, all of networks called `network`.
    pub(super) async fn users_of_profiles(self, network: &str, ids: &[String]) -> Result<Vec<String>> {
        let is_on_one = |nic: &Nic| ids.iter().any(|id| id_of(&nic.vnic_profile) == Some(id));
        let vms = self.vms_with("nics", Some(on_network(network))).await?;
        let mut users: Vec<_> =
            vms.iter().filter(|vm| nics(vm).any(is_on_one)).map(|vm| user("VM", &vm.name)).collect();
        for template in self.client.read(self.run, api::list_templates()).await?.template {
            let Some(id) = &template.id else { continue };
            let listed = self.client.find(self.run, api::list_template_nics(id)).await?.unwrap_or_default();
            if listed.nic.iter().any(is_on_one) {
                users.push(user("template", &template.name));
            }
        }
        Ok(users)
    }

    /// The owners of the SDN's ports that pass the test.
    pub(super) async fn users_of_ports(self, test: impl Fn(&Port) -> bool + Send) -> Result<Vec<String>> {
        let mut ports = self.client.read(self.run, ovn::list_ports(ListPortsQuery::default())).await?.ports;
        ports.retain(|port| !port.is_uplink() && test(port));
        let vms = if ports.is_empty() { Vec::new() } else { self.vms_with("nics", None).await? };
        let owner = |port: &Port| match vms.iter().find(|vm| nics(vm).any(|nic| nic.id == port.device_id)) {
            Some(vm) => user("VM", &vm.name),
            None => user("SDN port", &port.id),
        };
        Ok(ports.iter().map(owner).collect())
    }
}
