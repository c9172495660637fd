//! Makes, changes and removes ports.

use glebe_core::{Result, Run};
use glebe_vm::{Mark, Nic, PortSpec, Vm};

use super::address::{Goal, MENDING_LIMIT};
use super::check::DEFAULT_GROUP;
use super::{Fixed, OWNER};
use crate::Ovirt;
use crate::convert::required;
use crate::ovn::{operations as ovn, types as wire};

impl Ovirt {
    pub(crate) async fn set_port(
        &self,
        run: &Run,
        vm: &Vm,
        nic: &str,
        profile_id: &str,
        edit: &PortSpec,
    ) -> Result<()> {
        let nic = required(vm.nic(nic), "the NIC")?;
        // A refused creation leaves a port without a MAC address, which the engine would adopt, unfiltered.
        if let Some(port) = self.port_of(run, &nic.id).await? {
            if port.mac_address.is_some() {
                return self.edit_port(run, nic, &port, edit).await;
            }
            self.remove_port(run, &port).await?;
        }
        let network_id = self.network_behind(run, profile_id).await?;
        let made = async { self.edit_port(run, nic, &self.create_port(run, nic, network_id, edit).await?, edit).await };
        let Err(error) = made.await else { return Ok(()) };
        let run = &run.shielded(MENDING_LIMIT);
        if let Ok(Some(stray)) = self.port_of(run, &nic.id).await {
            // If this fails too, the next plan finds the port and mends it.
            let _ = self.remove_port(run, &stray).await;
        }
        Err(error)
    }

    async fn create_port(&self, run: &Run, nic: &Nic, network_id: String, edit: &PortSpec) -> Result<wire::Port> {
        let port = wire::Port {
            // Marked from the start, so that nobody takes the address on which it lands for its own. Asking for its
            // address here could be refused, which leaves half a port.
            name: name(nic, edit).or_else(|| Some(nic.name.clone())),
            network_id: Some(network_id),
            mac_address: nic.mac.clone(),
            device_id: Some(nic.id.clone()),
            device_owner: Some(OWNER.into()),
            admin_state_up: Some(true),
            // One that is made filtered is put under the default group's rules too, whatever groups it lists.
            port_security_enabled: edit.filtered.map(|_| false),
            ..wire::Port::default()
        };
        let exists = || async { Ok(self.port_of(run, &nic.id).await?.is_some_and(|port| port.mac_address.is_some())) };
        self.client.write_unless(run, ovn::add_port(&wire::OnePort { port: Some(port) }), exists).await?;
        required(self.port_of(run, &nic.id).await?, "the new port")
    }

    async fn edit_port(&self, run: &Run, nic: &Nic, port: &wire::Port, edit: &PortSpec) -> Result<()> {
        let patch = wire::Port { name: name(nic, edit), ..security(edit) };
        let fixed = if patch.name.is_some() { patch.fixed_address() } else { port.fixed_address() };
        let goal = Goal { patch, address: fixed.or(port.address()), was_there: false };
        let written = self.write_port(run, port, &goal).await;
        if let Some(address) = fixed {
            self.ports.wanted.forget(port.network()?, address);
        }
        written
    }

    /// The engine gives the port a NIC's new MAC address but leaves it pinned to the old one, which cuts the guest off.
    pub(crate) async fn follow_mac(&self, run: &Run, nic_id: &str, mac: &str) -> Result<()> {
        let Some(port) = self.port_of(run, nic_id).await? else { return Ok(()) };
        let patch = wire::Port {
            mac_address: Some(mac.into()),
            port_security_enabled: port.port_security_enabled,
            security_groups: port.security_groups.clone(),
            ..wire::Port::default()
        };
        let address = port.fixed_address().or(port.address());
        self.write_port(run, &port, &Goal { patch, address, was_there: false }).await
    }

    /// The engine deletes the port of a NIC that it removes or moves to another network, and only logs a failure to.
    pub(crate) async fn clear_port(&self, run: &Run, nic: &Nic) -> Result<()> {
        if nic.port.is_some()
            && let Some(left) = self.port_of(run, &nic.id).await?
        {
            self.remove_port(run, &left).await?;
        }
        Ok(())
    }

    async fn remove_port(&self, run: &Run, port: &wire::Port) -> Result<()> {
        let network_id = port.network()?;
        let is_gone = || async { Ok(self.ports_on(run, network_id).await?.iter().all(|other| other.id != port.id)) };
        self.client.write_unless(run, ovn::remove_port(port.key()?), is_gone).await.map(drop)
    }
}

/// The port's name, if `edit` says whether to keep an address.
fn name(nic: &Nic, edit: &PortSpec) -> Option<String> {
    let mark = edit.address.as_ref()?.as_ref().map(|fixed| Fixed(fixed.ip));
    Some(Fixed::join(mark.as_ref(), &nic.name))
}

/// The groups go with the switch, since switching on without them means the default group.
fn security(edit: &PortSpec) -> wire::Port {
    let groups =
        |filtered| if filtered { edit.groups.clone().unwrap_or(vec![DEFAULT_GROUP.into()]) } else { Vec::new() };
    wire::Port {
        port_security_enabled: edit.filtered,
        security_groups: edit.filtered.map(groups),
        ..wire::Port::default()
    }
}
