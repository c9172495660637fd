//! Which VLANs a plan puts a VM's NICs on.

use glebe_core::{Result, Run};
use glebe_tfplugin::Context;
use glebe_vm::{Argument, Catalog, Reference, Vm, VmSpec};

use super::model::VmModel;
use crate::missing_vlans::{self, Need, cabled_catalog};
use crate::provider::{Glebe, reading};
use crate::report::Located;

/// Each NIC that comes onto a profile or into a cluster, with that profile.
fn arrivals(spec: &VmSpec, vm: Option<&Vm>) -> Vec<(String, Reference)> {
    let mut nics: Vec<_> = spec.nics.iter().filter_map(|nic| Some((nic.name.clone(), nic.profile.clone()?))).collect();
    let Some(vm) = vm else { return nics };
    if spec.cluster.as_ref().is_none_or(|cluster| cluster.matches(&vm.cluster)) {
        nics.retain(|(name, profile)| {
            !vm.nic(name).and_then(|have| have.profile.as_ref()).is_some_and(|have| profile.matches(have))
        });
        return nics;
    }
    let others = vm
        .nics
        .iter()
        .filter(|have| !nics.iter().any(|(name, _)| *name == have.name) && !spec.removed_nics.contains(&have.name));
    let others: Vec<_> = others
        .filter_map(|have| Some((have.name.clone(), Reference { id: Some(have.profile.clone()?.id), name: None })))
        .collect();
    [nics, others].concat()
}

async fn need(catalog: &dyn Catalog, run: &Run, cluster: &Reference, profile: &Reference) -> Result<Option<Need>> {
    let Some(cluster) = catalog.clusters(run).await?.into_iter().find(|it| cluster.matches(&it.named)) else {
        return Ok(None);
    };
    let offered = catalog.vnic_profiles(run, Some(&cluster.named.id)).await?;
    Ok(offered.iter().find(|it| profile.matches(&it.named)).and_then(|it| Some((it.vlan?, cluster.named))))
}

/// `vm` is missing if it is yet to be made.
pub(super) async fn warn_of_missing_vlans(cx: &Context<Glebe>, config: &VmModel, spec: &VmSpec, vm: Option<&Vm>) {
    let cluster = spec.cluster.clone().or_else(|| Some(Reference { id: Some(vm?.cluster.id.clone()), name: None }));
    let Some((catalog, cluster)) = cabled_catalog(cx).zip(cluster) else { return };
    for (nic, profile) in arrivals(spec, vm) {
        if let Some(need) = need(catalog, &reading(cx), &cluster, &profile).await.transpose() {
            let whose = format!("NIC `{nic}` of {}", config.title());
            missing_vlans::warn(cx, &whose, config.locate(&Argument::NicProfile.of(&nic)), need).await;
        }
    }
}
