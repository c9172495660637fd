//! `glebe_sdn_subnet`.

use std::net::IpAddr;

use glebe_ovirt::estate::subnet::{Subnet, SubnetSpec};
use glebe_tfplugin::{Attr, Result};
use ipnet::IpNet;

use super::resource::{Model, model};
use crate::report::reference_argument;
use crate::values::{Reader, inherit, leave_open, name_and_id, plan_reference, respell, shown};

model! {
    /// The addresses that an SDN network hands out by DHCP, on oVirt. A network has at most one subnet.
    pub struct SubnetModel {
        /// Its name.
        required name: String,
        /// Its network, by name. Fixed when it is made.
        optional_computed network: String,
        /// Its network, by the `id` or the `ovn_network_id` of a `glebe_sdn_network`.
        optional_computed network_id: String,
        /// Its addresses, such as `"10.0.0.0/24"`. Fixed when it is made.
        required cidr: String,
        /// The router that DHCP announces. It can be changed, but not taken away.
        optional_computed gateway_ip: String,
        /// The one name server that DHCP announces. It can be changed, but not taken away.
        optional_computed dns_server: String,
        /// The id of its network's vNIC profile. A `nic` that takes it from here is made after the subnet, and
        /// destroyed before it.
        computed vnic_profile_id: String,
    }
}

pub(super) fn without_host_bits(cidr: IpNet) -> std::result::Result<IpNet, String> {
    if cidr == cidr.trunc() {
        Ok(cidr)
    } else {
        Err(format!("`{cidr}` has host bits; you may mean \"{}\"", cidr.trunc()))
    }
}

fn parse_cidr(text: &str) -> std::result::Result<IpNet, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a network such as \"10.0.0.0/24\""))
}

fn parse_address(text: &str) -> std::result::Result<IpAddr, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not an IP address"))
}

impl Model for SubnetModel {
    const TYPE: &'static str = "glebe_sdn_subnet";
    type Object = Subnet;

    fn spec(&self, _: Option<&Self>) -> Result<SubnetSpec> {
        let mut reader = Reader::default();
        let cidr = reader.parse("cidr", &self.cidr, |text| parse_cidr(text).and_then(without_host_bits));
        let gateway = reader.parse("gateway_ip", &self.gateway_ip, |text| match (parse_address(text)?, cidr) {
            // An IPv6 router is often known by its link-local address.
            (IpAddr::V6(address), Some(IpNet::V6(_))) if address.is_unicast_link_local() => Ok(address.into()),
            (address, Some(cidr)) if !cidr.contains(&address) => Err(format!("{address} is not in {cidr}")),
            (address, _) => Ok(address),
        });
        let dns_server = reader.parse("dns_server", &self.dns_server, |text| match (parse_address(text)?, cidr) {
            (address, Some(cidr)) if address.is_ipv4() != cidr.addr().is_ipv4() => {
                Err(format!("{address} is of another IP version than {cidr}"))
            }
            (address, _) => Ok(address),
        });
        let labels = reader.labels(&self.name, &Attr::Null);
        let network = reader.required_reference("network", &self.network, &self.network_id);
        reader.finish().map(|_| SubnetSpec { labels, network, cidr, gateway, dns_server })
    }

    fn plan_new(mut self) -> Self {
        leave_open!(self, [network, network_id, gateway_ip, dns_server, vnic_profile_id]);
        self
    }

    fn plan_over(mut self, prior: &Self, have: &Subnet) -> Self {
        if is_its_network(&self.network_id, have) && is_its_network(&prior.network_id, have) {
            self.network_id = prior.network_id.clone();
        }
        (self.network, self.network_id) =
            plan_reference((self.network, self.network_id), (&prior.network, &prior.network_id));
        self.cidr = respell(self.cidr, &prior.cidr, parse_cidr);
        self.gateway_ip = respell(self.gateway_ip, &prior.gateway_ip, parse_address);
        self.dns_server = respell(self.dns_server, &prior.dns_server, parse_address);
        inherit!(self, prior, [gateway_ip, dns_server, vnic_profile_id]);
        self
    }

    fn observed(&self, have: &Subnet) -> Self {
        let (network, ovn_id) = name_and_id(Some(&have.heading.place));
        let cidr = parse_cidr(&have.cidr).map_or_else(|_| have.cidr.clone(), |cidr| cidr.trunc().to_string());
        Self {
            network,
            network_id: if is_its_network(&self.network_id, have) { self.network_id.clone() } else { ovn_id },
            cidr: respell(cidr.into(), &self.cidr, parse_cidr),
            gateway_ip: respell(shown(have.gateway), &self.gateway_ip, parse_address),
            dns_server: respell(shown(have.dns_server), &self.dns_server, parse_address),
            vnic_profile_id: have.profile_id.clone().into(),
            ..Self::default()
        }
    }

    fn locate(&self, argument: &str) -> String {
        match argument {
            "network" => reference_argument(argument, &self.network, &self.network_id),
            other => other.into(),
        }
    }
}

fn is_its_network(id: &Attr<String>, have: &Subnet) -> bool {
    id.known().is_some_and(|id| *id == have.heading.place.id || have.avatar_ids.contains(id))
}
