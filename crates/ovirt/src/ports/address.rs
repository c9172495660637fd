//! Writes to a port without losing its address, and puts fixed addresses back after the engine has reset them.
//!
//! A write without an address makes the address dynamic, and one with the port's own address is refused, unless that is
//! spelt in another way. Whoever else has the address is the job of [`super::room`].

use std::net::IpAddr;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::Vm;

use crate::Ovirt;
use crate::ovn::{operations as ovn, types as wire};

/// For work that would leave a port at the wrong address if it were cut short.
pub(super) const MENDING_LIMIT: Duration = Duration::from_secs(60);

/// A change takes two writes, and others may undo or overtake a few.
const MOST_WRITES_IN_VAIN: u32 = 6;

/// What a port should become.
#[derive(Default)]
pub(super) struct Goal {
    /// Everything but the address.
    pub patch: wire::Port,
    pub address: Option<IpAddr>,
    /// The port had the address until the engine reset it just now, so whoever is there has only just arrived.
    pub was_there: bool,
}

impl Goal {
    fn is_met_by(&self, port: &wire::Port) -> bool {
        port.has(&self.patch) && self.address.is_none_or(|address| port.spelling() == Some(&address.to_string()))
    }

    /// The address to send with the next write to `port`.
    fn spelling_for(&self, port: &wire::Port, may_respell: bool) -> Option<String> {
        let address = self.address?;
        if port.spelling() != Some(&address.to_string()) {
            return Some(address.to_string());
        }
        // An address that Glebe does not keep is probably dynamic, and then survives a write that leaves it out.
        let is_kept = port.fixed_address().or(self.patch.fixed_address()).is_some();
        (is_kept && may_respell).then(|| respelt(address))
    }
}

/// The provider compares addresses as text, and OVN as numbers. So this spelling passes for a free address, and no
/// packet meets a change. The next write restores the usual one, by which the provider knows that it is taken.
fn respelt(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => format!("{address}\t"),
        IpAddr::V6(address) => address.segments().map(|segment| format!("{segment:04X}")).join(":"),
    }
}

impl Ovirt {
    /// Puts each NIC of `vm` that has a fixed address back at it, and reads that back. Ctrl-C waits for this.
    pub(crate) async fn restore_addresses(&self, run: &Run, vm: &Vm) -> Result<()> {
        let mut outcome = Ok(());
        for (nic, address) in vm.fixed_addresses() {
            let was_there = nic.port.as_ref().is_some_and(|port| port.address == Some(address));
            let restored = async {
                let port = self.port_of(&run.shielded(MENDING_LIMIT), &nic.id).await?.ok_or_else(gone)?;
                self.write_port(run, &port, &Goal { address: Some(address), was_there, ..Goal::default() }).await
            };
            // One NIC's failure is no reason to leave the next at a wrong address.
            outcome = outcome.and(restored.await.map_err(|error| {
                let what =
                    format!("cannot give NIC `{}` its fixed address {address} back: {}", nic.name, error.chain());
                Error::new(error.kind(), what).with_hint("Mend that, then apply again.")
            }));
        }
        outcome
    }

    /// Brings `port`, which was read just now, to `goal`.
    pub(super) async fn write_port(&self, run: &Run, port: &wire::Port, goal: &Goal) -> Result<()> {
        if goal.is_met_by(port) {
            return Ok(());
        }
        let _alone = self.ports.moving.lock().await;
        let (run, mut displaced) = (&run.shielded(MENDING_LIMIT), Vec::new());
        let reached = self.reach(run, port, goal, &mut displaced).await;
        let returned = self.send_home(run, &displaced).await;
        reached.and(returned)
    }

