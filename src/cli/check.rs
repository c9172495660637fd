//! `glebe check`: every VLAN that a VM is on, against the switch ports of every host that the VM could run on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use glebe_cabling::{Cabling, connections, findings};
use glebe_core::Error;
use glebe_core::profile::Selection;
use glebe_core::text::quoted_list;

use super::terminal::{print, print_json, say};
use super::{DIFFERENCES, count, with_site};

#[derive(clap::Args)]
pub struct Args {
    /// The switches' inventory [default: the profile's fabric_inventory]
    #[arg(short, long, value_name = "PATH")]
    inventory: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 2 if anything is found
    #[arg(long)]
    detailed_exitcode: bool,
}

pub async fn run(args: Args, profile: Option<String>) -> Result<ExitCode> {
    let tied = crate::site::fabric_inventory(Selection { name: profile.clone(), ..Selection::default() })?;
    let inventory = args.inventory.or(tied).ok_or_else(|| {
        Error::invalid("the profile has no `fabric_inventory`")
            .with_hint("Set that to the inventory of the site's switches, or name the inventory with -i.")
    })?;
    let cabling = Cabling::load(&inventory)?;
    let mut is_sound = true;
    with_site(profile, async |site, run| {
        let catalog = site.catalog().map_err(|_| {
            Error::invalid("a zone does not list its VLANs").with_hint("Run the check with the profile of each site.")
        })?;
        let (hosts, connections) = (catalog.hosts(run).await?, connections(site, run).await?);
        let found = findings(&cabling, &hosts, &connections)?;
        is_sound = found.is_empty();
        let in_use: Vec<_> =
            hosts.iter().filter(|host| connections.iter().any(|it| it.cluster.id == host.cluster_id)).collect();
        cabling.must_know_some(&in_use).with_context(|| format!("{} checks nothing", inventory.display()))?;
        let unknown: BTreeSet<_> =
            in_use.iter().map(|host| &host.named.name).filter(|name| !cabling.knows(name)).collect();
        if !unknown.is_empty() {
            say(&format!(
                "warning: not checked: {}, which no port of a switch with `vlans` has as its `host`",
                quoted_list(unknown)
            ));
        }
        if args.json {
            return print_json(&found);
        }
        for finding in &found {
            print(&format!(
                "{}, which {} would need there.\n{}\n",
                finding.missing_vlan.summary(),
                quoted_list(&finding.vms),
                finding.missing_vlan.remedy()
            ))?;
        }
        say(&format!("{} on VLANs, {}.", count(connections.len(), "NIC"), count(found.len(), "problem")));
        Ok(())
    })
    .await?;
    Ok(if is_sound || !args.detailed_exitcode { ExitCode::SUCCESS } else { ExitCode::from(DIFFERENCES) })
}
