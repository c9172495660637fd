//! Tells a fabric's plan which running VMs it would cut off, if the profile ties a site to this inventory.

use glebe_cabling::{Cabling, Connection, connections, is_same_inventory, removed_vlan};
use glebe_core::profile::Selection;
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

pub async fn mark(surveys: &mut [Survey<'_>], source: &Source, profile: Option<String>, log: &Log) {
    let cabling = Cabling::of(surveys.iter().map(|survey| survey.switch));
    if !surveys
        .iter()
        .flat_map(|survey| &survey.plan)
        .flat_map(|plan| plan.changes())
        .any(|change| removed_vlan(change).is_some())
    {
        return;
    }
    let selection = Selection { name: profile, ..Selection::default() };
    let found = match site::fabric_inventory(selection.clone()) {
        Ok(Some(tied)) if is_same_inventory(&tied, &source.inventory) => ask(selection).await,
        Ok(_) => return,
        Err(error) => return log.say(&format!("warning: cannot tell whether VMs use this fabric: {}", error.chain())),
    };
    if let Err(error) = &found {
        log.say(&format!("warning: cannot ask which VMs use the VLANs that go: {}", error.chain()));
    }
    for Survey { switch, plan, .. } in surveys {
        let changes = plan.iter_mut().flat_map(|plan| &mut plan.steps).flat_map(|step| &mut step.changes);
        changes.for_each(|change| cabling.mark_removal(switch.host.name(), change, found.as_deref().ok()));
    }
}
