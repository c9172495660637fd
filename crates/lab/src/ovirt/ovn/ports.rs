//! Logical ports: their addresses, port security and groups.
//!
//! The traps: a request that is refused over its address has still stored the port and its names; an update without
//! `fixed_ips` makes the address dynamic; and the groups that a port lists need not be the ones that it is in.
//! An address is stored as it was spelt, and counts as in use only in that spelling.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::{Value, json};
use uuid::Uuid;

use super::groups::DEFAULT;
use super::subnets::Subnet;
use super::{Ovn, OvnMode, Refusal, Result, TENANT, flag, given, without_nulls};
use crate::ovirt::wire::{Doc, parse_id};

const SECURITY: &str = "port_security_enabled";

#[derive(Clone, Default)]
pub struct Port {
    pub id: Uuid,
    pub network: Uuid,
    name: String,
    mac: Option<String>,
    pub device_id: Option<String>,
    pub device_owner: Option<String>,
    pub host: Option<String>,
    pub address: Option<IpAddr>,
    /// The address was asked for. No reply shows this.
    pub fixed: bool,
    /// The address as it was asked for.
    spelling: Option<String>,
    /// It is the provider's own link to a physical network.
    pub is_localnet: bool,
    pub security: bool,
    /// What replies show as `security_groups`.
    pub listed_groups: Vec<String>,
    /// The groups whose rules apply.
    pub member_of: BTreeSet<Uuid>,
    /// A running guest is plugged in.
    pub live: bool,
}

impl Port {
    pub(super) fn localnet(network: Uuid) -> Self {
        let (name, mac) = ("localnet_port".to_owned(), Some("unknown".to_owned()));
        Self { id: Uuid::new_v4(), network, name, mac, is_localnet: true, ..Self::default() }
    }

    fn address_text(&self) -> Option<String> {
        self.spelling.clone().or(self.address.map(|address| address.to_string()))
    }
}

/// An IPv4 address is read by `inet_aton`, which stops at white space.
fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| text.trim_end().parse().ok().filter(IpAddr::is_ipv4))
}

fn check(body: &Doc) -> Result<()> {
    flag(body, "admin_state_up")?;
    flag(body, SECURITY)?;
    let is_octet = |octet: &str| octet.len() == 2 && octet.bytes().all(|digit| digit.is_ascii_hexdigit());
    if let Some(mac) = given(body, "mac_address").filter(|mac| mac.len() != 17 || !mac.split([':', '-']).all(is_octet))
    {
        return Err(Refusal::bad(format!(
            "Invalid input for mac_address. Reason: '{mac}' is not a valid MAC address."
        )));
    }
    if body.get("fixed_ips").is_some_and(|given| !given.is_array() && !given.is_null()) {
        return Err(Refusal::bad("fixed_ips must be of type: list"));
    }
    match &body.list("fixed_ips")[..] {
        [] => Ok(()),
        [only] if !only.has("ip_address") && !only.has("subnet_id") => {
            Err(Refusal::bad("fixed_ips must contain at least the ip_address or the subnet_id element"))
        }
        [only] => match only.text("ip_address").filter(|address| parse_address(address).is_none()) {
            Some(address) => Err(Refusal::bad(format!("Invalid IP address: {address}"))),
            None => Ok(()),
        },
        _ => Err(Refusal::bad("Specifying more then one fixed_ips value is not allowed")),
    }
}

