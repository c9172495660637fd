//! How each switch is doing: its peerings, its tunnels, and how far it has drifted from the inventory.
//!
//! Everything here is pure. Reading the switches is the job of [`crate::survey`].

mod cabling;
mod links;
mod svg;

use std::collections::BTreeSet;
use std::net::IpAddr;

use glebe_inventory::Diagnostic;
use rayon::prelude::*;
use serde::Serialize;

use self::cabling::Directory;
pub use self::cabling::{Cable, CableState};
pub use self::links::Link;
use self::links::{Identity, identify};
pub(crate) use self::svg::escape;
pub use self::svg::svg;
use crate::configdb::text;
use crate::intent::Intent;
use crate::observed::{Observed, Peer, RunState};
use crate::plan::{is_drain_line, plan};
use crate::record::Author;
use crate::secrets::Secrets;
use crate::survey::Trouble;
use crate::{Fabric, Switch};

/// The state of some switches, and the links between them.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// In the inventory's order.
    pub switches: Vec<SwitchStatus>,
    /// The peerings whose two ends are both among them.
    pub links: Vec<Link>,
}

/// The state of one switch.
#[derive(Clone, Debug, Serialize)]
pub struct SwitchStatus {
    /// Its name in the inventory.
    pub name: String,
    /// Its tier.
    pub role: Role,
    /// The worst that can be said of it.
    pub health: Health,
    /// Its peerings, unless FRR could not be asked.
    pub bgp: Option<Bgp>,
    /// The address of its own VTEP.
    pub vtep: Option<String>,
    /// The VTEPs that it has heard of.
    pub remote_vteps: Vec<String>,
    /// How many changes a plan would make, if one can be made.
    pub drift: Option<usize>,
    /// An apply that is under way, or that ended badly.
    pub unfinished_apply: Option<UnfinishedApply>,
    /// Whether its BGP tells the peers to avoid it.
    pub drained: bool,
    /// Who ran `drain`, if that is why.
    pub drained_by: Option<Author>,
    /// Its ports that declare a `peer`.
    pub cables: Vec<Cable>,
    /// Why it could not be read or planned.
    pub problems: Vec<Diagnostic>,
}

/// The tier of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It runs BGP, and is neither a VTEP nor a top-of-rack switch.
    Spine,
    /// Any other.
    Leaf,
}

/// A word for a switch's state, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It matches the inventory, and every peering is up.
    Ok,
    /// The same, but it is drained.
    Drained,
    /// A plan would change it.
    Drifted,
    /// A peering is down, a cable leads elsewhere, or an apply is unfinished.
    Degraded,
    /// It could not be read or planned.
    Failed,
    /// No SSH connection could be made.
    Unreachable,
}

/// The peerings of one switch.
#[derive(Clone, Debug, Serialize)]
pub struct Bgp {
    /// How many are established.
    pub up: usize,
    /// How many there are.
    pub total: usize,
    /// Each of them.
    pub peers: Vec<Peering>,
}

/// One peering, and who is at its other end.
#[derive(Clone, Debug, Serialize)]
pub struct Peering {
    /// What FRR says.
    #[serde(flatten)]
    pub peer: Peer,
    /// The peer's name in the inventory, if it can be told.
    pub switch: Option<String>,
}

/// An apply that was neither committed nor undone.
#[derive(Clone, Debug, Serialize)]
pub struct UnfinishedApply {
    /// How far it got.
    pub state: RunState,
    /// Who ran it, and from where.
    pub holder: String,
    /// What went wrong.
    pub output: String,
}

impl std::fmt::Display for Health {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Ok => "ok",
            Self::Drained => "drained",
            Self::Drifted => "drifted",
            Self::Degraded => "degraded",
            Self::Failed => "failed",
            Self::Unreachable => "unreachable",
        })
    }
}

impl UnfinishedApply {
    /// One word for its state.
    pub fn word(&self) -> &'static str {
        match self.state {
            RunState::Stranded => "stranded",
            RunState::Abandoned => "abandoned",
            _ => "running",
        }
    }
}

