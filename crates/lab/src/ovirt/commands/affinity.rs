//! Adds, updates and removes affinity groups, and changes who is in them.

use uuid::Uuid;

use super::{Input, assign};
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{AffinityGroup, JobId, Members, Rule, World, find, find_mut};
use crate::ovirt::wire::Doc;

const ADD: Doing = Doing("add Affinity Group");
const EDIT: Doing = Doing("edit Affinity Group");

pub fn create(world: &mut World, cluster: Uuid, input: &Input) -> Result<Uuid> {
    let cluster = find(&world.inventory.clusters, cluster)?.id;
    let group = with_changes(AffinityGroup::new(cluster), &input.body);
    check(world, &group, ADD)?;
    let id = group.id;
    world.inventory.affinity_groups.push(group);
    Ok(id)
}

pub fn update(world: &mut World, id: Uuid, input: &Input) -> Result<()> {
    let group = with_changes(find(&world.inventory.affinity_groups, id)?.clone(), &input.body);
    input.check_id(id)?;
    check(world, &group, EDIT)?;
    *find_mut(&mut world.inventory.affinity_groups, id)? = group;
    Ok(())
}

pub fn remove(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    find(&world.inventory.affinity_groups, id)?;
    world.inventory.affinity_groups.retain(|group| group.id != id);
    Ok(world.hidden_job(correlation))
}

/// Unlike an update of the whole group, this does not ask which cluster the newcomer is in.
pub fn join(world: &mut World, id: Uuid, members: Members, input: &Input) -> Result<Uuid> {
    let newcomer = input.body.id("id").filter(|&newcomer| cluster_of(world, members, newcomer).is_some());
    let list = find_mut(&mut world.inventory.affinity_groups, id)?.members_mut(members);
    let newcomer = newcomer.ok_or_else(|| EDIT.invalid(format!("{} doesn't exist.", members.title())))?;
    if list.contains(&newcomer) {
        return Err(EDIT.invalid(format!("Duplicate {}.", members.title())));
    }
    list.push(newcomer);
    Ok(newcomer)
}

pub fn leave(world: &mut World, id: Uuid, members: Members, member: Uuid, correlation: &str) -> Result<JobId> {
    let list = find_mut(&mut world.inventory.affinity_groups, id)?.members_mut(members);
    list.remove(list.iter().position(|&other| other == member).ok_or(Failure::NOT_FOUND)?);
    Ok(world.hidden_job(correlation))
}

/// Takes a VM that is removed, or that changes its cluster, out of every group.
pub fn forget(world: &mut World, vm: Uuid) {
    world.inventory.affinity_groups.iter_mut().for_each(|group| group.vms.retain(|&member| member != vm));
}

fn with_changes(mut group: AffinityGroup, body: &Doc) -> AffinityGroup {
    assign(&mut group.name, body.text("name"));
    assign(&mut group.description, body.text("description").map(str::to_owned));
    assign(&mut group.priority, body.get("priority").and_then(serde_json::Value::as_f64));
    // The top-level `positive` and `enforcing` are the older spelling of `vms_rule`.
    set_rule(&mut group.vms_rule, &body.child("vms_rule").unwrap_or_else(|| body.clone()));
    set_rule(&mut group.hosts_rule, &body.child("hosts_rule").unwrap_or_default());
    let ids = |wrapper, element| {
        body.child(wrapper).map(|all| all.list(element).iter().filter_map(|one| one.id("id")).collect::<Vec<_>>())
    };
    assign(&mut group.vms, ids("vms", "vm"));
    assign(&mut group.hosts, ids("hosts", "host"));
    group
}

/// It is `positive` that enables a rule. `enabled: true` alone does nothing, and disabling forgets the polarity.
fn set_rule(rule: &mut Rule, body: &Doc) {
    rule.positive = body.flag("positive").or(rule.positive).filter(|_| body.flag("enabled") != Some(false));
    assign(&mut rule.enforcing, body.flag("enforcing"));
}

fn cluster_of(world: &World, members: Members, id: Uuid) -> Option<Uuid> {
    match members {
        Members::Vms => world.vm(id).ok().map(|vm| vm.cluster),
        Members::Hosts => find(&world.inventory.hosts, id).ok().map(|host| host.cluster),
    }
}

fn check(world: &World, group: &AffinityGroup, doing: Doing) -> Result<()> {
    if group.name.is_empty() || doing.check_name(&group.name, 255).is_err() {
        return Err(doing.invalid("Name field is invalid."));
    }
    let others = || world.inventory.affinity_groups.iter().filter(|other| other.id != group.id);
    if others().any(|other| other.name == group.name) {
        return Err(doing.invalid("Affinity Group name already exists."));
    }
    for (members, list) in [(Members::Vms, &group.vms), (Members::Hosts, &group.hosts)] {
        let title = members.title();
        for (index, &member) in list.iter().enumerate() {
            return Err(doing.invalid(match cluster_of(world, members, member) {
                None => format!("Provided {title} is invalid (does not exist)."),
                Some(cluster) if cluster != group.cluster => format!("Provided {title} resides in another Cluster."),
                _ if list[..index].contains(&member) => format!("Duplicate {title}."),
                _ => continue,
            }));
        }
    }
    let contradicts = |other: &AffinityGroup| {
        let opposed = matches!((group.vms_rule.enforced(), other.vms_rule.enforced()), (Some(a), Some(b)) if a != b);
        opposed && other.vms.iter().filter(|vm| group.vms.contains(vm)).count() > 1
    };
    if others().any(contradicts) {
        return Err(Failure::refused(409, "Affinity Group collision detected in unified affinity group of VMs"));
    }
    Ok(())
}
