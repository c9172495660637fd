//! Puts a host into maintenance and takes it out. Either passes through a status of its own.

use uuid::Uuid;

use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{Host, JobId, Task, World, find};

pub fn deactivate(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    if find(&world.inventory.hosts, id)?.status == "maintenance" {
        return Err(Failure::refused(
            409,
            "Cannot switch Host to Maintenance mode. Host is already in Maintenance mode.",
        ));
    }
    if world.vms_on(id).next().is_some() {
        return Err(Failure::not_emulated("the maintenance of a host that runs VMs"));
    }
    pass(world, id, "preparing_for_maintenance", "maintenance", correlation)
}

pub fn activate(world: &mut World, id: Uuid, correlation: &str) -> Result<JobId> {
    if find(&world.inventory.hosts, id)?.status == Host::UP {
        return Err(Doing("activate Host").conflict("Host in Up status."));
    }
    pass(world, id, "unassigned", Host::UP, correlation)
}

/// The job ends at once, and the host follows at its next report.
fn pass(world: &mut World, id: Uuid, first: &'static str, then: &'static str, correlation: &str) -> Result<JobId> {
    let host = world.inventory.hosts.iter_mut().find(|host| host.id == id).ok_or(Failure::NOT_FOUND)?;
    host.status = first;
    let description = format!("Moving Host {} to {then}", host.name);
    world.after(world.length(Task::Report), move |world| {
        let hosts = world.inventory.hosts.iter_mut();
        hosts.filter(|host| host.id == id && host.status == first).for_each(|host| host.status = then);
        Ok(())
    });
    Ok(world.instant_job(correlation, description))
}
