//! Tells a fabric's plan which running VMs it would cut off, if the profile ties a site to this inventory.

use glebe_cabling::{Connection, connections, is_same_inventory, mark_removals};
use glebe_core::profile::Selection;
use glebe_fabric::Fabric;
use glebe_fabric::survey::Survey;

use super::Source;
use super::log::Log;
use crate::site;

async fn ask(selection: Selection) -> glebe_core::Result<Vec<Connection>> {
    let run = crate::cli::reading();
    let site = site::connect(selection, &run).await?;
    let found = connections(site.as_ref(), &run).await;
    site.close().await;
    found
}

pub async fn mark(
    fabric: &Fabric<'_>,
    surveys: &mut [Survey<'_>],
    source: &Source,
    profile: Option<String>,
    log: &Log,
) {
    let selection = Selection { name: profile, ..Selection::default() };
    let asking = async || {
        let found = match site::fabric_inventory(selection.clone()) {
            Ok(Some(tied)) if source.paths().iter().any(|path| is_same_inventory(&tied, path)) => ask(selection).await,
            Ok(_) => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        found
            .map_err(|error| {
                log.say(&format!("warning: cannot ask which VMs use the VLANs that go: {}", error.chain()))
            })
            .ok()
    };
    mark_removals(fabric, surveys, asking).await;
}
