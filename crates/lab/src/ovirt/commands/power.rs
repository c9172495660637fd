//! Decides whether a VM may start, stop, reboot, be suspended or migrate, and on which host it runs.
//!
//! What follows an accepted action is in [`super::lifecycle`].

use uuid::Uuid;

use super::lifecycle::Action;
use super::ports::{self, Occasion};
use super::{Input, check_disks_unlocked};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{
    Code, Host, Initialization, JobId, JobStatus, Lock, MIB, Mode, Settings, Status, Vm, World, resolve,
};
use crate::ovirt::wire::Doc;

const RUN: Doing = Doing("run VM");
const MIGRATE: Doing = Doing("migrate VM");
const SUSPEND: Doing = Doing("hibernate VM");
const INITIALIZERS: [&str; 3] = ["use_cloud_init", "use_sysprep", "use_ignition"];

pub fn start(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    let vm = world.vm(id)?;
    if vm.status == Status::Paused {
        let action = Action::begin(world, id, &input.correlation, "Resuming")?;
        return action.boot(world).map(|()| action.job);
    }
    let initialization = initialization(vm, &input.body)?;
    let paused = input.body.is_true("pause") || vm.settings.is_true("start_paused");
    let (name, suspended) = (vm.name.clone(), vm.status == Status::Suspended);
    match check_start(world, vm).and_then(|host| ports::allocate_all(world, id, host, Occasion::Plug).map(|()| host)) {
        Ok(host) => {
            let action = Action::begin(world, id, &input.correlation, "Launching")?;
            let begun = if suspended {
                action.restore(world, host)
            } else {
                action.launch(world, host, initialization, paused)
            };
            begun.map(|()| action.job)
        }
        Err(failure) => {
            if let Failure::Fault { detail, .. } = &failure {
                let job = world.begin_job(&input.correlation, format!("Launching VM {name}"));
                let description =
                    format!("Failed to run VM {{vm}} due to a failed validation: {detail} (User: {{user}}).");
                world.log(job, id, Code::StartFailed, &description);
                world.end_job(job, JobStatus::Failed);
            }
            Err(failure)
        }
    }
}

/// The initialization that this start hands to the guest: by default, only until the VM has booted once.
fn initialization(vm: &Vm, action: &Doc) -> Result<Option<Initialization>> {
    let chosen: Vec<_> = INITIALIZERS.iter().filter_map(|field| action.flag(field)).collect();
    let applies = match chosen.iter().filter(|&&chosen| chosen).count() {
        0 => action.is_true("use_initialization") || (chosen.is_empty() && !vm.initialized),
        1 => true,
        _ => {
            return Err(Failure::refused(
                409,
                "Cannot use multiple initialization tags simultaneously when running VM.",
            ));
        }
    };
    let sysprep = if chosen.contains(&true) { action.is_true("use_sysprep") } else { vm.settings.is_windows() };
    // A payload in the same kind of drive wins, unless the start names the tool.
    let is_displaced = |it: &Initialization| {
        !chosen.contains(&true) && vm.payload.as_ref().is_some_and(|payload| payload.text("type") == Some(it.drive()))
    };
    let initialization = vm.settings.child("initialization").map(|setup| Initialization { setup, sysprep });
    Ok(initialization.filter(|it| applies && !is_displaced(it)))
}

/// Returns the host on which the VM is to run.
fn check_start(world: &World, vm: &Vm) -> Result<Uuid> {
    world.check_lock(&Lock::Vm(vm.id), Mode::Exclusive, RUN)?;
    match vm.status {
        Status::Down | Status::Suspended => {}
        Status::ImageLocked => return Err(RUN.busy(&Busy::VmLocked)),
        status => return Err(RUN.wrong_status(status)),
    }
    let boots_only_from_disk = vm.settings.list(Settings::BOOT_DEVICES).iter().all(|device| device.0 == "hd");
    if boots_only_from_disk && !vm.attachments.iter().any(|attachment| attachment.active) {
        let why = "Cannot run VM without at least one bootable disk.\nAlternatives:\n\
                   - Create a disk for this VM, and rerun the VM.";
        return Err(Failure::refused(409, why));
    }
    check_disks_unlocked(world, vm, RUN)?;
    if let Some(iso) = vm.cdrom.and_then(|iso| world.disk(iso).ok()).filter(|iso| iso.locked) {
        return Err(RUN.busy(&Busy::DisksLocked(iso.alias.clone())));
    }
    if vm.settings.is_true("stateless") {
        return Err(Failure::not_emulated("running a stateless VM"));
    }
    schedule(world, vm, RUN, |_| true)
}

