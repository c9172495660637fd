//! Warns when a plan puts a NIC on a VLAN that some host of the VM's cluster does not receive.

use glebe_cabling::{Cabling, Gap};
use glebe_tfplugin::{Context, Diagnostic};
use glebe_vm::{Argument, Catalog, Reference, Vm, VmSpec};

use super::model::VmModel;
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

async fn gaps(
    cx: &Context<Glebe>,
    catalog: &dyn Catalog,
    cabling: &Cabling,
    cluster: &Reference,
    profile: &Reference,
) -> glebe_core::Result<Vec<Gap>> {
    let run = reading(cx);
    let Some(cluster) = catalog.clusters(&run).await?.into_iter().find(|it| cluster.matches(&it.named)) else {
        return Ok(Vec::new());
    };
    let offered = catalog.vnic_profiles(&run, Some(&cluster.named.id)).await?;
    let Some(vlan) = offered.iter().find(|it| profile.matches(&it.named)).and_then(|it| it.vlan) else {
        return Ok(Vec::new());
    };
    let hosts = catalog.hosts(&run).await?.into_iter().filter(|host| host.cluster_id == cluster.named.id);
    Ok(hosts.filter_map(|host| cabling.gap(&host.named.name, vlan)).collect())
}

/// `vm` is missing if it is yet to be made.
pub(super) async fn warn_of_gaps(cx: &Context<Glebe>, config: &VmModel, spec: &VmSpec, vm: Option<&Vm>) {
    let catalog = cx.provider().cabled_site().and_then(|(site, _)| site.catalog().ok());
    let cluster = spec.cluster.clone().or_else(|| Some(Reference { id: Some(vm?.cluster.id.clone()), name: None }));
    let (Some(catalog), Some(cluster)) = (catalog, cluster) else { return };
    for (nic, profile) in arrivals(spec, vm) {
        let Some(cabling) = cx.provider().cabling(cx) else { return };
        let (path, whose) =
            (config.locate(&Argument::NicProfile.of(&nic)), format!("NIC `{nic}` of {}", config.title()));
        let warn = |summary: String, detail: &str| {
            cx.warn(Diagnostic { path: path.clone(), ..Diagnostic::warning(summary, detail) })
        };
        match gaps(cx, catalog, cabling, &cluster, &profile).await {
            Ok(gaps) => gaps
                .iter()
                .for_each(|gap| warn(format!("{}, which {whose} would need there", gap.summary()), &gap.remedy())),
            Err(error) => {
                warn(format!("The VLAN of {whose} is not checked: {}", error.chain()), error.hint().unwrap_or_default())
            }
        }
    }
}
