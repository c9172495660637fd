//! Subnets: at most one for each network, and the addresses that OVN hands out from it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Ovn, Refusal, Result, TENANT, check_keys, given, without_nulls};
use crate::ovirt::wire::{Doc, parse_id};

pub struct Subnet {
    pub id: Uuid,
    pub network: Uuid,
    cidr: IpNet,
    name: Option<String>,
    gateway: Option<String>,
    dns: Option<String>,
}

impl Subnet {
    pub fn view(&self) -> Value {
        let (version, third): (u8, IpAddr) = match self.cidr.network() {
            IpAddr::V4(first) => (4, Ipv4Addr::from(u32::from(first).saturating_add(2)).into()),
            IpAddr::V6(first) => (6, Ipv6Addr::from(u128::from(first).saturating_add(2)).into()),
        };
        let pool = json!({"start": third.to_string(), "stop": self.cidr.broadcast().to_string()});
        without_nulls(json!({
            "id": self.id.to_string(),
            "cidr": self.cidr.to_string(),
            "network_id": self.network.to_string(),
            "ip_version": version,
            "tenant_id": TENANT,
            "enable_dhcp": true,
            "allocation_pools": [self.cidr.contains(&third).then_some(pool)],
            "dns_nameservers": self.dns.iter().collect::<Vec<_>>(),
            "name": self.name,
            "gateway_ip": self.gateway,
        }))
    }

    /// The lowest free IPv4 address after the first, even if it is the gateway's; for IPv6, the MAC's EUI-64.
    pub fn dynamic_address(&self, mac: &str, is_free: impl Fn(IpAddr) -> bool) -> Option<IpAddr> {
        let IpAddr::V6(prefix) = self.cidr.network() else {
            return self.cidr.hosts().skip(1).find(|&address| is_free(address));
        };
        let mac = u128::from_str_radix(&mac.replace([':', '-'], ""), 16).ok()?;
        let interface = ((mac >> 24) << 40 | 0xfffe << 24 | mac & 0xff_ffff) ^ 1 << 57;
        Some(Ipv6Addr::from(u128::from(prefix) | interface).into())
    }

    fn revise(&mut self, body: &Doc) {
        let first_dns = body.list("dns_nameservers").first().and_then(|server| server.0.as_str().map(str::to_owned));
        self.name = given(body, "name").or(self.name.take());
        self.gateway = given(body, "gateway_ip").or(self.gateway.take());
        self.dns = first_dns.or(self.dns.take());
    }
}

fn check_dhcp(body: &Doc) -> Result<()> {
    // The provider's text for this error comes out empty.
    if body.has("enable_dhcp") && !body.is_true("enable_dhcp") { Err(Refusal::bad("")) } else { Ok(()) }
}

fn checked_cidr(body: &Doc) -> Result<IpNet> {
    let version = body.get("ip_version").ok_or_else(|| Refusal::bad("Missing 'ip_version' attribute"))?;
    if body.has("ipv6_address_mode") {
        return Err(Refusal::not_emulated("`ipv6_address_mode`"));
    }
    if *version != 4 && *version != 6 {
        return Err(Refusal::bad("'ip_version' must be either 4 or 6"));
    }
    let unparsable = |text: &str| Refusal::new(500, format!("invalid IPNetwork {text}"));
    let (text, gateway) = (body.text("cidr").unwrap_or("None"), given(body, "gateway_ip"));
    let cidr: IpNet = text.parse().map_err(|_| unparsable(text))?;
    let router = gateway.as_deref().map(|text| text.parse::<IpAddr>().map_err(|_| unparsable(text))).transpose()?;
    if router.into_iter().chain([cidr.addr()]).any(|address| address.is_ipv4() != (*version == 4)) {
        let gateway = gateway.as_deref().unwrap_or("None");
        return Err(Refusal::bad(format!(
            "The provided ip_version [{version}] does not match the supplied cidr={text} or gateway={gateway}"
        )));
    }
    Ok(cidr)
}

impl Ovn {
    pub(super) fn subnet_at(&self, id: &str) -> Result<usize> {
        let found = self.subnets.iter().position(|subnet| Some(subnet.id) == parse_id(id));
        found.ok_or_else(|| Refusal::new(404, format!("Cannot find DHCP_Options with uuid={id}")))
    }

    pub(super) fn subnet_of(&self, network: Uuid) -> Option<&Subnet> {
        self.subnets.iter().find(|subnet| subnet.network == network)
    }

    /// Ports that exist already get no address until their next update.
    pub(super) fn add_subnet(&mut self, body: &Doc) -> Result<Uuid> {
        check_dhcp(body)?;
        let cidr = checked_cidr(body)?;
        let named = body.text("network_id").unwrap_or("None");
        let absent = |_| Refusal::bad(format!("Subnet can not be created, network {named} does not exist"));
        let network = self.networks[self.network_at(named).map_err(absent)?].id;
        if self.subnet_of(network).is_some() {
            return Err(Refusal::bad(format!("Unable to create more than one subnet for network {network}")));
        }
        let id = Uuid::new_v4();
        let mut subnet = Subnet { id, network, cidr, name: None, gateway: None, dns: None };
        subnet.revise(body);
        self.subnets.push(subnet);
        Ok(id)
    }

    pub(super) fn update_subnet(&mut self, id: &str, body: &Doc) -> Result<()> {
        check_keys(body, &[], &["name", "enable_dhcp", "dns_nameservers", "allocation_pools", "gateway_ip"])?;
        check_dhcp(body)?;
        let index = self.subnet_at(id)?;
        self.subnets[index].revise(body);
        Ok(())
    }
}
