//! Reads a change back over a new connection, since the old one survives an ACL that shuts everyone else out.

use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Impact, Result};
use glebe_inventory::Diagnostic;
use tokio::time::{Instant, sleep, timeout_at};

use super::Options;
use super::losses::{check_no_reset, check_nothing_lost};
use super::peerings::{awaited_peers, find, have_spoken, longest_silence};
use crate::fabric::Switch;
use crate::frr::FrrConfig;
use crate::intent::AAA_TABLES;
use crate::observed::{Observed, Peer, RunState};
use crate::plan::{Action, Goal, Step, is_sonics_own};
use crate::remote::{self, Keeper};

/// caclmgrd follows the ACL tables half a second late, and says nothing when it has.
const ACL_DELAY: Duration = Duration::from_secs(2);
/// Nor does hostcfgd, when it has rewritten PAM's rules.
const AAA_DELAY: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(300);

/// One switch's change, to be read back.
pub(super) struct Verification<'a> {
    pub switch: &'a Switch<'a>,
    pub goal: &'a Goal,
    pub before: &'a Observed,
    pub performed: &'a [Step],
    pub is_calm: bool,
}

async fn look(keeper: &Keeper) -> Result<Observed> {
    let session =
        keeper.reconnect().await.map_err(|error| Error::failed("a new SSH connection fails").caused_by(error))?;
    remote::observe(&session).await
}

impl Verification<'_> {
    /// Waits until nothing is left to change and all that should work does.
    ///
    /// Returns the switch as it is then, and whether Config DB must be saved.
    pub async fn until_settled(&self, keeper: &Keeper, options: &Options) -> Result<(Observed, bool)> {
        let Self { switch, goal, before, performed, is_calm } = *self;
        if performed.iter().any(|step| step.touches("ACL_")) {
            sleep(ACL_DELAY).await;
        }
        let changes_logins = performed.iter().flat_map(Step::rows).any(|row| AAA_TABLES.contains(&row.table.as_str()));
        if changes_logins {
            sleep(AAA_DELAY).await;
        }
        let mut deadline = Instant::now() + options.verify_timeout;
        let mut obstacle = Error::failed("a new SSH connection gets no answer");
        // The connection that finds the rules in force may have been made just before they were.
        let mut needs_second_look =
            changes_logins || performed.iter().any(|step| matches!(step.action, Action::Acl(_)));
        let may_cut_links = performed.iter().any(|step| step.impact() >= Impact::Disruptive);
        let mut first_look: Option<Observed> = None;
        while let Some(Ok(seen)) = options.cancel.run_until_cancelled(timeout_at(deadline, look(keeper))).await {
            let is_ours = |seen: &Observed| {
                seen.last_run.as_ref().is_some_and(|run| run.token == keeper.token && run.state == RunState::Armed)
            };
            if seen.as_ref().is_ok_and(|seen| !is_ours(seen)) {
                return Err(
                    Error::failed("the switch lost contact with us, and gave up the change").caused_by(obstacle)
                );
            }
            if let Some(seen) = seen.as_ref().ok().filter(|_| is_calm) {
                check_no_reset(before, seen, &options.peers_that_may_drop)?;
            }
            let verdict = seen.and_then(|seen| {
                let is_unsaved = judge(switch, goal, &seen)?;
                if !may_cut_links {
                    check_nothing_lost(before, &seen, is_calm && !goal.moves_traffic(), &options.peers_that_may_drop)?;
                }
                let awaited = awaited_peers(before, &seen, &options.peers_that_may_drop)?;
                if may_cut_links && !awaited.is_empty() {
                    let first = first_look.get_or_insert_with(|| {
                        deadline = deadline.max(Instant::now() + longest_silence(&awaited));
                        seen.clone()
                    });
                    have_spoken(&awaited, first)?;
                }
                Ok((seen, is_unsaved))
            });
            match verdict {
                Ok(_) if needs_second_look => needs_second_look = false,
                Ok(settled) => return Ok(settled),
                Err(error) => {
                    obstacle = error;
                    sleep(BETWEEN_LOOKS).await;
                }
            }
        }
        if options.cancel.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "interrupted"));
        }
        let failure =
            Error::failed(format!("cannot verify the change within {}", format_duration(options.verify_timeout)));
        Err(match obstacle.hint() {
            Some(hint) => failure.with_hint(hint),
            None => failure,
        }
        .caused_by(obstacle))
    }
}

/// Whether a save is left to do. Anything more is an error.
fn judge(switch: &Switch<'_>, goal: &Goal, now: &Observed) -> Result<bool> {
    let plan = goal.plan(switch, now).map_err(|problems| {
        Error::failed(problems.iter().find(|problem| problem.is_error()).map_or("", Diagnostic::message))
    })?;
    match plan.steps.iter().filter(|step| !matches!(step.action, Action::Save)).flat_map(|step| &step.changes).next() {
        Some(change) => Err(Error::failed(format!("the switch does not show the change `{change}`"))),
        None => Ok(!plan.steps.is_empty()),
    }
}

/// Waits until a new connection finds all that `performed` touched as it was `before`. Returns what is not.
pub(super) async fn until_restored(
    keeper: &Keeper,
    before: &Observed,
    performed: &[Step],
    limit: Duration,
) -> Result<Option<String>> {
    let deadline = Instant::now() + limit;
    loop {
        let left = look(keeper).await.map(|now| difference(before, &now, performed));
        if matches!(left, Ok(None)) || Instant::now() >= deadline {
            return left;
        }
        sleep(BETWEEN_LOOKS).await;
    }
}

fn difference(before: &Observed, now: &Observed, performed: &[Step]) -> Option<String> {
    let mut rows = performed.iter().flat_map(Step::rows);
    if let Some(row) = rows.find(|row| before.db.row(&row.table, &row.key) != now.db.row(&row.table, &row.key)) {
        return Some(format!("{}|{}", row.table, row.key));
    }
    // A row does not say which FEC or negotiation the port had by default, so the rollback may have guessed wrongly.
    let is_retuned = |port: &str| {
        let mut own = performed.iter().flat_map(Step::rows).filter(|row| row.table == "PORT" && row.key == port);
        own.any(|row| row.fields().any(|(field, old, _)| old.is_none() && ["fec", "autoneg"].contains(&field)))
    };
    let mut retuned = before.peers().iter().filter(|peer| peer.is_up() && is_retuned(&peer.neighbor));
    if let Some(peer) = retuned.find(|peer| !find(peer, now).is_some_and(Peer::is_up)) {
        return Some(format!(
            "the peering on {}, whose `fec` or `autoneg` may have had another default",
            peer.neighbor
        ));
    }
    // SONiC may have added lines of its own meanwhile, but not those that we typed.
    let changed: Vec<_> = performed.iter().flat_map(|step| &step.changes).map(|change| &change.subject).collect();
    let is_ours = |path: &[&str]| !is_sonics_own(path) || (path.len() == 1 && changed.contains(&&path.join(" > ")));
    let routing = |observed: &Observed| -> FrrConfig {
        observed.routing.as_ref().map(|routing| routing.config.filter(&is_ours)).unwrap_or_default()
    };
    let (old, new) = (routing(before), routing(now));
    let line = old.missing_from(&new).into_iter().chain(new.missing_from(&old)).next();
    line.map(|path| format!("FRR, at `{}`", path.join(" > ")))
        .or_else(|| (before.acl_file != now.acl_file).then(|| "iptables.json".to_owned()))
}
