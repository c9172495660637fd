//! Turns the state of switches into the variables that describe it.
//!
//! Invariant: the result validates as a whole, and planning it against that state changes nothing that runs. This is
//! proved and not assumed: each draft goes through the real reader, checks and planner, and what they refuse moves to
//! an escape hatch or is left unmanaged. The one exception is BGP that moves from Config DB to frr.conf, for which the
//! same is proved of the state after the move. Nothing here touches a switch or a file.

mod attempt;
mod draft;
mod frrcfgd;
mod hosts;
mod leftovers;
mod settle;
mod snapshot;
mod stock;
mod surplus;
mod takeover;
mod yaml;

use glebe_inventory::Diagnostic;
use rayon::prelude::*;

pub use self::hosts::{HostsFile, hosts_file};
use self::settle::Settled;
pub use self::snapshot::{Snapshot, observed_in_files};
use self::takeover::Move;
use crate::check;

/// One switch's file in `host_vars`.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The YAML. It holds the switch's communities and BGP passwords.
    pub text: String,
    /// What was left unmanaged or untyped, and why.
    pub warnings: Vec<Diagnostic>,
}

/// Imports switches that are to share an inventory. The results are in their order.
pub fn import(switches: &[Snapshot<'_>]) -> Vec<Result<Imported, Vec<Diagnostic>>> {
    let mut moves: Vec<_> = switches.iter().map(takeover::after_move).collect();
    loop {
        let states: Vec<_> = (switches.iter().zip(&moves))
            .map(|(switch, moved)| Snapshot { observed: moved.state().unwrap_or(switch.observed), ..*switch })
            .collect();
        let settled = settle_together(&states);
        // Only `bgp` empties the tables, so a switch that ends without it keeps them.
        let has_bgp = |settled: &Result<Settled<'_>, _>| settled.as_ref().is_ok_and(|it| it.intent().bgp.is_some());
        let failed: Vec<_> =
            (0..moves.len()).filter(|it| moves[*it].state().is_some() && !has_bgp(&settled[*it])).collect();
        if failed.is_empty() {
            let finish = |(settled, moved): (Result<Settled<'_>, _>, &Move)| Ok(settled?.finish(moved.warning()));
            return settled.into_iter().zip(&moves).map(finish).collect();
        }
        failed.into_iter().for_each(|place| moves[place] = Move::Impossible("`bgp` does not fit this switch".into()));
    }
}

fn settle_together<'a>(switches: &'a [Snapshot<'a>]) -> Vec<Result<Settled<'a>, Vec<Diagnostic>>> {
    let vlans = draft::FabricVlans::of(switches.iter().map(|switch| &switch.observed.db));
    let mut all: Vec<_> = switches.par_iter().map(|switch| Settled::new(switch, draft::of(switch, &vlans))).collect();
    // Each round takes something out of a draft, so this ends.
    loop {
        let (places, named): (Vec<_>, Vec<_>) = (all.iter().enumerate())
            .filter_map(|(place, settled)| Some((place, (switches[place].name, settled.as_ref().ok()?.intent()))))
            .unzip();
        let mut refusals = vec![Vec::new(); all.len()];
        for conflict in check::across(&named).into_iter().filter(|conflict| conflict.problem.is_error()) {
            // A conflict points at the later of its two switches.
            refusals[places[conflict.between[1]]].push(conflict.problem);
        }
        if refusals.iter().all(Vec::is_empty) {
            return all;
        }
        all = all.into_iter().zip(refusals).map(|(settled, refusals)| settled?.give_way(refusals)).collect();
    }
}
