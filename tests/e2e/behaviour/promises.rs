//! What holds while nothing is interrupted.

use std::time::Duration;

use glebe_core::Impact::{Destructive, Disruptive, Live, Staged};
use glebe_core::Size;
use glebe_reconcile::Lifecycle;
use glebe_vm::library::snapshot;
use glebe_vm::{
    Argument, Backup, Deletion, DiskBus, DiskKey, DiskRemoval, Filter, NicModel, Power, PowerRequest, Status, VmSpec,
};

use super::{Scale, World, apply, assert_fails, deletion_of, disk, new_disk, run};

fn order(world: &dyn World, request: &PowerRequest) -> glebe_vm::Outcome<bool> {
    let id = world.vm("db").id;
    world.on_site(async |site, run| site.power(run, &id, request).await)
}

pub fn live_changes_reach_the_guest_and_staged_ones_wait_for_a_boot(world: &dyn World) {
    let (mut spec, Scale { memory, boot, .. }) = (world.spec("db"), world.scale());
    world.apply(&spec);
    let first = world.boot("db");
    assert_eq!(first.hostname, "db-inside");
    world.await_hardware("db", 1, memory[0], &[Size::gib(boot[0])]);

    let (has, resizes) = (|argument| world.rules().has(argument), world.changes_live(Argument::Memory));
    let (cpus, larger) = if resizes { (2, memory[2]) } else { (1, memory[0]) };
    spec.disks = vec![disk(DiskKey::Alias("boot".into()), boot[1]), new_disk("logs", 3)];
    spec.nics.extend(world.changes_live(Argument::Nic).then(|| world.nic("nic2")));
    (spec.hardware.sockets, spec.hardware.memory) = (Some(cpus), Some(larger));
    spec.description = Some("<a> & \"b\"".into());
    spec.comment = has(Argument::Comment).then(|| "two\r\nlines ".into());
    spec.tags = has(Argument::Tags).then(|| vec!["prod".into()]);
    spec.high_availability = has(Argument::HighAvailability).then_some(true);
    assert_eq!(world.apply(&spec), [Live]);
    world.await_hardware("db", cpus.into(), larger, &[Size::gib(boot[1]), Size::gib(3)]);
    assert_eq!((world.vm("db").pending_changes(), &world.boot("db")), (vec![], &first));

    if resizes {
        stage_and_reboot(world, &mut spec);
    } else {
        let mut resized = spec.clone();
        resized.hardware.memory = Some(memory[1]);
        assert_fails(world.preview(&resized), "cannot be staged or done without stopping the VM");
    }

    let (before, logs) = (world.census().1, spec.disks.pop().unwrap().key.find(&world.vm("db"))[0].disk.id.clone());
    spec.removed_disks = vec![DiskRemoval { id: logs, delete: true }];
    let mut impacts = vec![Destructive];
    if spec.nics.len() > 1 {
        spec.removed_nics = vec![spec.nics.remove(0).name];
        impacts.insert(0, Disruptive);
    }
    assert_eq!(world.apply(&spec), impacts);
    let vm = world.vm("db");
    assert_eq!(
        (world.census().1, vm.nics.len(), &vm.nics[0].name, vm.pending_changes()),
        (before - 1, 1, &spec.nics[0].name, vec![])
    );
}

fn stage_and_reboot(world: &dyn World, spec: &mut VmSpec) {
    let (first, Scale { memory, boot, .. }) = (world.boot("db"), world.scale());
    (spec.hardware.cores, spec.hardware.memory) = (Some(2), Some(memory[1]));
    assert!(world.apply(spec).contains(&Staged));
    spec.comment = Some("a later write keeps what is staged".into());
    assert_eq!(world.apply(spec), [Live]);
    world.await_hardware("db", 2, memory[2], &[]);
    assert_eq!(world.boot("db"), first);
    let tagged = Filter { tag: Some("prod".into()), ..Filter::default() };
    let waiting = || world.on_site(async |site, run| site.list(run, &tagged).await.unwrap()[0].reboot_required);
    assert!(waiting());

    order(world, &PowerRequest::Reboot).unwrap();
    assert_ne!(world.boot("db").id, first.id);
    world.await_hardware("db", 4, memory[1], &[Size::gib(boot[1]), Size::gib(3)]);
    assert_eq!((waiting(), world.apply(spec)), (false, vec![]));
}

