//! `glebe host`: lists hosts, and drains one. Its JSON is a public interface: fields are added, never changed.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};
use glebe_core::text::{parse_duration, quoted_list};
use glebe_core::{Error, Run};
use glebe_vm::{Departure, Drain, Failure, HostSummary, Site};

use super::terminal::{Board, confirm, explained, print, print_error, print_json, say, table};
use super::{count, reading, with_site};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the hosts, with their room and the number of VMs that run on each
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Move a host's running VMs to other hosts, live, and keep new VMs off it
    Drain(DrainArgs),
    /// Let a drained host take VMs again; none moves back by itself
    Undrain {
        /// The host
        name: String,
    },
}

#[derive(clap::Args)]
pub struct DrainArgs {
    /// The host
    name: String,
    /// How many VMs to move at once
    #[arg(long, value_name = "N", default_value = "2", visible_alias = "parallel")]
    batch: NonZeroUsize,
    /// How long to wait for each VM; one that takes longer stays where it is
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    timeout: Duration,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(command: Command, profile: Option<String>) -> Result<()> {
    with_site(profile, async |site, run| match command {
        Command::List { json: true } => print_json(&site.hosts(run).await?),
        Command::List { json: false } => print(&host_table(&site.hosts(run).await?)),
        Command::Drain(args) => drain(site, run, &args).await,
        Command::Undrain { name } => {
            site.set_drain(run, &name, Drain::Undone)
                .await
                .map_err(|it| explained(&format!("undrain host `{name}`"), &it))?;
            say(&format!("{name} takes VMs again."));
            Ok(())
        }
    })
    .await
}

fn host_table(hosts: &[HostSummary]) -> String {
    let or_dash = |value: Option<String>| value.unwrap_or("-".into());
    let gib = |size: glebe_core::Size| format!("{:.1}GiB", size.0 as f64 / f64::from(1 << 30));
    let row = |host: &HostSummary| {
        let counts = [
            host.cpus.map(|it| it.to_string()),
            host.memory.map(gib),
            host.free_memory.map(gib),
            host.vms.map(|it| it.to_string()),
        ];
        [&host.name, &host.status, &host.cluster].map(String::clone).into_iter().chain(counts.map(or_dash)).collect()
    };
    table(&["NAME", "STATUS", "CLUSTER", "CPUS", "MEMORY", "FREE", "VMS"], hosts.iter().map(row))
}

async fn drain(site: &dyn Site, run: &Run, args: &DrainArgs) -> Result<()> {
    let name = &args.name;
    let failed = |failure: Failure| explained(&format!("drain host `{name}`"), &failure);
    let departures = site.preview_drain(&run.with_limit(args.timeout), name).await.map_err(failed)?;
    let row = |it: &Departure| {
        vec![it.vm.name.clone(), it.target.as_ref().map_or(format!("stays. {}", it.obstacle), |to| to.name.clone())]
    };
    let moving: Vec<_> = departures.iter().filter(|it| it.target.is_some()).collect();
    if !departures.is_empty() {
        print(&table(&["VM", "GOES TO"], departures.iter().map(row)))?;
    }
    if !args.yes && !departures.is_empty() {
        confirm(&format!("Really drain `{name}`, and move {}?", count(moving.len(), "VM")))?;
    }

    let cancel = super::cancel_on_interrupt()?;
    site.set_drain(&reading(), name, Drain::Begun).await.map_err(failed)?;
    let board = Board::new(moving.len());
    let depart = async |departure: &Departure| {
        let (vm, line) = (&departure.vm, board.begin(&departure.vm.name));
        let outcome =
            site.evacuate(&Run::new(cancel.clone(), args.timeout).watched_by(line.clone()), name, departure).await;
        board.end(&line, || match &outcome {
            Ok(host) => say(&format!("{}: migrated to {host}", vm.name)),
            Err(failure) => print_error(&explained(&format!("migrate VM `{}` ({})", vm.name, vm.id), failure)),
        });
    };
    stream::iter(moving)
        .take_while(|_| async { !cancel.is_cancelled() })
        .for_each_concurrent(args.batch.get(), depart)
        .await;

    // Whatever the replies were, the host itself says what is left.
    let left = site.preview_drain(&reading(), name).await.map_err(failed)?;
    let still_there =
        Error::failed(format!("host `{name}` still runs {}", quoted_list(left.iter().map(|it| &it.vm.name))));
    ensure!(left.is_empty(), still_there.with_hint("Run this again once they can leave, or shut them down first."));
    site.set_drain(&Run::new(cancel, args.timeout), name, Drain::Complete).await.map_err(failed)?;
    say(&format!("{name} is drained. `glebe host undrain {name}` lets it take VMs again."));
    Ok(())
}
