//! Finds what is wrong with a port before it is written. The provider itself takes an address outside the subnet.

use std::net::IpAddr;

use glebe_core::text::quoted_list;
use glebe_core::{ErrorKind, Result, Run};
use glebe_vm::{FixedAddress, PortSpec, Vm};
use ipnet::IpNet;

use crate::Ovirt;
use crate::ovn::{operations as ovn, types as wire};

/// What ports list in place of the id of the provider's own group.
pub(super) const DEFAULT_GROUP: &str = "Default";

impl Ovirt {
    pub(crate) async fn objection_to_port(
        &self,
        run: &Run,
        vm: &Vm,
        profile_id: &str,
        edit: &PortSpec,
    ) -> Result<Option<String>> {
        let network_id = match self.network_behind(run, profile_id).await {
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::NotFound) => {
                return Ok(Some(format!("Its network is in doubt: {error}. {}", error.hint().unwrap_or_default())));
            }
            other => other?,
        };
        if let Some(wanted) = edit.groups.as_ref().filter(|groups| !groups.is_empty()) {
            let known = self.client.read(run, ovn::list_security_groups()).await?.security_groups;
            if let Some(objection) = objection_to_groups(wanted, &known) {
                return Ok(Some(objection));
            }
        }
        let Some(Some(wanted)) = &edit.address else { return Ok(None) };
        let Some(subnet) = self.subnet_on(run, &network_id).await? else {
            return Ok(Some("The network has no subnet. If this run makes one, give its id as `subnet_id`.".into()));
        };
        let mut others = self.ports_on(run, &network_id).await?;
        others.retain(|port| !vm.nics.iter().any(|nic| port.device_id.as_ref() == Some(&nic.id)));
        if let Some(objection) = objection_to_address(wanted, &subnet, &others) {
            return Ok(Some(objection));
        }
        let is_there = |port: &wire::Port| port.address() == Some(wanted.ip);
        if let Some(holder) = others.iter().find(|port| is_there(port))
            && let Some(keeper) = self.keeper(run, holder, false).await?
            // A VM that was just starting may have moved off the address meanwhile.
            && self.ports_on(run, &network_id).await?.iter().any(|port| port.id == holder.id && is_there(port))
        {
            return Ok(Some(taken(wanted.ip, &keeper)));
        }
        self.ports.wanted.note(&network_id, wanted.ip);
        Ok(None)
    }
}

fn objection_to_groups(wanted: &[String], known: &[wire::SecurityGroup]) -> Option<String> {
    let is_known = |id: &&String| *id == DEFAULT_GROUP || known.iter().any(|group| group.id.as_ref() == Some(id));
    let missing: Vec<_> = wanted.iter().filter(|id| !is_known(id)).collect();
    let advice = "For a group that exists, take the `id` of the data source `glebe_security_group`.";
    (!missing.is_empty()).then(|| format!("No security group has the id {}. {advice}", quoted_list(missing)))
}

fn objection_to_address(wanted: &FixedAddress, subnet: &wire::Subnet, others: &[wire::Port]) -> Option<String> {
    let (ip, cidr) = (wanted.ip, subnet.cidr.as_deref().unwrap_or_default());
    if wanted.subnet_id.is_some() && wanted.subnet_id != subnet.id {
        let id = subnet.id.as_deref().unwrap_or_default();
        return Some(format!("`subnet_id` is not the subnet of the NIC's network. That is {id} ({cidr})."));
    }
    if let Ok(range) = cidr.parse::<IpNet>() {
        if !range.contains(&ip) {
            return Some(format!("{ip} is outside the subnet, {cidr}."));
        }
        let has_ends = range.max_prefix_len() - range.prefix_len() > 1;
        if has_ends && (ip == range.network() || (ip.is_ipv4() && ip == range.broadcast())) {
            return Some(format!("{ip} is no address for a host in {cidr}."));
        }
    }
    if subnet.gateway_ip.as_ref().is_some_and(|gateway| gateway.parse() == Ok(ip)) {
        return Some(format!("{ip} is already taken: it is the subnet's gateway."));
    }
    // A port that the engine has reset still has a claim to its own address.
    others.iter().find(|port| port.fixed_address() == Some(ip)).map(|owner| taken(ip, &owner.title()))
}

fn taken(address: IpAddr, keeper: &str) -> String {
    format!("{address} is already taken, by {keeper}. Choose another address, or free it first.")
}

impl wire::Port {
    pub(super) fn title(&self) -> String {
        let mac = self.mac_address.as_ref().map(|mac| format!(" with the MAC address {mac}")).unwrap_or_default();
        format!("the port {}{mac}", self.id.as_deref().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_must_be_a_free_one_of_the_subnet() {
        let subnet = wire::Subnet {
            id: Some("s".into()),
            cidr: Some("192.0.2.0/24".into()),
            gateway_ip: Some("192.0.2.254".into()),
            ..wire::Subnet::default()
        };
        let others = [wire::Port::sample("[glebe:fixed 192.0.2.50] nic1", "192.0.2.3")];
        let cases = [
            ("192.0.2.1", None, None),
            ("192.0.2.1", Some("s"), None),
            ("192.0.2.1", Some("other"), Some("not the subnet")),
            ("192.0.3.1", None, Some("outside")),
            ("2001:db8::1", None, Some("outside")),
            ("192.0.2.0", None, Some("no address for a host")),
            ("192.0.2.255", None, Some("no address for a host")),
            ("192.0.2.254", None, Some("gateway")),
            ("192.0.2.50", None, Some("already taken")),
            ("192.0.2.3", None, None),
        ];
        for (ip, subnet_id, expected) in cases {
            let wanted = FixedAddress { ip: ip.parse().unwrap(), subnet_id: subnet_id.map(Into::into) };
            let objection = objection_to_address(&wanted, &subnet, &others);
            assert_eq!(objection.is_some(), expected.is_some(), "{ip}: {objection:?}");
            assert!(objection.unwrap_or_default().contains(expected.unwrap_or_default()), "{ip}");
        }
    }
}
