//! Refuses a plan in which two VMs would have one disk, one MAC address or one fixed address.

use glebe_tfplugin::{Context, Result};
use glebe_vm::{Argument, DiskKey, Failure, Problem, Reference, Site, Vm};

use super::config::Desired;
use super::model::VmModel;
use crate::occupancy::{Occupant, Place};
use crate::provider::{Glebe, reading};
use crate::report::Located;

/// `vm` is missing if it is yet to be made.
pub(super) async fn check(cx: &Context<Glebe>, config: &VmModel, desired: &Desired, vm: Option<&Vm>) -> Result<()> {
    let (site, occupancy) = (cx.provider().site()?, &cx.provider().occupancy);
    let title =
        VmModel { name: config.name.clone(), id: vm.map(|vm| vm.id.clone()).into(), ..VmModel::default() }.title();
    let me = Occupant { id: vm.map(|vm| vm.id.clone()), title };
    let failed = |failure| config.report(if vm.is_some() { "update" } else { "create" }, &me.title, &failure);
    for have in vm.iter().flat_map(|vm| &vm.disks) {
        occupancy.hold_disk(&have.disk.id, &me)?;
    }

    let mut problems = Vec::new();
    for (id, is_new) in disks(desired, vm) {
        let Some(rival) = occupancy.claim(Place::Disk(id.into()), &me, is_new) else { continue };
        let shares_it = desired.spec.disks.iter().any(|it| it.key.text() == id && it.options.shareable == Some(true));
        if !shares_it
            && !is_shareable(cx, site, id).await.map_err(Failure::during("checking a disk")).map_err(failed)?
        {
            let message = format!("disk {id} would be attached to both it and {rival}");
            let hint = "Declare it in one of them only, and detach it from the other.";
            problems.push(Problem::new(Argument::Disk.of(id), message, hint));
        }
    }
    // An address that its NIC gives up counts too, since nothing makes the other VM wait for that.
    let had = vm.iter().flat_map(|vm| &vm.nics).filter_map(|nic| Some((&nic.name, nic.mac.as_ref()?, false)));
    let has = |mac| vm.is_some_and(|vm| vm.nics.iter().any(|nic| nic.mac.as_ref() == Some(mac)));
    let wanted =
        desired.spec.nics.iter().filter_map(|nic| Some((&nic.name, nic.mac.as_ref().filter(|mac| !has(*mac))?, true)));
    for (name, mac, is_new) in had.chain(wanted) {
        problems.extend(occupancy.claim(Place::Mac(mac.clone()), &me, is_new).map(|rival| {
            let message = format!("it and {rival} would both use the MAC address {mac}");
            let hint = "Give each NIC its own. To move an address, free it first, in an apply of its own.";
            Problem::new(Argument::NicMac.of(name), message, hint)
        }));
    }
    problems.extend(
        claim_addresses(cx, site, desired, vm, &me)
            .await
            .map_err(Failure::during("checking its addresses"))
            .map_err(failed)?,
    );
    if problems.is_empty() { Ok(()) } else { Err(failed(Failure::Rejected(problems))) }
}

/// The platform knows who has an address now, but not who else is about to take it.
async fn claim_addresses(
    cx: &Context<Glebe>,
    site: &dyn Site,
    desired: &Desired,
    vm: Option<&Vm>,
    me: &Occupant,
) -> glebe_core::Result<Vec<Problem>> {
    let (spec, mut problems) = (&desired.spec, Vec::new());
    let fixed: Vec<_> = spec.nics.iter().filter_map(|nic| Some((nic, nic.port.address.clone()??.ip))).collect();
    // In a zone, networks of one name may be different ones, so only the VM's own site can judge.
    let Some(catalog) = site.catalog().ok().filter(|_| !fixed.is_empty()) else { return Ok(problems) };
    let profiles = catalog.vnic_profiles(&reading(cx), None).await?;
    let network_of = |name: &str| {
        let declared = spec.nics.iter().find(|nic| nic.name == name).and_then(|nic| nic.profile.clone());
        let present = || Some(Reference { name: None, id: Some(vm?.nic(name)?.profile.clone()?.id) });
        let reference = declared.or_else(present)?;
        Some(profiles.iter().find(|profile| reference.matches(&profile.named))?.network.id.clone())
    };
    let is_rewritten = |name: &String| {
        spec.removed_nics.contains(name) || spec.nics.iter().any(|nic| nic.name == *name && nic.port.address.is_some())
    };
    let kept = vm.iter().flat_map(|vm| &vm.nics).filter(|nic| !is_rewritten(&nic.name));
    let kept =
        kept.filter_map(|nic| Some((&nic.name, nic.port.as_ref().and_then(|it| it.fixed_address.or(it.address))?)));
    let own: Vec<_> = kept.chain(fixed.iter().map(|(nic, ip)| (&nic.name, *ip))).collect();
    for &(nic, ip) in &fixed {
        let Some(network) = network_of(&nic.name) else { continue };
        let is_twin = |&&(name, held): &&(&String, _)| {
            *name != nic.name && held == ip && network_of(name).as_ref() == Some(&network)
        };
        let sibling = own.iter().find(is_twin).map(|(name, _)| format!("its own NIC `{name}`"));
        let has_it = vm.and_then(|vm| vm.nic(&nic.name)?.port.as_ref()?.fixed_address) == Some(ip);
        let rival = sibling.or_else(|| cx.provider().occupancy.claim(Place::Address(network, ip), me, !has_it));
        problems.extend(rival.map(|rival| {
            let message = format!("it and {rival} would both have the address {ip}");
            Problem::new(Argument::PortAddress.of(&nic.name), message, "Give each NIC its own.")
        }));
    }
    Ok(problems)
}

/// The ids of the disks that the VM is sure to have afterwards, each with whether it is yet to be attached.
fn disks<'a>(desired: &'a Desired, vm: Option<&'a Vm>) -> Vec<(&'a str, bool)> {
    let spec = &desired.spec;
    let kept = vm.iter().flat_map(|vm| &vm.disks).map(|have| have.disk.id.as_str()).filter(|id| {
        !desired.unknown.contains(&Argument::Disk) && !spec.removed_disks.iter().any(|removal| removal.id == *id)
    });
    let is_new = |key: &&DiskKey| matches!(key, DiskKey::Id(_)) && vm.is_none_or(|vm| key.find(vm).is_empty());
    let new = spec.disks.iter().map(|want| &want.key).filter(is_new).map(DiskKey::text);
    kept.map(|id| (id, false)).chain(new.map(|id| (id, true))).collect()
}

async fn is_shareable(cx: &Context<Glebe>, site: &dyn Site, id: &str) -> glebe_core::Result<bool> {
    let Some(disks) = site.disks() else { return Ok(false) };
    Ok(disks.get(&reading(cx), id).await?.is_some_and(|disk| disk.shareable))
}
