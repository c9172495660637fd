//! Each piece of work is dropped after each of its writes in turn, as by `kill -9`, and then run again.

use glebe_core::Owner;
use glebe_vm::{Argument, DiskKey, Outcome, Power, PowerRequest, Site, Status, VmSpec};

use super::{World, apply, assert_fails, deletion_of, disk, new_disk, run};

/// Calls `case` with 0, 1 and so on, until the work that it disturbs has no write at that position.
fn at_each_write(at_least: usize, case: impl Fn(usize) -> bool) {
    let writes = (0..).find(|&position| !case(position)).unwrap();
    assert!(writes >= at_least, "only {writes} writes");
}

/// Returns whether the work got as far as the write at `position`.
fn kill<T>(world: &dyn World, position: usize, work: impl AsyncFnOnce(&dyn Site) -> Outcome<T>) -> bool {
    let was_killed = world.runtime().block_on(async {
        let site = world.connect().await;
        tokio::select! {
            biased;
            () = world.hold_write(position) => true,
            outcome = work(site.as_ref()) => outcome.map(|_| false).unwrap(),
        }
    });
    world.heal();
    was_killed
}

fn kill_apply(world: &dyn World, position: usize, spec: &VmSpec) -> bool {
    let was_killed = kill(world, position, async |site| apply(site, &run(), spec).await);
    world.apply(spec);
    was_killed
}

/// Deletes the VM, which must leave nothing behind.
#[track_caller]
fn clear(world: &dyn World, position: usize) {
    let vm = world.vm("db");
    world.on_site(async |site, run| {
        site.power(run, &vm.id, &PowerRequest::Stop).await.unwrap();
        site.delete(run, &vm.id, &deletion_of(&vm)).await.unwrap();
    });
    assert_eq!(world.census(), (0, 0), "killed at write {position}");
}

fn with_logs(world: &dyn World) -> VmSpec {
    let mut spec = world.spec("db");
    spec.disks.push(new_disk("logs", 1));
    spec
}

pub fn a_creation_survives_a_kill_after_each_write(world: &dyn World) {
    let spec = with_logs(world);
    world.apply(&spec);
    let whole = world.census();
    clear(world, 0);
    at_each_write(world.scale().creation_writes, |position| {
        let was_killed = kill_apply(world, position, &spec);
        let vm = world.vm("db");
        assert_eq!(
            (world.census(), vm.status, vm.mark, vm.nics.len()),
            (whole, Status::Running, None, 1),
            "{position}"
        );
        assert_eq!(world.boot("db").hostname, "db-inside", "{position}");
        clear(world, position);
        was_killed
    });
}

pub fn only_its_owner_resumes_a_creation_and_never_with_a_lower_guard(world: &dyn World) {
    let create = async |site: &dyn Site, owner, protects| {
        let spec = VmSpec { delete_protected: Some(protects), power: Some(Power::Stopped), ..with_logs(world) };
        site.create(&run().owned_by(Owner::new(owner, protects)), &spec, &()).await
    };
    assert!(kill(world, 1, async |site| create(site, "a", true).await));
    let (id, writes) = (world.vm("db").id, world.writes());
    world.on_site(async |site, _| {
        assert_fails(create(site, "b", true).await, "another state or a zone is making it");
        assert_fails(create(site, "a", false).await, "was begun with `delete_protected = true`");
        assert_eq!(world.writes(), writes);
        let vm = create(site, "a", true).await.unwrap().vm;
        assert_eq!((vm.id, vm.delete_protected, vm.owner), (id, true, None));
    });
}

pub fn an_update_survives_a_kill_after_each_write(world: &dyn World) {
    let (scale, resizes) = (world.scale(), world.changes_live(Argument::Memory));
    let tags = world.rules().has(Argument::Tags).then(|| vec!["new".into()]);
    let mut wanted = VmSpec { description: Some("new".into()), tags, ..with_logs(world) };
    wanted.disks[0] = disk(DiskKey::Alias("boot".into()), scale.boot[1]);
    wanted.nics.extend(world.changes_live(Argument::Nic).then(|| world.nic("nic2")));
    let (memory, sockets) = if resizes { (scale.memory[1], 2) } else { (scale.memory[0], 1) };
    (wanted.hardware.memory, wanted.hardware.sockets) = (Some(memory), Some(sockets));
    at_each_write(scale.update_writes, |position| {
        world.apply(&world.spec("db"));
        let volumes = world.census().1;
        let was_killed = kill_apply(world, position, &wanted);
        let vm = world.vm("db");
        assert_eq!(
            (world.census().1, vm.nics.len(), vm.pending_changes()),
            (volumes + 1, wanted.nics.len(), vec![]),
            "{position}"
        );
        assert_eq!((vm.hardware.memory, vm.hardware.sockets), (memory, sockets), "{position}");
        clear(world, position);
        was_killed
    });
}

pub fn a_restart_survives_a_kill_after_each_write(world: &dyn World) {
    world.apply(&world.spec("db"));
    at_each_write(5, |position| {
        let (mut spec, cpus) = (VmSpec { may_reboot: true, ..world.spec("db") }, 2 - position as u32 % 2);
        world.reshape(&mut spec, cpus);
        world.boot("db");
        let was_killed = kill_apply(world, position, &spec);
        let vm = world.vm("db");
        assert_eq!((vm.status, vm.mark, vm.hardware.cpus()), (Status::Running, None, cpus), "{position}");
        was_killed
    });
}

pub fn a_destroy_survives_a_kill_after_each_write(world: &dyn World) {
    at_each_write(2, |position| {
        world.apply(&VmSpec { power: Some(Power::Stopped), ..with_logs(world) });
        let vm = world.vm("db");
        let deletion = deletion_of(&vm);
        world.attach_foreign_disk("db");
        let was_killed = kill(world, position, async |site| site.delete(&run(), &vm.id, &deletion).await);
        world.on_site(async |site, run| site.delete(run, &vm.id, &deletion).await).unwrap();
        assert_eq!(world.census(), (0, position + 1), "each round leaves its foreign disk");
        was_killed
    });
}
