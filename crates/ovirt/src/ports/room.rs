//! Keeps ports out of each other's way. OVN gives a new or reset port the lowest free address, whoever has a claim to it.
//!
//! Invariant: a guest that may have leased its dynamic address keeps it. Only a port of the engine's is ever moved.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{Mark, Nic, Vm, VmMark};
use ipnet::IpNet;
use parking_lot::{Mutex, MutexGuard};

use super::OWNER;
use super::address::{MENDING_LIMIT, was_overtaken};
use crate::Ovirt;
use crate::convert::required;
use crate::ovn::types as wire;

/// OVN hands out an address a moment after the port is written.
const ADDRESS_PATIENCE: Duration = Duration::from_secs(2);

/// By network, the addresses that this process was asked for. A VM that is still being copied has no port to say so.
#[derive(Default)]
pub(super) struct Wanted(Mutex<BTreeSet<(String, IpAddr)>>);

/// The ids of the VMs that this process has just started, and is moving off claimed addresses before their guests boot.
#[derive(Default)]
pub(super) struct Starting(Mutex<BTreeSet<String>>);

impl Starting {
    fn all(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock()
    }
}

impl Wanted {
    fn all(&self) -> MutexGuard<'_, BTreeSet<(String, IpAddr)>> {
        self.0.lock()
    }

    pub(super) fn note(&self, network_id: &str, address: IpAddr) {
        self.all().insert((network_id.into(), address));
    }

    /// From now on a port says so itself.
    pub(super) fn forget(&self, network_id: &str, address: IpAddr) {
        self.all().remove(&(network_id.into(), address));
    }

    /// These and the fixed addresses of `ports`.
    fn claims(&self, network_id: &str, ports: &[wire::Port]) -> BTreeSet<IpAddr> {
        let mut claims: BTreeSet<_> = ports.iter().filter_map(wire::Port::fixed_address).collect();
        claims.extend(self.all().iter().filter(|(network, _)| network == network_id).map(|&(_, address)| address));
        claims
    }
}

impl Ovirt {
    /// Who keeps the address at which `holder` is, in words. Nobody does if the port may be moved.
    pub(super) async fn keeper(&self, run: &Run, holder: &wire::Port, is_newcomer: bool) -> Result<Option<String>> {
        let is_engines = holder.device_owner.as_deref() == Some(OWNER);
        match holder.fixed_address() {
            Some(home) => return Ok((holder.address() == Some(home)).then(|| holder.title())),
            None if !is_engines => return Ok(Some(holder.title())),
            None if is_newcomer => return Ok(None),
            None => {}
        }
        let vms = self.engine(run).vms_with("nics", None).await?;
        let mut nics = vms.iter().flat_map(|vm| vm.nics.iter().flat_map(|all| &all.nic).map(move |nic| (vm, nic)));
        let Some((vm, nic)) = nics.find(|(_, nic)| nic.id == holder.device_id) else { return Ok(Some(holder.title())) };
        let mark = vm.comment.as_deref().and_then(|comment| VmMark::split(comment).0);
        let is_being_made = matches!(mark, Some(VmMark::Unfinished { .. }));
        let has_no_lease = nic.plugged == Some(false)
            || vm.id.as_ref().is_some_and(|id| self.ports.starting.all().contains(id))
            || matches!(vm.status.as_deref(), Some("down" | "image_locked" | "wait_for_launch"))
            // Only a first start holds a guest still before it has booted.
            || (is_being_made && vm.status.as_deref() == Some("paused"));
        let name = vm.name.as_deref().unwrap_or_default();
        Ok((!has_no_lease).then(|| format!("the guest of VM `{name}`, until that is shut down")))
    }

    pub(super) async fn check_may_move(&self, run: &Run, holder: &wire::Port, is_newcomer: bool) -> Result<()> {
        let Some(keeper) = self.keeper(run, holder, is_newcomer).await? else { return Ok(()) };
        let address = required(holder.address(), "a port's address")?;
        Err(Error::refused(format!("{address} is taken, by {keeper}")))
    }

    /// Sends `port` to its fixed address, or aside if it has none or that is taken too. `ports` are its network's.
    pub(super) async fn move_away(&self, run: &Run, port: &wire::Port, ports: &[wire::Port]) -> Result<()> {
        let target = match port.free_home(ports) {
            Some(home) => home,
            None => self.spare_address(run, port.network()?, ports).await?,
        };
        self.put(run, port, &wire::Port::default(), Some(target.to_string())).await
    }

