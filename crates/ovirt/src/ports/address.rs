//! Writes to a port without losing its address, and puts fixed addresses back after the engine has reset them.
//!
//! A write without an address makes the address dynamic, and one with the port's own address is refused.

use std::net::IpAddr;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::Vm;
use ipnet::IpNet;

use crate::Ovirt;
use crate::convert::required;
use crate::ovn::{operations as ovn, types as wire};

/// For work that would leave a port at the wrong address if it were cut short.
pub(super) const MENDING_LIMIT: Duration = Duration::from_secs(60);

impl Ovirt {
    /// Puts each NIC of `vm` that has a fixed address back at it. Ctrl-C waits for this.
    pub(crate) async fn restore_addresses(&self, run: &Run, vm: &Vm) -> Result<()> {
        for (nic, address) in vm.fixed_addresses() {
            let restored = self.write_port(run, &nic.id, &wire::Port::default(), Some(address)).await;
            restored.map_err(|error| {
                let what =
                    format!("cannot give NIC `{}` its fixed address {address} back: {}", nic.name, error.chain());
                Error::new(error.kind(), what).with_hint("Mend that, then apply again.")
            })?;
        }
        Ok(())
    }

    /// Makes the changes in `patch`, and leaves the port at `address`.
    pub(crate) async fn write_port(
        &self,
        run: &Run,
        nic_id: &str,
        patch: &wire::Port,
        address: Option<IpAddr>,
    ) -> Result<()> {
        let run = &run.shielded(MENDING_LIMIT);
        let mut port = self.present_port(run, nic_id).await?;
        if !port.has(patch) {
            let moved = address.filter(|&address| port.address() != Some(address));
            if let Some(address) = moved {
                port = self.make_room(run, port, address).await?;
            }
            self.put(run, &port, patch, moved).await?;
            port = self.present_port(run, nic_id).await?;
        }
        let Some(address) = address.filter(|&address| port.address() != Some(address)) else { return Ok(()) };
        let port = self.make_room(run, port, address).await?;
        self.put(run, &port, &wire::Port::default(), Some(address)).await?;
        match self.present_port(run, nic_id).await?.address() {
            now if now == Some(address) => Ok(()),
            _ => Err(Error::failed(format!("the SDN provider reported success, but the port is not at {address}"))),
        }
    }

    async fn present_port(&self, run: &Run, nic_id: &str) -> Result<wire::Port> {
        self.port_of(run, nic_id).await?.ok_or_else(|| Error::failed("the NIC's port is gone"))
    }

    async fn put(&self, run: &Run, port: &wire::Port, patch: &wire::Port, address: Option<IpAddr>) -> Result<()> {
        let fixed_ips =
            Vec::from_iter(address.map(|ip| wire::FixedIp { ip_address: Some(ip.to_string()), subnet_id: None }));
        let body = wire::OnePort { port: Some(wire::Port { fixed_ips, ..patch.clone() }) };
        let is_done = || async {
            let now = self.present_port(run, required(port.device_id.as_deref(), "a port's `device_id`")?).await?;
            Ok(now.has(patch) && (address.is_none() || now.address() == address))
        };
        self.client.write_unless(run, ovn::update_port(port.key()?, &body), is_done).await.map(drop)
    }

    /// Ports that were reset land on the lowest free addresses, and so on each other's. One that is in the way is sent
    /// home, or aside if that is taken too. Returns `port` as it is then.
    async fn make_room(&self, run: &Run, port: wire::Port, address: IpAddr) -> Result<wire::Port> {
        let network_id = required(port.network_id.as_deref(), "a port's `network_id`")?;
        let cleared = wait(run, "another port to leave the address", || async {
            let ports = self.ports_on(run, network_id).await?;
            let Some(holder) = ports.iter().find(|other| other.id != port.id && other.address() == Some(address))
            else {
                return Ok(Poll::Ready(ports.iter().find(|other| other.id == port.id).cloned()));
            };
            let Some(home) = holder.fixed_address().filter(|&home| home != address) else {
                return Err(Error::refused(format!("{address} is taken, by {}", holder.title())));
            };
            let is_free = |ip: IpAddr| ports.iter().all(|other| other.address() != Some(ip));
            let target = if is_free(home) { home } else { self.spare_address(run, network_id, &ports).await? };
            match self.put(run, holder, &wire::Port::default(), Some(target)).await {
                // Its own VM's start may be moving it too.
                Err(error) if error.kind() != ErrorKind::Refused => Err(error),
                _ => Ok(Poll::Pending),
            }
        });
        required(cleared.await?, "the NIC's port")
    }

    /// The highest address that no port has or claims, since dynamic ones are given from the lowest.
    async fn spare_address(&self, run: &Run, network_id: &str, ports: &[wire::Port]) -> Result<IpAddr> {
        let subnet = required(self.subnet_on(run, network_id).await?, "the network's subnet")?;
        let range: IpNet = required(subnet.cidr.and_then(|cidr| cidr.parse().ok()), "a subnet's `cidr`")?;
        let gateway = subnet.gateway_ip.and_then(|gateway| gateway.parse().ok());
        let is_spare = |ip: &IpAddr| {
            gateway != Some(*ip)
                && ports.iter().all(|port| ![port.address(), port.fixed_address()].contains(&Some(*ip)))
        };
        range.hosts().rev().find(is_spare).ok_or_else(|| Error::refused(format!("the subnet {range} is full")))
    }
}

impl wire::Port {
    /// Whether it has what `patch` asks for.
    fn has(&self, patch: &Self) -> bool {
        fn agrees<T: PartialEq>(have: &Option<T>, want: &Option<T>) -> bool {
            want.is_none() || have == want
        }
        let groups = |port: &Self| {
            port.security_groups.as_ref().map(|ids| ids.iter().cloned().collect::<std::collections::BTreeSet<_>>())
        };
        agrees(&self.name, &patch.name)
            && agrees(&self.mac_address, &patch.mac_address)
            && agrees(&self.port_security_enabled, &patch.port_security_enabled)
            && agrees(&groups(self), &groups(patch))
    }
}
