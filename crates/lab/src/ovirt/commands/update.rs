//! Updates a VM: what applies at once, what is hot plugged, and what is staged for the next run.
//!
//! Three traps live here. A plain update rebuilds the staged configuration from the *running* one, which discards what
//! was staged before. Every update does that to staged devices, which no reply shows. And a hot plug that does nothing
//! still succeeds; only an event tells.

use uuid::Uuid;

use super::{Input, affinity, assign, configure};
use crate::ovirt::failure::{Doing, Failure, Result};
use crate::ovirt::model::{Code, Host, JobId, Lock, MIB, Mode, Settings, Status, Vm, World, find, resolve};
use crate::ovirt::truth::Behaviour;

const EDIT: Doing = Doing("edit VM");
const AT_ONCE: [&str; 7] = [
    "description",
    "comment",
    "delete_protected",
    "high_availability",
    "placement_policy",
    "os.type",
    "initialization",
];
const MEMORY_BLOCK: u64 = 128 * MIB;
const MEMORY_SLOTS: usize = 16;

pub fn update(world: &mut World, id: Uuid, input: &Input, next_run: bool) -> Result<()> {
    let vm = world.vm(id)?;
    input.check_id(id)?;
    let name = input.body.text("name").unwrap_or(&vm.name).to_owned();
    let mut wanted = configure::layer(world, if next_run { vm.next_run() } else { &vm.settings }, &input.body)?;
    for device in Settings::DEVICES.into_iter().chain(["display.type"]).filter(|device| !input.body.has(device)) {
        wanted.copy_from(&vm.settings, device);
    }

    configure::check_name(&name, EDIT)?;
    world.check_lock(&Lock::VmName(name.clone()), Mode::Exclusive, EDIT)?;
    world.check_lock(&Lock::Vm(id), Mode::Shared, EDIT)?;
    let cluster = check_cluster(world, vm, input)?;
    if cluster != vm.cluster && !input.body.has(Settings::HOSTS) {
        wanted.remove("placement_policy.hosts");
    }
    configure::check_hosts(world, &wanted, cluster, EDIT)?;
    check_pinning(world, vm, &wanted)?;
    if name != vm.name {
        configure::check_name_unused(world, &name, cluster, EDIT)?;
    }
    if let Some(template) = input.body.child("template")
        && resolve(&world.templates, &template)?.id != vm.template
    {
        return Err(EDIT.invalid("The Template can be changed for pool VMs only."));
    }
    configure::check(&wanted, EDIT)?;
    let payload = configure::payload_in(&input.body)?;
    let needs_controller = vm.attachments.iter().any(|disk| disk.active && disk.interface == "virtio_scsi");
    if needs_controller && vm.settings.has_scsi_controller() && !wanted.has_scsi_controller() {
        let why = "Cannot disable VirtIO-SCSI when disks with a VirtIO-SCSI interface are plugged into the VM.";
        return Err(Failure::refused(409, why));
    }
    if vm.host().is_some() && !next_run {
        check_hot_set(vm, &wanted)?;
    }

    let job = world.instant_job(&input.correlation, format!("Editing VM {name} properties"));
    if world.vm(id)?.cluster != cluster {
        affinity::forget(world, id);
    }
    let vm = world.vm_mut(id)?;
    (vm.name, vm.cluster) = (name, cluster);
    if vm.host().is_some() {
        // A payload is neither stored nor staged.
        update_running(world, id, wanted, next_run, job)?;
    } else {
        update_stopped(vm, wanted);
        assign(&mut vm.payload, input.body.has("payloads").then_some(payload));
    }
    world.log(job, id, Code::Updated, "VM {vm} configuration was updated by {user}.");
    Ok(())
}

/// Returns the cluster in which the VM is to be.
fn check_cluster(world: &World, vm: &Vm, input: &Input) -> Result<Uuid> {
    let Some(cluster) = input.body.child("cluster") else { return Ok(vm.cluster) };
    let cluster = resolve(&world.inventory.clusters, &cluster)?;
    if cluster.id == vm.cluster {
        return Ok(vm.cluster);
    }
    if vm.status != Status::Down {
        return Err(Failure::refused(409, "Cannot update a VM in this status. Try stopping the VM first."));
    }
    if cluster.data_center != world.inventory.data_center_of(vm.cluster)? {
        return Err(Failure::refused(409, "VM can be moved only to a Cluster in the same Data Center."));
    }
    let stranded = vm.nics.iter().filter(|nic| !world.inventory.cluster_offers(cluster.id, nic.profile));
    let missing: Vec<_> = stranded.filter_map(|nic| Some(&*world.inventory.network_of(nic.profile)?.name)).collect();
    if !missing.is_empty() {
        let missing = missing.join(", ");
        return Err(EDIT.conflict(format!("The following networks ({missing}) are not defined in the Cluster.")));
    }
    Ok(cluster.id)
}

/// A running VM can be pinned only to hosts among which is its own.
fn check_pinning(world: &World, vm: &Vm, wanted: &Settings) -> Result<()> {
    let hosts = wanted.hosts();
    let Some(host) = vm.host().filter(|host| wanted.is_pinned() && !hosts.is_empty() && !hosts.contains(host)) else {
        return Ok(());
    };
    let host = &find(&world.inventory.hosts, host)?.name;
    Err(EDIT.conflict(format!(
        "Running VM is hosted on {host}. Include {host} in dedicated hosts, or migrate VM to dedicated host prior to \
         pinning."
    )))
}

