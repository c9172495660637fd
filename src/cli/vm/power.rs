//! Rolls a power order over VMs in batches. A batch begins only when the one before has fully succeeded.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use glebe_core::Run;
use glebe_core::text::{parse_duration, quoted_list};
use glebe_vm::{Failure, Outcome, PowerRequest, Site, Summary, VmMark};

use super::select::Selectors;
use super::show::summary_table;
use crate::cli::count;
use crate::cli::terminal::{Board, confirm, explained, print_error, say};

#[derive(clap::Args)]
pub struct Rollout {
    #[command(flatten)]
    selectors: Selectors,
    /// How many VMs to work on at once; the first failure halts the rest
    #[arg(long, value_name = "N", default_value = "1")]
    batch: NonZeroUsize,
    /// How long to wait for each VM
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    pub timeout: Duration,
    /// Do not ask before a disruptive order
    #[arg(long, short)]
    yes: bool,
}

/// How an order is spoken of.
struct Words {
    verb: &'static str,
    done: &'static str,
    is_disruptive: bool,
}

fn words(request: &PowerRequest) -> Words {
    let (verb, done, is_disruptive) = match request {
        PowerRequest::Start => ("start", "started", false),
        PowerRequest::Shutdown(_) => ("shut down", "shut down", true),
        PowerRequest::Stop => ("cut the power of", "powered off", true),
        PowerRequest::Reboot => ("reboot", "rebooted", true),
        PowerRequest::Migrate(_) => ("migrate", "migrated", false),
    };
    Words { verb, done, is_disruptive }
}

pub async fn roll_out(site: &dyn Site, run: &Run, request: &PowerRequest, rollout: &Rollout) -> Result<()> {
    let Rollout { selectors, batch, timeout, yes } = rollout;
    selectors.require_any()?;
    let mut vms = selectors.select(site, run).await?;
    selectors.check_unambiguous(&vms)?;
    if matches!(request, PowerRequest::Reboot | PowerRequest::Migrate(_)) && vms.iter().any(|vm| vm.status.has_guest())
    {
        // A stopped VM among those of a tag or a glob must not halt the rest.
        for vm in vms.extract_if(.., |vm| !vm.status.has_guest() && !vm.is_restarting) {
            say(&format!("{}: skipped, since it is stopped", vm.name));
        }
    }
    if vms.is_empty() {
        ensure!(selectors.wants_pending(), "no VM matches the selection");
        say("No selected VM waits for a reboot.");
        return Ok(());
    }
    let words = words(request);
    if words.is_disruptive && !yes {
        say(&summary_table(&vms));
        confirm(&format!("Really {} {}?", words.verb, count(vms.len(), "VM")))?;
    }

    let cancel = crate::cli::cancel_on_interrupt()?;
    let board = Board::new(vms.len());
    let order = async |vm: &Summary| {
        let line = board.begin(&vm.name);
        let run = Run::new(cancel.clone(), *timeout).watched_by(line.clone());
        let outcome = carry_out(site, &run, &vm.id, request, selectors.wants_pending()).await;
        board.end(&line, || match &outcome {
            Ok(true) => say(&format!("{}: {}", vm.name, words.done)),
            Ok(false) => say(&format!("{}: nothing to do", vm.name)),
            Err(failure) => print_error(&explained(&format!("{} VM `{}` ({})", words.verb, vm.name, vm.id), failure)),
        });
        outcome.is_ok()
    };
    let mut batches = vms.chunks(batch.get());
    while let Some(batch) = batches.next() {
        let failures = join_all(batch.iter().map(order)).await.into_iter().filter(|succeeded| !succeeded).count();
        if failures > 0 {
            let untouched: Vec<_> = batches.flatten().map(|vm| &vm.name).collect();
            let rest = if untouched.is_empty() {
                String::new()
            } else {
                format!("; left untouched: {}", quoted_list(untouched))
            };
            bail!("{} failed{rest}", count(failures, "VM"));
        }
    }
    Ok(())
}

/// A rollout can take hours, so a VM that was chosen for its staged changes must still have some when its turn comes.
async fn carry_out(
    site: &dyn Site,
    run: &Run,
    id: &str,
    request: &PowerRequest,
    only_if_pending: bool,
) -> Outcome<bool> {
    if only_if_pending {
        let now = site.get(run, id).await.map_err(Failure::during("reading it"))?;
        if let Some(vm) = now.filter(|vm| vm.pending_changes().is_empty()) {
            // A restart that was cut short has applied its changes, and lacks at most its start.
            let lacks_start = vm.mark == Some(VmMark::Restarting) && matches!(request, PowerRequest::Reboot);
            return if lacks_start { site.power(run, id, &PowerRequest::Start).await } else { Ok(false) };
        }
    }
    site.power(run, id, request).await
}
