//! The logical ports of NICs on the SDN.
//!
//! The engine makes a port at a NIC's first start, adopts one that carries the NIC's id, and deletes it with the NIC.
//! It also makes the address dynamic at every start, migration and hot plug, and nothing shows whether an address is
//! static. So a port's name records its fixed address, and whoever makes the engine reset it can put it back.

mod address;
mod check;
mod room;
mod write;

use std::net::IpAddr;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use glebe_core::batch::Batch;
use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::{Mark, Nic, Port};
use parking_lot::Mutex;

use crate::Ovirt;
use crate::convert::required;
use crate::ovn::operations::{self as ovn, ListPortsQuery};
use crate::ovn::types as wire;

/// What the engine puts into the `device_owner` of its ports.
const OWNER: &str = "oVirt";

/// A provider that cannot be reached is left alone this long, or each of a thousand VMs would wait for it.
const OUTAGE_MEMORY: Duration = Duration::from_secs(30);

/// What one session keeps for all its work on ports.
#[derive(Default)]
pub(crate) struct Shared {
    /// When the provider was last found unreachable, and why.
    outage: Mutex<Option<(Instant, String)>>,
    /// Held while addresses are moved, so that two tasks do not undo each other's moves.
    moving: tokio::sync::Mutex<()>,
    wanted: room::Wanted,
    starting: room::Starting,
    reads: Batch<Option<wire::Port>>,
}

/// The address that Glebe keeps a port at, in front of the port's name. The spelling is a stored format.
#[derive(Debug, PartialEq)]
struct Fixed(IpAddr);

impl Mark for Fixed {
    fn encode(&self) -> String {
        format!("fixed {}", self.0)
    }

    fn decode(words: &[&str]) -> Option<Self> {
        let ["fixed", address] = words else { return None };
        address.parse().ok().map(Self)
    }
}

impl wire::Port {
    /// Its address as it was written.
    fn spelling(&self) -> Option<&String> {
        self.fixed_ips.first()?.ip_address.as_ref()
    }

    fn address(&self) -> Option<IpAddr> {
        self.spelling()?.trim_end().parse().ok()
    }

    fn network(&self) -> Result<&str> {
        required(self.network_id.as_deref(), "a port's `network_id`")
    }

    fn belongs_to(&self, nic_id: &str) -> bool {
        self.device_id.as_deref() == Some(nic_id) && self.device_owner.as_deref() == Some(OWNER)
    }

    /// Whether it is the provider's own link to a physical network, which comes and goes with its SDN network.
    pub(crate) fn is_uplink(&self) -> bool {
        self.device_id.is_none() && self.mac_address.as_deref() == Some("unknown")
    }

    fn fixed_address(&self) -> Option<IpAddr> {
        Fixed::split(self.name.as_deref()?).0.map(|Fixed(address)| address)
    }

    fn key(&self) -> Result<&str> {
        required(self.id.as_deref(), "a port's `id`")
    }

    fn observed(&self) -> Result<Port> {
        let mut groups = self.security_groups.clone().unwrap_or_default();
        groups.sort();
        Ok(Port {
            id: self.key()?.to_owned(),
            filtered: required(self.port_security_enabled, "a port's `port_security_enabled`")?,
            groups,
            address: self.address(),
            subnet_id: self.fixed_ips.first().and_then(|ip| ip.subnet_id.clone()),
            fixed_address: self.fixed_address(),
        })
    }
}

