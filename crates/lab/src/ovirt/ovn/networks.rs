//! Logical switches, and their links to physical networks.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Ovn, Port, Refusal, Result, TENANT, flag, given, without_nulls};
use crate::ovirt::wire::{Doc, parse_id};

const TYPE: &str = "provider:network_type";
const PHYSICAL: &str = "provider:physical_network";
const VLAN: &str = "provider:segmentation_id";
const DEFAULT_MTU: u64 = 1442;

pub struct Network {
    pub id: Uuid,
    pub name: String,
    mtu: u64,
    pub port_security: bool,
    /// The physical network's name, and the VLAN on it.
    link: Option<(String, Option<u64>)>,
}

impl Network {
    pub fn view(&self) -> Value {
        let link = self.link.as_ref();
        without_nulls(json!({
            "id": self.id.to_string(),
            "name": self.name,
            "tenant_id": TENANT,
            "status": "ACTIVE",
            "port_security_enabled": self.port_security,
            "mtu": self.mtu,
            TYPE: link.map(|(_, vlan)| if vlan.is_some() { "vlan" } else { "flat" }),
            PHYSICAL: link.map(|(name, _)| name),
            VLAN: link.and_then(|&(_, vlan)| vlan),
        }))
    }

    /// A request that does not repeat the physical link removes it.
    fn revise(&mut self, body: &Doc) -> Result<()> {
        let port_security = flag(body, "port_security_enabled")?;
        self.link = link(body)?;
        self.port_security = port_security.unwrap_or(self.port_security);
        self.mtu = body.number("mtu").unwrap_or(self.mtu);
        if let Some(name) = given(body, "name") {
            self.name = name;
        }
        Ok(())
    }
}

fn link(body: &Doc) -> Result<Option<(String, Option<u64>)>> {
    let problem = match (given(body, TYPE).as_deref(), body.has(PHYSICAL), body.has(VLAN)) {
        (None, false, false) => return Ok(None),
        (Some("flat"), true, false) | (Some("vlan"), true, true) => {
            return Ok(given(body, PHYSICAL).map(|name| (name, body.number(VLAN))));
        }
        (None, true, _) => format!("{PHYSICAL} cannot be used without a specified {TYPE}"),
        (None, false, true) => format!("{VLAN} cannot be used without a specified {TYPE}"),
        (Some("flat"), true, true) => format!("{VLAN} can only be used with network type vlan"),
        (Some("vlan"), _, false) => format!("{VLAN} is mandatory for network type vlan"),
        (Some(kind @ ("flat" | "vlan")), false, _) => format!("{PHYSICAL} is mandatory for network type {kind}"),
        (Some(kind), ..) => format!("{TYPE} [{kind}] is not supported"),
    };
    Err(Refusal::bad(problem))
}

impl Ovn {
    pub(super) fn network_at(&self, id: &str) -> Result<usize> {
        let found = self.networks.iter().position(|network| Some(network.id) == parse_id(id));
        found.ok_or_else(|| Refusal::no_row(404, "Logical_Switch", id))
    }

    pub(super) fn add_network(&mut self, body: &Doc) -> Result<Uuid> {
        if !body.has("name") {
            return Err(Refusal::bad("Network name is a required parameter"));
        }
        // Port security is on because the engine's setup configures the provider so.
        let id = Uuid::new_v4();
        let mut network = Network { id, name: String::new(), mtu: DEFAULT_MTU, port_security: true, link: None };
        network.revise(body)?;
        self.networks.push(network);
        self.follow_link(self.networks.len() - 1);
        Ok(id)
    }

    pub(super) fn update_network(&mut self, id: &str, body: &Doc) -> Result<()> {
        let index = self.network_at(id)?;
        self.networks[index].revise(body)?;
        self.follow_link(index);
        Ok(())
    }

    /// A link to a physical network is a port, and is listed among the others.
    fn follow_link(&mut self, index: usize) {
        let Network { id, ref link, .. } = self.networks[index];
        let is_its_link = |port: &Port| port.network == id && port.is_localnet;
        if link.is_none() {
            self.ports.retain(|port| !is_its_link(port));
        } else if !self.ports.iter().any(is_its_link) {
            self.ports.push(Port::localnet(id));
        }
    }

    /// Its subnet and its link go with it.
    pub(super) fn remove_network(&mut self, id: &str) -> Result<()> {
        let index = self.network_at(id)?;
        let network = self.networks[index].id;
        if self.ports.iter().any(|port| port.network == network && !port.is_localnet) {
            return Err(Refusal::bad(format!("Unable to delete network {id}. Ports exist for the network")));
        }
        self.subnets.retain(|subnet| subnet.network != network);
        self.ports.retain(|port| port.network != network);
        self.networks.remove(index);
        Ok(())
    }
}
