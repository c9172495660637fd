//! Faults of single switches, and the choice of which ones strike a command.
//!
//! Carrying them out is the job of the monitor, the forwarder and the stand-ins.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// A way in which a command itself misbehaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quirk {
    /// The command does nothing and exits with 1.
    Fail,
    /// `config apply-patch` writes this many entries, then fails.
    PartialPatch(usize),
    /// `config apply-patch` writes everything, but fails because a daemon edits BUFFER_PG meanwhile.
    FalseFailure,
    /// `config interface breakout` changes nothing, and exits with 0 on images that do.
    SilentBreakout,
    /// `config interface breakout` deletes the old ports, and gives up before it adds the new ones.
    HalfBreakout,
    /// The `bgp` container has no frr-reload.py.
    NoFrrReload,
}

/// What a fault does to a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SwitchEffect {
    /// The command waits to be released before it starts.
    Hold,
    /// The command does its work, then waits to be released before it exits.
    HoldAfter,
    /// The command waits this long before it starts.
    Slow(Duration),
    /// The command misbehaves.
    Quirk(Quirk),
    /// The switch's loopback port closes every connection, until the faults are cleared.
    Outage,
}

/// An effect and the commands that it strikes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SwitchFault {
    /// The switch's name.
    pub switch: String,
    /// What happens.
    pub effect: SwitchEffect,
    /// Only command lines that contain this match. An outage without it begins at once.
    pub command: Option<String>,
    /// How many matching commands pass first.
    pub skip: usize,
    /// How many are struck after those; `None` is all.
    pub times: Option<usize>,
}

impl SwitchFault {
    /// Counts the command if it matches, and says whether it is struck.
    fn strikes(&mut self, switch: &str, line: &str, dry_run: bool) -> bool {
        let can_strike = match self.effect {
            SwitchEffect::Quirk(Quirk::PartialPatch(_) | Quirk::FalseFailure) => {
                line.starts_with("config apply-patch") && !dry_run
            }
            SwitchEffect::Quirk(Quirk::SilentBreakout | Quirk::HalfBreakout) => {
                line.starts_with("config interface breakout")
            }
            SwitchEffect::Quirk(Quirk::NoFrrReload) => line.starts_with("docker exec"),
            _ => true,
        };
        let named = self.command.as_ref().is_none_or(|part| line.contains(part));
        if self.switch != switch || !can_strike || !named || self.times == Some(0) {
            return false;
        }
        if self.skip > 0 {
            self.skip -= 1;
            return false;
        }
        self.times = self.times.map(|times| times - 1);
        true
    }
}

#[derive(Debug, Default)]
struct State {
    armed: Vec<SwitchFault>,
    /// The switches that are out.
    out: BTreeSet<String>,
    held: Vec<Held>,
    tickets_issued: u64,
}

#[derive(Debug)]
struct Held {
    ticket: u64,
    switch: String,
    line: String,
}

/// The faults in force on the switches. Clones share one set.
#[derive(Clone, Debug, Default)]
pub struct SwitchFaults(watch::Sender<State>);

impl SwitchFaults {
    pub(crate) fn add(&self, fault: SwitchFault) {
        self.0.send_modify(|state| match fault {
            SwitchFault { effect: SwitchEffect::Outage, command: None, skip: 0, switch, .. } => {
                state.out.insert(switch);
            }
            fault => state.armed.push(fault),
        });
    }

    /// Removes every fault, ends outages and releases held commands.
    pub(crate) fn clear(&self) {
        self.0.send_modify(|state| *state = State { tickets_issued: state.tickets_issued, ..State::default() });
    }

    /// The command lines that are held on `switch` now.
    pub(crate) fn held(&self, switch: &str) -> Vec<String> {
        self.0.borrow().held.iter().filter(|held| held.switch == switch).map(|held| held.line.clone()).collect()
    }

    /// Lets those go on.
    pub(crate) fn release(&self, switch: &str) {
        self.0.send_modify(|state| state.held.retain(|held| held.switch != switch));
    }

    /// What is to happen to one command. An outage begins here.
    pub(super) fn judge(&self, switch: &str, line: &str) -> Vec<SwitchEffect> {
        let dry_run = line.split(' ').any(|word| word == "-d" || word == "--dry-run");
        let mut effects = Vec::new();
        self.0.send_modify(|state| {
            let armed = state.armed.iter_mut();
            effects.extend(armed.filter_map(|fault| fault.strikes(switch, line, dry_run).then_some(fault.effect)));
            if effects.contains(&SwitchEffect::Outage) {
                state.out.insert(switch.to_owned());
            }
        });
        effects
    }

    /// Returns once the command has been released.
    pub(super) async fn hold(&self, switch: &str, line: &str) {
        let mut ticket = 0;
        self.0.send_modify(|state| {
            state.tickets_issued += 1;
            ticket = state.tickets_issued;
            state.held.push(Held { ticket, switch: switch.to_owned(), line: line.to_owned() });
        });
        self.until(|state| state.held.iter().all(|held| held.ticket != ticket)).await;
    }

    /// Returns as soon as `switch` is out.
    pub(super) async fn outage(&self, switch: &str) {
        self.until(|state| state.out.contains(switch)).await;
    }

    async fn until(&self, reached: impl FnMut(&State) -> bool) {
        // The wait cannot fail: `self` keeps the channel open.
        let _ = self.0.subscribe().wait_for(reached).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_counts_only_the_commands_that_it_could_strike() {
        let (faults, effect) = (SwitchFaults::default(), SwitchEffect::Quirk(Quirk::FalseFailure));
        faults.add(SwitchFault { switch: "Leaf01".into(), effect, command: None, skip: 1, times: Some(1) });
        let cases = [
            ("another switch", "Leaf02", "config apply-patch p", false),
            ("another command", "Leaf01", "config save -y", false),
            ("a dry run", "Leaf01", "config apply-patch -d p", false),
            ("skipped", "Leaf01", "config apply-patch p", false),
            ("struck", "Leaf01", "config apply-patch p", true),
            ("used up", "Leaf01", "config apply-patch p", false),
        ];
        for (case, switch, line, struck) in cases {
            assert_eq!(faults.judge(switch, line).contains(&effect), struck, "{case}");
        }
    }
}