fn groups_in(body: &Doc) -> Option<Vec<String>> {
    let groups = body.get("security_groups")?.as_array()?;
    Some(groups.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}

impl Ovn {
    pub(super) fn port_at(&self, id: &str) -> Result<usize> {
        let found = self.ports.iter().position(|port| Some(port.id) == parse_id(id));
        found.ok_or_else(|| Refusal::no_row(404, "Logical_Switch_Port", id))
    }

    pub(super) fn port_view(&self, port: &Port) -> Value {
        let subnet = self.subnet_of(port.network).map(|subnet| subnet.id.to_string());
        let fixed_ips = port.address_text().map(|address| json!({"ip_address": address, "subnet_id": subnet}));
        without_nulls(json!({
            "id": port.id.to_string(),
            "name": port.name,
            "network_id": port.network.to_string(),
            "security_groups": port.listed_groups,
            SECURITY: port.security,
            "tenant_id": TENANT,
            "fixed_ips": Vec::from_iter(fixed_ips),
            "admin_state_up": port.live,
            "device_id": port.device_id,
            "device_owner": port.device_owner,
            "mac_address": port.mac,
            "binding:host_id": port.host,
        }))
    }

    pub(super) fn add_port(&mut self, body: &Doc, now: u64) -> Result<Uuid> {
        let named = body.text("network_id").ok_or_else(|| Refusal::bad("Network_id is a required parameter"))?;
        check(body)?;
        let network = &self.networks[self.network_at(named).map_err(|error| Refusal { status: 500, ..error })?];
        let (id, security) = (Uuid::new_v4(), body.flag(SECURITY).unwrap_or(network.port_security));
        let mut port = self.labelled(Port { id, network: network.id, ..Port::default() }, body);

        let [a, b, c, d, e, ..] = *Uuid::new_v4().as_bytes();
        let mac = given(body, "mac_address").unwrap_or_else(|| format!("02:{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}"));
        if let Err(refusal) = self.set_address(&mut port, Some(mac), body) {
            self.ports.push(port);
            return Err(refusal);
        }
        port.security = security;
        port.listed_groups = groups_in(body).unwrap_or_else(|| Vec::from_iter(security.then(|| DEFAULT.to_owned())));
        // A port that is born secured joins the default group, whichever groups it lists.
        port.member_of.extend(security.then(|| self.default_group(now)));
        port.member_of.extend(self.group_ids(&port.listed_groups)?);
        self.ports.push(port);
        Ok(id)
    }

    /// The name, the port security and the groups stay as they are when the request leaves them out.
    pub(super) fn update_port(&mut self, id: &str, body: &Doc, now: u64) -> Result<()> {
        check(body)?;
        let index = self.port_at(id)?;
        if given(body, "network_id").is_some_and(|network| network != self.ports[index].network.to_string()) {
            return Err(Refusal::new(500, "Unable to change network of existing port"));
        }
        let mut port = self.labelled(self.ports[index].clone(), body);
        let mac = given(body, "mac_address").or_else(|| port.mac.clone());
        if let Err(refusal) = self.set_address(&mut port, mac, body) {
            self.ports[index] = port;
            return Err(refusal);
        }
        port.security = body.flag(SECURITY).unwrap_or(port.security);
        let (asked, secured) = (groups_in(body), body.is_true(SECURITY));
        if secured {
            self.default_group(now);
        }
        if let Some(wanted) = asked.clone().or_else(|| secured.then(|| vec![DEFAULT.to_owned()])) {
            let (old, new) = (&port.listed_groups, &wanted);
            let joined: Vec<_> = new.iter().filter(|group| !old.contains(group)).cloned().collect();
            let left: Vec<_> = old.iter().filter(|group| !new.contains(group)).cloned().collect();
            port.member_of.extend(self.group_ids(&joined)?);
            port.member_of = &port.member_of - &self.group_ids(&left)?;
            // So securing a port that lists only the default group leaves it in that group, listing none.
            port.listed_groups = asked.unwrap_or(joined);
        }
        self.ports[index] = port;
        Ok(())
    }

    fn labelled(&self, port: Port, body: &Doc) -> Port {
        Port {
            name: given(body, "name").unwrap_or(port.name),
            device_id: given(body, "device_id").or(port.device_id),
            device_owner: given(body, "device_owner").or(port.device_owner),
            host: given(body, "binding:host_id").filter(|_| self.mode == OvnMode::Preserving).or(port.host),
            ..port
        }
    }

    fn set_address(&self, port: &mut Port, mac: Option<String>, body: &Doc) -> Result<()> {
        let (subnet, wanted) = (self.subnet_of(port.network), body.list("fixed_ips").pop());
        match (&wanted, subnet) {
            (Some(_), None) => {
                return Err(Refusal::bad(
                    "Invalid paramter fixed_ips. fixed_ips can not be used if the network does not have a subnet \
                     attached.",
                ));
            }
            (Some(wanted), Some(subnet))
                if given(wanted, "subnet_id").is_some_and(|id| id != subnet.id.to_string()) =>
            {
                let why = "subnet_id specified in fixed_ips is different from the subnet_id of the port's network";
                return Err(Refusal::bad(why));
            }
            _ => {}
        }
        // Without a MAC address, as on a stray port, there is nothing to tie an IP address to.
        let Some(mac) = mac else { return Ok(()) };
        let neighbours = || self.ports.iter().filter(|other| other.network == port.network);
        let spelling = wanted.and_then(|wanted| given(&wanted, "ip_address"));
        // The port's own address counts as in use.
        if let Some(text) = spelling.as_ref().filter(|_| neighbours().any(|other| other.address_text() == spelling)) {
            let network = port.network;
            return Err(Refusal::bad(format!("The ip {text} specified is already in use on network {network}")));
        }
        let taken: BTreeSet<_> =
            neighbours().filter(|other| other.id != port.id).filter_map(|other| other.address).collect();
        let fixed = spelling.as_deref().and_then(parse_address);
        // A dynamic IPv6 address follows the MAC address.
        let lease = port.address.filter(|address| !port.fixed && address.is_ipv4());
        let dynamic = |subnet: &Subnet| subnet.dynamic_address(&mac, |address| !taken.contains(&address));
        port.address = subnet.and_then(|subnet| fixed.or(lease).or_else(|| dynamic(subnet)));
        (port.mac, port.fixed, port.spelling) = (Some(mac), fixed.is_some(), spelling);
        Ok(())
    }

    /// An unknown group fails the database's whole transaction, which the provider does not expect.
    fn group_ids(&self, groups: &[String]) -> Result<BTreeSet<Uuid>> {
        let id = |group: &String| match self.group_at(group) {
            Ok(index) => Ok(self.groups[index].id),
            Err(_) => Err(Refusal::no_row(500, "Port_Group", group)),
        };
        groups.iter().map(id).collect()
    }
}
