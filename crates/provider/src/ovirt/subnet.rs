//! `glebe_sdn_subnet`.

use std::net::IpAddr;

use async_trait::async_trait;
use glebe_ovirt::resources::subnet::{Subnet, SubnetSpec};
use glebe_tfplugin::{Attr, Context, Result};
use glebe_vm::Site;
use ipnet::IpNet;

use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::values::{Reader, name_and_id, respell, shown};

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
    key name
    decided [gateway_ip, dns_server, vnic_profile_id]
    references [(network, network_id)]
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

#[async_trait]
impl Model for SubnetModel {
    const TYPE: &'static str = "glebe_sdn_subnet";
    const NOUN: &'static str = "SDN subnet";
    super::on_engine!(Subnet);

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

    fn observed(&self, have: &Subnet, _: &dyn Site) -> Self {
        let (network, ovn_id) = name_and_id(Some(&have.heading.place));
        let cidr = parse_cidr(&have.cidr).map_or_else(|_| have.cidr.clone(), |cidr| cidr.trunc().to_string());
        Self {
            name: have.heading.named.name.clone().into(),
            network,
            network_id: if is_its_network(&self.network_id, have) { self.network_id.clone() } else { ovn_id },
            cidr: respell(cidr.into(), &self.cidr, parse_cidr),
            gateway_ip: respell(shown(have.gateway), &self.gateway_ip, parse_address),
            dns_server: respell(shown(have.dns_server), &self.dns_server, parse_address),
            vnic_profile_id: have.profile_id.clone().into(),
            ..Self::default()
        }
    }

    async fn plan_over(mut self, _: &Context<Glebe>, prior: &Self, have: &Subnet) -> Result<Self> {
        if is_its_network(&self.network_id, have) && is_its_network(&prior.network_id, have) {
            self.network_id = prior.network_id.clone();
        }
        self.cidr = respell(self.cidr, &prior.cidr, parse_cidr);
        self.gateway_ip = respell(self.gateway_ip, &prior.gateway_ip, parse_address);
        self.dns_server = respell(self.dns_server, &prior.dns_server, parse_address);
        Ok(self)
    }
}

fn is_its_network(id: &Attr<String>, have: &Subnet) -> bool {
    id.known().is_some_and(|id| *id == have.heading.place.id || have.avatar_ids.contains(id))
}
