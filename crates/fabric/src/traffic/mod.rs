//! Asks the neighbours of a drained switch whether traffic has left it.
//!
//! Invariant: what could not be confirmed is said, and never taken for granted.

mod paths;

use std::collections::BTreeSet;
use std::time::Duration;

use glebe_inventory::Diagnostic;
use tokio::time::{Instant, sleep};

use self::paths::{Reliance, reliance};
use crate::configdb::{address_of, text};
use crate::observed::{Observed, Peer};
use crate::survey::{self, Trouble};
use crate::{Switch, remote};

const BETWEEN_LOOKS: Duration = Duration::from_millis(300);
/// A path that is withdrawn elsewhere may come back another way, so "no other path" must hold for this long.
const CONVERGENCE: Duration = Duration::from_secs(2);
const MOST_NAMED: usize = 3;

/// What the neighbours say.
#[derive(Debug, Default)]
pub struct Verdict {
    /// Those that no longer send traffic through the switch.
    pub confirmed: Vec<String>,
    /// An error for each that still does or cannot be asked, and a warning for what Glebe cannot see.
    pub problems: Vec<Diagnostic>,
}

/// Waits up to `limit` for the neighbours of the `drained` switch, which are looked for among `others`.
pub async fn has_left(drained: &Observed, others: &[Switch<'_>], limit: Duration) -> Verdict {
    let (mut verdict, mut neighbours) = (Verdict::default(), Vec::<&Switch<'_>>::new());
    let peers = || drained.peers().iter().filter(|peer| peer.is_up());
    for peer in peers() {
        match switch_of(peer, others) {
            Some(switch) if neighbours.iter().any(|known| std::ptr::eq(*known, switch)) => {}
            Some(switch) => neighbours.push(switch),
            None => verdict.problems.push(Diagnostic::warning(format!(
                "the peer {} in VRF {} is no switch of the inventory, so it was not asked whether it honours the drain",
                peer.neighbor, peer.vrf
            ))),
        }
    }
    if drained.db.table("VLAN_MEMBER").next().is_some() {
        verdict.problems.push(Diagnostic::warning("the servers in its VLANs do not hear BGP, and still send to it"));
    }
    let (router_ids, own) = (peers().filter_map(|peer| peer.local_router_id.clone()).collect(), own_prefixes(drained));
    let answers = survey::each(&neighbours, async |switch| ask(switch, &router_ids, &own, limit).await).await;
    for (switch, answer) in neighbours.iter().zip(answers) {
        let name = switch.host.name();
        let problem = match answer {
            Ok(Reliance { lingering, .. }) if !lingering.is_empty() => Diagnostic::error(format!(
                "{name} still uses it for {}, though it has another path",
                some_of(&lingering)
            ))
            .with_hint("A weight or a route map there may outrank the drain, or strip its community."),
            Ok(Reliance { stuck, .. }) if !stuck.is_empty() => {
                Diagnostic::error(format!("traffic cannot leave: {name} has no other path for {}", some_of(&stuck)))
            }
            Ok(_) => {
                verdict.confirmed.push(name.to_owned());
                continue;
            }
            Err(trouble) => {
                let reason = trouble.problems().first().map_or("", Diagnostic::message);
                Diagnostic::error(format!("cannot ask {name} whether traffic has left: {reason}"))
            }
        };
        verdict.problems.push(problem);
    }
    verdict
}

fn switch_of<'a>(peer: &Peer, switches: &'a [Switch<'a>]) -> Option<&'a Switch<'a>> {
    switches.iter().filter(|switch| !switch.intent.is_empty()).find(|switch| match &switch.intent.router_id {
        Some(id) => peer.router_id == Some(id.to_string()),
        None => switch.intent.hostname.as_ref().is_some_and(|name| peer.hostname == Some(name.to_string())),
    })
}

/// The loopbacks through which the switch itself is reached. A VTEP's is not one: servers' traffic goes there.
fn own_prefixes(observed: &Observed) -> BTreeSet<String> {
    let vteps: Vec<_> = observed.db.table("VXLAN_TUNNEL").filter_map(|(_, row)| text(row, "src_ip")).collect();
    let loopbacks = observed.db.table("LOOPBACK_INTERFACE").filter_map(|(key, _)| address_of(key));
    loopbacks.filter(|it| !vteps.contains(&it.addr().to_string().as_str())).map(|it| it.trunc().to_string()).collect()
}

async fn ask(
    switch: &Switch<'_>,
    router_ids: &BTreeSet<String>,
    own: &BTreeSet<String>,
    limit: Duration,
) -> Result<Reliance, Trouble> {
    let (session, began) = (survey::connect(switch.host).await?, Instant::now());
    loop {
        let output = remote::bgp_paths(&session).await.map_err(|error| Trouble::of(&error))?;
        let found = reliance(&output, router_ids, own);
        let patience = match &found {
            Some(found) if !found.lingering.is_empty() => limit,
            Some(found) if found.stuck.is_empty() => Duration::ZERO,
            _ => CONVERGENCE.min(limit),
        };
        if began.elapsed() >= patience {
            return found.ok_or_else(|| {
                Trouble::Failed(vec![Diagnostic::error("its FRR does not show that peering and its paths")])
            });
        }
        sleep(BETWEEN_LOOKS).await;
    }
}

fn some_of(names: &[String]) -> String {
    let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
    if rest.is_empty() { named.join(", ") } else { format!("{} and {} more", named.join(", "), rest.len()) }
}