fn check_hot_set(vm: &Vm, wanted: &Settings) -> Result<()> {
    let (running, staged_memory) = (&vm.settings, vm.next_run().memory());
    if staged_memory != running.memory() && wanted.memory() != staged_memory {
        let why = "Cannot hot change memory because memory next run configuration already exists.";
        return Err(Failure::refused(400, why));
    }
    if wanted.sockets() * wanted.cores() > Host::CPUS {
        let why = "The requested number of vCPUs is not available on the host the VM is running on";
        return Err(Failure::refused(400, why));
    }
    if vm.status != Status::Up || wanted.memory() <= running.memory() {
        return Ok(());
    }
    let added = wanted.memory() - running.memory();
    if wanted.memory() > running.max_memory() {
        Err(configure::memory_above_maximum(wanted.memory(), running.max_memory(), EDIT))
    } else if !added.is_multiple_of(MEMORY_BLOCK) {
        let (added, block) = (added / MIB, MEMORY_BLOCK / MIB);
        Err(EDIT.invalid(format!("Amount of added memory ({added}MiB) is not dividable by {block}MiB.")))
    } else if vm.run.as_ref().is_some_and(|run| run.modules.len() >= MEMORY_SLOTS) {
        Err(EDIT.conflict(format!("Exceeded maximum number of available memory slots: {MEMORY_SLOTS}.")))
    } else {
        Ok(())
    }
}

/// A suspended VM shows every change at once, although its guest will not: what needs a restart is staged as well.
fn update_stopped(vm: &mut Vm, wanted: Settings) {
    AT_ONCE.iter().for_each(|path| vm.settings.copy_from(&wanted, path));
    let stages = vm.status == Status::Suspended && (vm.staged.is_some() || vm.settings != wanted);
    vm.staged = stages.then(|| wanted.clone().through_ovf());
    vm.settings = wanted;
}

fn update_running(world: &mut World, id: Uuid, wanted: Settings, next_run: bool, job: JobId) -> Result<()> {
    let plug_fails = world.behaves(world.vm(id)?, Behaviour::HotPlugFails);
    let vm = world.vm_mut(id)?;
    let keeps_cpus = wanted.sockets() < vm.settings.sockets() && !vm.settings.system().unplugs_cpus();
    let system = vm.settings.system().title;
    AT_ONCE.iter().for_each(|path| vm.settings.copy_from(&wanted, path));

    // Whatever the engine means to set live causes no staging, whether or not setting it then works.
    let mut attempted = vm.settings.clone();
    let (mut failures, mut refuses_unplug) = (Vec::new(), false);
    if !next_run {
        attempted.copy_from(&wanted, Settings::GUARANTEED);
        if vm.status == Status::Up {
            attempted.copy_from(&wanted, Settings::SOCKETS);
            if wanted.memory().abs_diff(vm.settings.memory()).is_multiple_of(MEMORY_BLOCK) {
                attempted.copy_from(&wanted, Settings::MEMORY);
            }
            refuses_unplug = keeps_cpus && plugs_cpus(&vm.settings, &wanted);
            if !refuses_unplug {
                failures.extend(set_sockets(vm, &wanted, plug_fails).err());
            }
            failures.extend(set_memory(vm, &wanted, plug_fails).err());
        } else if wanted.guaranteed() <= vm.settings.memory() {
            vm.settings.copy_from(&wanted, Settings::GUARANTEED);
        }
    }
    if vm.staged.is_some() || attempted != wanted {
        vm.staged = Some(wanted.through_ovf());
    }
    if refuses_unplug {
        let why = format!("Hot un-plugging a CPU is not supported for the guest OS {system} and architecture x86_64.");
        let description = format!("Failed to hot set number of CPUS to VM {{vm}}. Underlying error message: {why}");
        world.notice(id, Code::CpuHotSetFailed, &description);
    }
    for (code, description) in failures {
        world.log(job, id, code, description);
    }
    Ok(())
}

/// A hot plug that did nothing, as the event that says so.
type Unheeded = (Code, &'static str);

/// With other cores or threads the new count of sockets is stored although nothing is plugged, so nothing can fail.
fn plugs_cpus(running: &Settings, wanted: &Settings) -> bool {
    (running.cores(), running.threads()) == (wanted.cores(), wanted.threads()) && running.sockets() != wanted.sockets()
}

fn set_sockets(vm: &mut Vm, wanted: &Settings, plug_fails: bool) -> Result<(), Unheeded> {
    let running = &mut vm.settings;
    if plug_fails && plugs_cpus(running, wanted) {
        return Err((Code::CpuHotSetFailed, "Failed to hot set number of CPUS to VM {vm}. The guest refused."));
    }
    running.copy_from(wanted, Settings::SOCKETS);
    Ok(())
}

fn set_memory(vm: &mut Vm, wanted: &Settings, plug_fails: bool) -> Result<(), Unheeded> {
    let Some(run) = &mut vm.run else { return Ok(()) };
    let (before, mut memory) = (vm.settings.memory(), vm.settings.memory());
    if plug_fails && wanted.memory() != before {
        return Err((Code::MemoryHotSetFailed, "Failed to hot set memory to VM {vm}. The guest refused."));
    }
    if wanted.memory() > before {
        run.modules.push(wanted.memory() - before);
        memory = wanted.memory();
    } else if wanted.memory() < before {
        if run.modules.is_empty() {
            return Err((Code::NoMemoryDevice, "Memory of VM {vm} can't be hot unplugged: it has no memory devices."));
        }
        run.modules.sort_unstable_by(|a, b| b.cmp(a));
        run.modules.retain(|&module| {
            let fits = module <= memory - wanted.memory();
            memory -= if fits { module } else { 0 };
            !fits
        });
        if memory == before {
            let description = "Memory of VM {vm} can't be hot unplugged: it has no suitable memory device.";
            return Err((Code::NoSuitableMemoryDevice, description));
        }
    }
    vm.settings.set(Settings::MEMORY, memory);
    vm.settings.copy_from(wanted, Settings::GUARANTEED);
    Ok(())
}