impl Status {
    /// Judges the switches by what was read from each. An inventory that is not valid gives no plans, but the rest.
    pub fn of(fabric: &Fabric<'_>, readings: &[Result<Observed, Trouble>]) -> Self {
        let (both, is_valid): (Vec<_>, _) = (fabric.switches.iter().zip(readings).collect(), fabric.is_valid());
        let read = both.iter().map(|(switch, reading)| (*switch, reading.as_ref().ok()));
        let directory = Directory::of(read.chain(fabric.others.iter().map(|switch| (switch, None))));
        let mut all: Vec<_> =
            both.par_iter().map(|(switch, reading)| SwitchStatus::of(switch, reading, &directory, is_valid)).collect();
        let identities: Vec<_> =
            both.iter().map(|(it, reading)| Identity::of(&it.intent, reading.as_ref().ok())).collect();
        let links = identify(&mut all, &identities);
        Self { switches: all, links }
    }
}

impl SwitchStatus {
    fn of(switch: &Switch<'_>, reading: &Result<Observed, Trouble>, directory: &Directory<'_>, is_valid: bool) -> Self {
        let (intent, observed) = (&switch.intent, reading.as_ref().ok());
        let planned = match reading {
            Ok(observed) if is_valid => plan(intent, switch.platform.as_deref(), observed),
            Ok(_) => Err(vec![Diagnostic::error("it cannot be planned, because the inventory has errors")]),
            Err(trouble) => Err(trouble.problems().to_vec()),
        };
        let routing = observed.and_then(|observed| observed.routing.as_ref());
        let bgp = routing.map(|routing| Bgp {
            up: routing.peers.iter().filter(|peer| peer.is_up()).count(),
            total: routing.peers.len(),
            peers: routing.peers.iter().map(|peer| Peering { peer: peer.clone(), switch: None }).collect(),
        });
        let vtep = observed.and_then(|it| it.db.table("VXLAN_TUNNEL").find_map(|(_, row)| text(row, "src_ip")));
        let unfinished_apply = observed.and_then(|observed| unfinished(intent, observed));
        let drift = planned.as_ref().ok().map(|plan| plan.changes().count());
        let cables = observed.map(|it| directory.cables(switch, it.lldp.as_deref())).unwrap_or_default();
        let drained = routing.is_some_and(|routing| routing.config.paths().iter().any(|path| is_drain_line(path)));
        let health = match drift {
            None if matches!(reading, Err(Trouble::Unreachable(_))) => Health::Unreachable,
            None => Health::Failed,
            _ if unfinished_apply.is_some() || bgp.as_ref().is_some_and(|bgp| bgp.up < bgp.total) => Health::Degraded,
            _ if cables.iter().any(|cable| cable.state == CableState::Miscabled) => Health::Degraded,
            Some(0) if drained => Health::Drained,
            Some(0) => Health::Ok,
            Some(_) => Health::Drifted,
        };
        Self {
            name: switch.host.name().into(),
            role: role(intent, observed, vtep.is_some()),
            health,
            bgp,
            vtep: vtep.map(str::to_owned),
            remote_vteps: routing.map(|routing| by_address(&routing.remote_vteps())).unwrap_or_default(),
            drift,
            unfinished_apply,
            drained,
            drained_by: observed.and_then(|it| it.records.drain.clone()).filter(|_| drained),
            cables,
            problems: planned.err().unwrap_or_default(),
        }
    }
}

fn role(intent: &Intent, observed: Option<&Observed>, has_vtep: bool) -> Role {
    let declared = intent.device.as_ref().and_then(|device| device.role.as_ref()).map(|role| role.as_str());
    let kind = declared.or_else(|| observed?.db.get("DEVICE_METADATA", "localhost", "type"));
    let has_bgp = intent.bgp.is_some() || observed.is_some_and(|observed| !observed.peers().is_empty());
    let is_edge = has_vtep || intent.is_vtep() || kind.is_some_and(|kind| kind.ends_with("ToRRouter"));
    if has_bgp && !is_edge { Role::Spine } else { Role::Leaf }
}

fn unfinished(intent: &Intent, observed: &Observed) -> Option<UnfinishedApply> {
    let run =
        observed.last_run.as_ref().filter(|run| !matches!(run.state, RunState::Committed | RunState::RolledBack))?;
    let output = Secrets::of(intent, observed).mask(&run.output);
    Some(UnfinishedApply { state: run.state, holder: run.holder.clone(), output })
}

fn by_address(addresses: &BTreeSet<String>) -> Vec<String> {
    let mut sorted: Vec<_> = addresses.iter().cloned().collect();
    sorted.sort_by_key(|address| address.parse::<IpAddr>().ok());
    sorted
}