    /// Looks, writes and looks again, since the engine and other processes hand out addresses meanwhile.
    async fn reach(&self, run: &Run, port: &wire::Port, goal: &Goal, displaced: &mut Vec<wire::Port>) -> Result<()> {
        let (mut may_respell, mut writes_in_vain, mut refusal) = (true, 0, None);
        loop {
            let ports = self.ports_on(run, port.network()?).await?;
            let port = ports.iter().find(|other| other.id == port.id).ok_or_else(gone)?;
            if goal.is_met_by(port) {
                return Ok(());
            }
            if writes_in_vain == MOST_WRITES_IN_VAIN {
                let no_effect = || Error::failed("the SDN provider reported success, but the port has not changed");
                return Err(refusal.unwrap_or_else(no_effect));
            }
            writes_in_vain += 1;
            let missed = goal.address.filter(|&address| port.address() != Some(address));
            let written = match missed.and_then(|address| ports.iter().find(|other| other.address() == Some(address))) {
                Some(holder) => {
                    self.check_may_move(run, holder, goal.was_there).await?;
                    if displaced.iter().all(|earlier| earlier.id != holder.id) {
                        displaced.push(holder.clone());
                        writes_in_vain = 0;
                    }
                    self.move_away(run, holder, &ports).await
                }
                None => self.put(run, port, &goal.patch, goal.spelling_for(port, may_respell)).await,
            };
            refusal = match written {
                Ok(()) => None,
                // A provider with a stricter parser. There the address is dynamic until the next write.
                Err(error) if may_respell && says(&error, "Invalid IP address") => {
                    may_respell = false;
                    Some(error)
                }
                Err(error) if was_overtaken(&error) => Some(error),
                Err(error) => return Err(error),
            };
        }
    }

    /// Writes to `port`, unless it has changed since it was read: then the reason for the write may be gone.
    pub(super) async fn put(
        &self,
        run: &Run,
        port: &wire::Port,
        patch: &wire::Port,
        address: Option<String>,
    ) -> Result<()> {
        let fixed_ips = Vec::from_iter(address.map(|ip| wire::FixedIp { ip_address: Some(ip), subnet_id: None }));
        let body = wire::OnePort { port: Some(wire::Port { fixed_ips, ..patch.clone() }) };
        let has_changed = || async {
            let is_the_same =
                |now: &wire::Port| now.id == port.id && now.spelling() == port.spelling() && now.has(port);
            Ok(!self.ports_on(run, port.network()?).await?.iter().any(is_the_same))
        };
        self.client.write_unless(run, ovn::update_port(port.key()?, &body), has_changed).await.map(drop)
    }
}

/// Whether another port got the address between the look and the write, or the port went.
pub(super) fn was_overtaken(error: &Error) -> bool {
    says(error, "already in use") || error.kind() == ErrorKind::NotFound
}

/// The provider's refusals have no codes.
fn says(error: &Error, words: &str) -> bool {
    error.kind() == ErrorKind::Refused && error.to_string().contains(words)
}

fn gone() -> Error {
    Error::failed("the NIC's port is gone")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_glebe_keeps_is_sent_again_and_then_in_another_spelling() {
        let cases = [
            ("[glebe:fixed 192.0.2.7] n", "192.0.2.2", "192.0.2.7", Some("192.0.2.7")),
            ("[glebe:fixed 192.0.2.7] n", "192.0.2.7", "192.0.2.7", Some("192.0.2.7\t")),
            ("[glebe:fixed 192.0.2.7] n", "192.0.2.7\t", "192.0.2.7", Some("192.0.2.7")),
            ("[glebe:fixed fd00::7] n", "fd00::7", "fd00::7", Some("FD00:0000:0000:0000:0000:0000:0000:0007")),
            ("n", "192.0.2.7", "192.0.2.7", None),
        ];
        for (name, held, wanted, expected) in cases {
            let goal = Goal { address: wanted.parse().ok(), ..Goal::default() };
            let sent = goal.spelling_for(&wire::Port::sample(name, held), true);
            assert_eq!(sent.as_deref(), expected, "{name} at {held:?}");
            assert!(sent.is_none_or(|sent| wire::Port::sample(name, &sent).address() == goal.address), "{held:?}");
        }
    }
}