impl Ovirt {
    /// Gives each NIC on the SDN its port, or returns why that cannot be done. A VM that declares no port must stay
    /// manageable by an account, or from a place, that has no way to the provider.
    pub(crate) async fn observe_ports(&self, run: &Run, nics: &mut [Nic]) -> Result<Option<String>> {
        let outage = || self.ports.outage.lock();
        let explain = |error: &Error| format!("{}. {}", error.chain(), error.hint().unwrap_or_default());
        let mut on_sdn: Vec<_> = nics.iter_mut().filter(|nic| nic.on_sdn).collect();
        let recent = outage().clone().filter(|(since, _)| since.elapsed() < OUTAGE_MEMORY && !on_sdn.is_empty());
        if let Some((_, reason)) = recent {
            return Ok(Some(reason));
        }
        let reads: Vec<_> = on_sdn.iter().map(|nic| self.port_among_many(run, &nic.id)).collect();
        let ports = match try_join_all(reads).await {
            Ok(ports) => ports,
            Err(error) if error.kind() == ErrorKind::Refused => return Ok(Some(explain(&error))),
            Err(error) if error.kind() == ErrorKind::Unreachable => {
                return Ok(Some(outage().insert((Instant::now(), explain(&error))).1.clone()));
            }
            Err(error) => return Err(error),
        };
        for (nic, port) in on_sdn.iter_mut().zip(ports) {
            nic.port = port.as_ref().map(wire::Port::observed).transpose()?;
        }
        Ok(None)
    }

    /// The same as [`Self::port_of`], from a listing that is shared with whoever asks at the same time. The provider
    /// goes through all its ports either way.
    async fn port_among_many(&self, run: &Run, nic_id: &str) -> Result<Option<wire::Port>> {
        let together = |nic_ids: Vec<String>| async move {
            let ports = self.client.read(run, ovn::list_ports(ListPortsQuery::default())).await?.ports;
            let with_port = |id: String| {
                let port = ports.iter().find(|port| port.belongs_to(&id)).cloned();
                (id, port)
            };
            Ok(nic_ids.into_iter().map(with_port).collect())
        };
        self.ports.reads.get(run, nic_id, self.port_of(run, nic_id), together).await
    }

    /// The port that the engine would take for this NIC.
    async fn port_of(&self, run: &Run, nic_id: &str) -> Result<Option<wire::Port>> {
        let query = ListPortsQuery { device_id: Some(nic_id.into()), network_id: None };
        let mut ports = self.client.read(run, ovn::list_ports(query)).await?.ports.into_iter();
        Ok(ports.find(|port| port.belongs_to(nic_id)))
    }

    async fn ports_on(&self, run: &Run, network_id: &str) -> Result<Vec<wire::Port>> {
        let query = ListPortsQuery { device_id: None, network_id: Some(network_id.into()) };
        Ok(self.client.read(run, ovn::list_ports(query)).await?.ports)
    }

    async fn subnet_on(&self, run: &Run, network_id: &str) -> Result<Option<wire::Subnet>> {
        let mut subnets = self.client.read(run, ovn::list_subnets()).await?.subnets.into_iter();
        Ok(subnets.find(|subnet| subnet.network_id.as_deref() == Some(network_id)))
    }

    /// The id of the OVN network behind a profile. The engine does not show it, so the avatar's name has to lead there.
    async fn network_behind(&self, run: &Run, profile_id: &str) -> Result<String> {
        let profiles = self.profile_list(run).await?;
        let profile = required(profiles.iter().find(|profile| profile.named.id == profile_id), "the NIC's profile")?;
        required(self.ovn_network_of(run, &profile.network.name).await?.id, "a network's `id`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl wire::Port {
        pub(in crate::ports) fn sample(name: &str, address: &str) -> Self {
            let fixed_ips = vec![wire::FixedIp { ip_address: Some(address.into()), subnet_id: None }];
            Self { name: Some(name.into()), fixed_ips, ..Self::default() }
        }
    }

    #[test]
    fn the_stored_spellings_stay_as_they_are() {
        let cases = [
            ("[glebe:fixed 192.0.2.7] nic1", Some(Fixed([192, 0, 2, 7].into())), "nic1"),
            ("[glebe:fixed 2001:db8::7] nic1", Some(Fixed("2001:db8::7".parse().unwrap())), "nic1"),
            ("[glebe:fixed soon] nic1", None, "[glebe:fixed soon] nic1"),
        ];
        for (name, mark, text) in cases {
            assert_eq!(Fixed::join(mark.as_ref(), text), name);
            assert_eq!(Fixed::split(name), (mark, text));
        }
    }
}