pub fn a_guest_is_restarted_only_with_permission_and_never_by_force(world: &dyn World) {
    let (mut spec, has_buses) = (world.spec("db"), world.rules().hot_buses.len() > 1);
    spec.disks.push(glebe_vm::DiskSpec { bus: has_buses.then_some(DiskBus::VirtioScsi), ..new_disk("logs", 1) });
    world.apply(&spec);
    let first = world.boot("db");
    if world.rules().has(Argument::NicModel) {
        spec.nics[0].model = Some(NicModel::E1000e);
        assert_fails(world.preview(&spec), "it is reboot-protected");
        spec.may_reboot = true;
        assert_eq!((world.apply(&spec), &world.boot("db")), (vec![Disruptive], &first));
    }

    if has_buses {
        // Whichever bus the boot disk had, the guest must still boot from it and not from its new neighbour.
        let is_virtio = world.vm("db").disks[0].bus == Some(DiskBus::Virtio);
        spec.disks[0].bus = Some(if is_virtio { DiskBus::VirtioScsi } else { DiskBus::Virtio });
    } else {
        spec.hardware.memory = Some(world.scale().memory[1]);
    }
    spec.may_reboot = false;
    assert_fails(world.preview(&spec), "without stopping the VM");
    spec.may_reboot = true;
    assert_eq!(world.apply(&spec), [Disruptive]);
    let second = world.boot("db");
    assert_ne!(second.id, first.id);

    world.ignore_shutdowns("db");
    world.reshape(&mut spec, 2);
    spec.waits.shutdown = Duration::from_secs(1);
    assert_fails(world.on_site(async |site, run| apply(site, run, &spec).await), "did not shut down within 1s");
    assert_fails(order(world, &PowerRequest::Shutdown(Duration::from_secs(1))), "its power was not cut");
    assert_eq!(world.boot("db"), second);
    order(world, &PowerRequest::Stop).unwrap();
    assert_eq!(world.vm("db").status, Status::Stopped);
}

pub fn apply_does_no_more_than_it_announced(world: &dyn World) {
    let stopped = VmSpec { power: Some(Power::Stopped), ..world.spec("db") };
    world.apply(&stopped);
    let mut spec = VmSpec { power: None, may_reboot: true, ..stopped.clone() };
    world.reshape(&mut spec, 2);
    let announced = world.preview(&spec).unwrap();
    order(world, &PowerRequest::Start).unwrap();
    let (id, writes) = (world.vm("db").id, world.writes());
    let converge = |spec, announced| world.on_site(async |site, run| site.converge(run, &id, spec, announced).await);
    assert_fails(converge(&spec, &announced), "this would now be disruptive");
    assert_eq!(world.writes(), writes);

    let sized = |gib| VmSpec { power: None, disks: vec![disk(DiskKey::Alias("boot".into()), gib)], ..stopped.clone() };
    let [_, less, more] = world.scale().boot;
    let (larger, announced) = (sized(less), world.preview(&sized(less)).unwrap());
    world.apply(&sized(more));
    assert_fails(converge(&larger, &announced), &format!("cannot shrink from {more}GiB to {less}GiB"));
}

pub fn destroy_takes_only_what_is_the_vms_own(world: &dyn World) {
    let mut spec = VmSpec { delete_protected: Some(true), ..world.spec("db") };
    spec.disks.push(new_disk("logs", 1));
    world.apply(&spec);
    let vm = world.vm("db");
    let deletion = deletion_of(&vm);
    world.attach_foreign_disk("db");
    assert_eq!(world.apply(&spec), []);

    let delete = |deletion: &Deletion| world.on_site(async |site, run| site.delete(run, &vm.id, deletion).await);
    let writes = world.writes();
    assert_fails(delete(&Deletion { protected: true, ..deletion.clone() }), "it is delete-protected");
    assert_fails(delete(&deletion), "the platform's own delete protection is on");
    assert_fails(world.on_site(async |site, run| site.create(run, &spec, &()).await), "a VM of that name");
    assert_eq!(world.writes(), writes);

    world.apply(&VmSpec { delete_protected: Some(false), ..spec });
    for _again in 0..2 {
        delete(&deletion).unwrap();
        assert_eq!(world.census(), (0, 1));
    }
}