    /// Gives the ports that were moved aside their fixed addresses, where those are free by now. Their own VMs' starts
    /// may be over.
    pub(super) async fn send_home(&self, run: &Run, displaced: &[wire::Port]) -> Result<()> {
        for earlier in displaced.iter().filter(|port| port.fixed_address().is_some()) {
            let ports = self.ports_on(run, earlier.network()?).await?;
            if let Some(port) = ports.iter().find(|port| port.id == earlier.id && port.free_home(&ports).is_some()) {
                self.move_away(run, port, &ports).await.or_else(unless_overtaken)?;
            }
        }
        Ok(())
    }

    /// Sends `request`, which starts the stopped `vm`, and keeps its ports off the fixed addresses of others.
    pub(crate) async fn start_clear_of_claims<T>(
        &self,
        run: &Run,
        vm: &Vm,
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.ports.starting.all().insert(vm.id.clone());
        let sent = request.await;
        if sent.is_ok() {
            self.leave_claimed_addresses(run, vm).await;
        }
        self.ports.starting.all().remove(&vm.id);
        sent
    }

    /// Moves the dynamic ports of a VM that is about to boot off the fixed addresses of others. A VM that declares no
    /// port must start without the SDN provider too, so a failure here is only a warning.
    async fn leave_claimed_addresses(&self, run: &Run, vm: &Vm) {
        let run = &run.shielded(MENDING_LIMIT);
        let is_dynamic = |nic: &&Nic| nic.port.as_ref().is_none_or(|port| port.fixed_address.is_none());
        for nic in
            vm.nics.iter().filter(|nic| nic.on_sdn && nic.plugged && vm.ports_unread.is_none()).filter(is_dynamic)
        {
            if let Err(error) = self.leave_claimed_address(run, &nic.id).await {
                let (vm, nic, reason) = (&vm.name, &nic.name, error.chain());
                run.warn(&format!("NIC `{nic}` of VM `{vm}` may be at another VM's fixed address: {reason}"));
            }
        }
    }

    async fn leave_claimed_address(&self, run: &Run, nic_id: &str) -> Result<()> {
        let Some(port) = self.port_of(run, nic_id).await? else { return Ok(()) };
        let (network_id, briefly) = (port.network()?, run.with_limit(ADDRESS_PATIENCE));
        let landing = wait(&briefly, "the port's address", || async {
            let ports = self.ports_on(run, network_id).await?;
            let claims = self.ports.wanted.claims(network_id, &ports);
            Ok(match ports.iter().find(|now| now.id == port.id).and_then(wire::Port::address) {
                None if !claims.is_empty() => Poll::Pending,
                address => Poll::Ready(address.filter(|address| claims.contains(address))),
            })
        });
        let claimed = match landing.await {
            Err(error) if error.kind() == ErrorKind::TimedOut => None,
            other => other?,
        };
        let Some(claimed) = claimed else { return Ok(()) };
        let _alone = self.ports.moving.lock().await;
        let ports = self.ports_on(run, network_id).await?;
        match ports.iter().find(|now| now.id == port.id && now.address() == Some(claimed)) {
            Some(port) => self.move_away(run, port, &ports).await.or_else(unless_overtaken),
            None => Ok(()),
        }
    }

    /// The highest address that no port has or claims, since dynamic ones are given from the lowest.
    async fn spare_address(&self, run: &Run, network_id: &str, ports: &[wire::Port]) -> Result<IpAddr> {
        let subnet = required(self.subnet_on(run, network_id).await?, "the network's subnet")?;
        let range: IpNet = required(subnet.cidr.and_then(|cidr| cidr.parse().ok()), "a subnet's `cidr`")?;
        let mut taken: BTreeSet<_> = ports.iter().filter_map(wire::Port::address).collect();
        taken.extend(subnet.gateway_ip.and_then(|gateway| gateway.parse::<IpAddr>().ok()));
        let claims = self.ports.wanted.claims(network_id, ports);
        let free = || range.hosts().rev().filter(|address| !taken.contains(address));
        // In a subnet that is all claimed, a ring of ports can turn only through an address whose owner is away.
        let spare = free().find(|address| !claims.contains(address)).or_else(|| free().next());
        spare.ok_or_else(|| Error::refused(format!("the subnet {range} is full")))
    }
}

fn unless_overtaken(error: Error) -> Result<()> {
    if was_overtaken(&error) { Ok(()) } else { Err(error) }
}

impl wire::Port {
    /// Its fixed address, if none of `ports` is there.
    fn free_home(&self, ports: &[Self]) -> Option<IpAddr> {
        self.fixed_address().filter(|&home| ports.iter().all(|port| port.address() != Some(home)))
    }
}
