//! `glebe vm`: ad hoc work on VMs.

mod console;
mod destination;
mod import;
mod inventory;
mod metrics;
mod power;
mod read;
mod revert;
mod select;
mod show;
mod state_file;

use anyhow::Result;
use glebe_vm::{PowerRequest, Reference, Site};
use glebe_zone::RemoteSite;

use self::power::Rollout;
pub(super) use self::select::Selectors;
use super::with_site;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List VMs, all of them unless some are selected
    List(Listing),
    /// Show VMs with their disks, NICs and staged changes
    Show(Listing),
    /// Chart what a VM has used of its CPUs, disks, network and memory; outside a zone, show what it uses now
    Metrics(metrics::Args),
    /// Start or resume VMs
    Start(Rollout),
    /// Ask guests to shut down; this never cuts the power
    Shutdown(Rollout),
    /// Cut the power of VMs
    Stop(Rollout),
    /// Restart guests gracefully, which applies their staged changes
    Reboot(Rollout),
    /// Move running VMs to other hosts, live
    Migrate {
        #[command(flatten)]
        rollout: Rollout,
        /// The host to move to [default: the platform's choice]
        #[arg(long, visible_alias = "to")]
        host: Option<String>,
    },
    /// Connect to a guest's serial console, which Ctrl-] leaves; on oVirt, write a file for remote-viewer
    Console(console::Args),
    /// Put a VM back to a snapshot; all that it has written since is lost
    Revert(revert::Args),
    /// Write Terraform configuration that imports VMs, all of them unless some are selected
    Import(import::Import),
    /// Write Terraform configuration that takes over from a state of the provider ovirt/ovirt or dmacvicar/libvirt
    MigrateState(import::MigrateState),
    /// Print an Ansible inventory of VMs, all of them unless some are selected
    Inventory(inventory::Args),
}

#[derive(clap::Args)]
pub struct Listing {
    #[command(flatten)]
    selectors: Selectors,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// `site` as the zone that it is.
pub(super) fn zone_of(site: &dyn Site) -> Option<&RemoteSite> {
    site.platform()?.downcast_ref()
}

pub async fn run(command: Command, profile: Option<String>) -> Result<()> {
    with_site(profile.clone(), async |site, run| {
        if matches!(command, Command::List(_) | Command::Show(_) | Command::Metrics(_)) {
            zone_of(site).filter(|zone| zone.has_no_project()).inspect(|zone| zone.include_all_vms());
        }
        let (request, rollout) = match command {
            Command::List(listing) => return show::list(site, run, &listing).await,
            Command::Show(listing) => return show::show(site, run, &listing).await,
            Command::Metrics(args) => return metrics::show(site, run, &args).await,
            Command::Console(args) => return console::open(site, run, &args).await,
            Command::Revert(args) => return revert::revert(site, run, &args).await,
            Command::Import(args) => return import::import(site, run, &args, profile.as_deref()).await,
            Command::MigrateState(args) => return import::migrate_state(site, &args, profile.as_deref()).await,
            Command::Inventory(args) => return inventory::print(site, run, &args).await,
            Command::Start(rollout) => (PowerRequest::Start, rollout),
            Command::Shutdown(rollout) => (PowerRequest::Shutdown(rollout.timeout), rollout),
            Command::Stop(rollout) => (PowerRequest::Stop, rollout),
            Command::Reboot(rollout) => (PowerRequest::Reboot, rollout),
            Command::Migrate { rollout, host } => (PowerRequest::Migrate(host.map(Reference::by_name)), rollout),
        };
        power::roll_out(site, run, &request, &rollout).await
    })
    .await
}