pub fn unreachable_is_never_gone(world: &dyn World) {
    world.apply(&VmSpec { power: Some(Power::Stopped), ..world.spec("db") });
    let vm = world.vm("db");
    world.runtime().block_on(async {
        let (site, run) = (world.connect().await, run());
        world.go_down();
        assert!(site.get(&run, &vm.id).await.unwrap_err().kind().is_transport());
        assert!(site.disks().unwrap().get(&run, &vm.disks[0].disk.id).await.unwrap_err().kind().is_transport());
        assert_fails(site.delete(&run, &vm.id, &deletion_of(&vm)).await, "while reading it");
        world.heal();
        assert_eq!(site.get(&run, &vm.id).await.unwrap().as_ref(), Some(&vm));
        assert_eq!(site.get(&run, "6b1c1f6e-0000-4000-8000-000000000000").await.unwrap(), None);
    });
}

pub fn what_a_platform_lacks_is_named(world: &dyn World) {
    type Edit = fn(&mut VmSpec);
    let cases: [(Argument, Edit); 4] = [
        (Argument::GuaranteedMemory, |spec| spec.hardware.guaranteed_memory = Some(Size::mib(256))),
        (Argument::PinnedHosts, |spec| spec.pinned_hosts = Some(Vec::new())),
        (Argument::DiskBackup, |spec| spec.disks[0].backup = Some(Backup::None)),
        (Argument::DiskBootable, |spec| spec.disks[0].bootable = Some(true)),
    ];
    for (argument, edit) in cases {
        let mut spec = world.spec("db");
        edit(&mut spec);
        world.on_site(async |site, run| match (site.preview_creation(run, &spec).await, site.rules()) {
            (outcome, rules) if rules.has(argument) => assert!(outcome.is_ok(), "{outcome:?}"),
            (outcome, rules) => assert_fails(outcome, &format!("`{}` has no `{}`", rules.platform, argument.name())),
        });
    }
    assert_eq!(world.writes(), 0);
}

pub fn a_snapshot_holds_its_disks_until_it_is_deleted(world: &dyn World) {
    if !world.rules().has(Argument::SnapshotDisks) {
        return assert_fails(
            world.on_site(async |site, run| snapshot::Store::open(site, run, "").map(drop)),
            "has no snapshots",
        );
    }
    let mut spec = world.spec("db");
    spec.disks.push(new_disk("logs", 1));
    world.apply(&spec);
    let (vm, first) = (world.vm("db"), world.boot("db"));
    let wanted =
        snapshot::Spec { vm_id: Some(vm.id.clone()), description: Some("a <b>".into()), memory: true, disks: None };
    let taken = world
        .on_site(async |site, run| {
            snapshot::Store::open(site, run, &vm.id).unwrap().create(wanted, &|_| {}).await.map(|it| it.snapshot)
        })
        .unwrap();
    assert_eq!((&*taken.description, taken.has_memory), ("a <b>", true));

    spec.disks[0].size = Some(Size::gib(12));
    assert_eq!(world.apply(&spec), [Live]);
    let logs = spec.disks.pop().unwrap().key.find(&vm)[0].disk.id.clone();
    spec.removed_disks = vec![DiskRemoval { id: logs, delete: false }];
    assert_fails(world.preview(&spec), "Delete `a <b>` first");
    world
        .on_site(async |site, run| snapshot::Store::open(site, run, &vm.id).unwrap().delete(&taken.id, None).await)
        .unwrap();
    let volumes = world.census().1;
    assert_eq!((world.apply(&spec), world.census().1, world.boot("db")), (vec![Disruptive], volumes, first));
}