/// Picks a preferred host if one fits, and otherwise the emptiest.
fn schedule(world: &World, vm: &Vm, doing: Doing, allowed: impl Fn(&Host) -> bool) -> Result<Uuid> {
    let preferred = vm.settings.hosts();
    let is_preferred = |host: &Host| preferred.is_empty() || preferred.contains(&host.id);
    let (mut objections, mut short_of_memory) = (String::new(), None);
    let mut candidates = Vec::new();
    for host in world
        .inventory
        .hosts
        .iter()
        .filter(|host| host.cluster == vm.cluster && host.status == Host::UP && allowed(host))
    {
        let free = world.free_memory(host);
        let mut groups = world.inventory.affinity_groups.iter();
        let filter = if vm.settings.is_pinned() && !is_preferred(host) {
            "PinToHost"
        } else if let Some(rule) = groups.find_map(|group| group.objection(world, vm.id, host.id, false)) {
            rule
        } else if vm.settings.cpus() > Host::CPUS {
            "CPU"
        } else if vm.settings.memory() > free {
            // However many hosts lack memory, the engine names one of them, twice.
            let why = format!("Memory because its available memory is too low ({} MB) to run the VM", free / MIB);
            short_of_memory.get_or_insert_with(|| objection(host, &why).repeat(2));
            continue;
        } else {
            candidates.push((is_preferred(host), free, host.id));
            continue;
        };
        objections += &objection(host, filter);
    }
    objections.extend(short_of_memory);
    let best = candidates.into_iter().rev().max_by_key(|&(preferred, free, _)| (preferred, free));
    best.map(|(_, _, host)| host).ok_or_else(|| {
        doing.conflict(format!(
            "There is no host that satisfies current scheduling constraints. See below for details:{objections}"
        ))
    })
}

fn objection(host: &Host, filter: &str) -> String {
    format!(", The host {} did not satisfy internal filter {filter}.", host.name)
}

/// A VM whose power was cut goes on reading `up` until its host reports, but the host no longer knows it.
fn check_alive(vm: &Vm) -> Result<()> {
    if vm.is_dying() { Err(Failure::refused(400, "Desktop does not exist")) } else { Ok(()) }
}

pub fn suspend(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    world.check_lock(&Lock::Vm(id), Mode::Exclusive, SUSPEND)?;
    if world.vm(id)?.status != Status::Up {
        return Err(SUSPEND.conflict("VM is not up."));
    }
    check_alive(world.vm(id)?)?;
    let action = Action::begin(world, id, &input.correlation, "Suspending")?;
    action.suspend(world).map(|()| action.job)
}

/// Graceful only from `up`. In any other running status, `powering_down` included, it cuts the power.
pub fn shut_down(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    let vm = world.vm(id)?;
    let graceful = matches!(vm.status, Status::Up | Status::Migrating) && !vm.is_dying();
    halt(world, id, input, Doing("shutdown VM"), if graceful { Action::shut_down } else { Action::cut_power })
}

pub fn stop(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    halt(world, id, input, Doing("stop VM"), Action::cut_power)
}

fn halt(
    world: &mut World,
    id: Uuid,
    input: &Input,
    doing: Doing,
    how: fn(Action, &mut World) -> Result<()>,
) -> Result<JobId> {
    let vm = world.vm_mut(id)?;
    match vm.status {
        Status::ImageLocked => Err(doing.conflict("VM is not running.")),
        Status::SavingState | Status::RestoringState => Err(doing.busy(&Busy::VmSavingOrRestoring)),
        Status::Down => {
            let description = format!("Stopping VM {}", vm.name);
            Ok(world.instant_job(&input.correlation, description))
        }
        _ => {
            vm.stop_reason = input.body.text("reason").map(str::to_owned);
            let action = Action::request(world, id, &input.correlation, "Stopping")?;
            how(action, world).map(|()| action.job)
        }
    }
}

pub fn reboot(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    match world.vm(id)?.status {
        Status::Up | Status::PoweringUp => {
            check_alive(world.vm(id)?)?;
            let action = Action::request(world, id, &input.correlation, "Rebooting")?;
            action.reboot(world).map(|()| action.job)
        }
        status => Err(Doing("restart VM").wrong_status(status)),
    }
}

pub fn migrate(world: &mut World, id: Uuid, input: &Input) -> Result<JobId> {
    let vm = world.vm(id)?;
    let target = input.body.child("host").map(|host| resolve(&world.inventory.hosts, &host)).transpose()?;
    world.check_lock(&Lock::Vm(id), Mode::Exclusive, MIGRATE)?;
    if vm.settings.is_pinned() {
        return Err(MIGRATE.conflict("VM is pinned to Host."));
    }
    match vm.status {
        Status::Up => {}
        Status::Migrating => return Err(MIGRATE.conflict("VM migration is in progress")),
        Status::Down | Status::ImageLocked => return Err(MIGRATE.conflict("VM is not running.")),
        status => return Err(MIGRATE.wrong_status(status)),
    }
    if target.is_some_and(|target| Some(target.id) == vm.host()) {
        return Err(MIGRATE.conflict("source and destination is the same."));
    }
    check_disks_unlocked(world, vm, MIGRATE)?;
    check_alive(vm)?;
    let allowed = |host: &Host| Some(host.id) != vm.host() && target.is_none_or(|target| target.id == host.id);
    let host = schedule(world, vm, MIGRATE, allowed)?;
    let action = Action::begin(world, id, &input.correlation, "Migrating")?;
    action.migrate(world, host).map(|()| action.job)
}
