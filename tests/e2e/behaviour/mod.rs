//! The promises, written once against `Site` and kept on every platform.
//!
//! A platform joins by implementing [`World`]. What it lacks, it declares in its rules.

mod interruptions;
mod libvirt;
mod ovirt;
mod promises;
mod ucloud;

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, select_all};
use glebe_core::{CancellationToken, Impact, Run, Size};
use glebe_lab::{Fault, Faults};
use glebe_vm::plan::Change;
use glebe_vm::{
    Argument, CloudInit, Deletion, DiskKey, DiskOwnership, DiskSpec, Needs, NicSpec, Outcome, Reference, Rules, Site,
    Vm, VmSpec, Waits,
};
use tokio::runtime::Runtime;

use crate::support::{apply, preview};

/// A platform, and a view of it that does not pass through Glebe.
trait World {
    fn runtime(&self) -> &Runtime;
    /// A new session, as a new process would have.
    fn connect(&self) -> LocalBoxFuture<'_, Box<dyn Site>>;
    /// A cluster, a template whose first disk is `boot`, and a profile.
    fn names(&self) -> [&'static str; 3];
    fn rules(&self) -> &'static Rules;
    fn scale(&self) -> Scale {
        Scale { memory: [512, 640, 768].map(Size::mib), boot: [11, 12, 20], creation_writes: 8, update_writes: 6 }
    }
    /// How many writes have reached it.
    fn writes(&self) -> usize;
    /// Ends once the write at that position, counted from now, has taken effect. Its reply never arrives.
    fn hold_write(&self, position: usize) -> LocalBoxFuture<'_, ()>;
    fn go_down(&self);
    /// Ends every fault.
    fn heal(&self);
    /// Waits until the guest is up, and tells which boot that is.
    fn boot(&self, vm: &str) -> Boot;
    /// Waits until the guest has this many CPUs, this much memory, and disks of these sizes among others.
    fn await_hardware(&self, vm: &str, cpus: u64, memory: Size, disks: &[Size]);
    fn ignore_shutdowns(&self, vm: &str);
    fn attach_foreign_disk(&self, vm: &str);
    /// How many VMs there are, and how many volumes of any kind beside the templates'.
    fn census(&self) -> (usize, usize);
}

/// Sizes that a platform has, each rising, and the fewest writes that it needs for the work that is interrupted.
struct Scale {
    memory: [Size; 3],
    /// In GiB.
    boot: [u64; 3],
    creation_writes: usize,
    update_writes: usize,
}

#[derive(Debug, PartialEq)]
struct Boot {
    id: String,
    hostname: String,
}

macro_rules! on_every_platform {
    ($($module:ident::$name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn ovirt() {
                super::$module::$name(&super::ovirt::Engine::start());
            }

            #[test]
            fn ucloud() {
                super::$module::$name(&super::ucloud::Region::start());
            }

            #[test]
            #[ignore = "needs libvirt"]
            fn libvirt() {
                super::$module::$name(&super::libvirt::Host::start());
            }
        }
    )+};
}

on_every_platform!(
    promises::live_changes_reach_the_guest_and_staged_ones_wait_for_a_boot,
    promises::a_guest_is_restarted_only_with_permission_and_never_by_force,
    promises::apply_does_no_more_than_it_announced,
    promises::destroy_takes_only_what_is_the_vms_own,
    promises::unreachable_is_never_gone,
    promises::what_a_platform_lacks_is_named,
    promises::a_snapshot_holds_its_disks_until_it_is_deleted,
    interruptions::a_creation_survives_a_kill_after_each_write,
    interruptions::only_its_owner_resumes_a_creation_and_never_with_a_lower_guard,
    interruptions::an_update_survives_a_kill_after_each_write,
    interruptions::a_restart_survives_a_kill_after_each_write,
    interruptions::a_destroy_survives_a_kill_after_each_write,
);

/// The others are about what a zone does not offer, or does in its own way; `crate::zones` has those.
mod through_zones {
    use super::ovirt::Engine;
    use super::promises;

    #[test]
    fn live_changes_reach_the_guest_and_staged_ones_wait_for_a_boot() {
        promises::live_changes_reach_the_guest_and_staged_ones_wait_for_a_boot(&Engine::behind_zones());
    }

    #[test]
    fn a_guest_is_restarted_only_with_permission_and_never_by_force() {
        promises::a_guest_is_restarted_only_with_permission_and_never_by_force(&Engine::behind_zones());
    }

    #[test]
    fn apply_does_no_more_than_it_announced() {
        promises::apply_does_no_more_than_it_announced(&Engine::behind_zones());
    }
}

/// [`World::hold_write`] for an emulator whose writes are those that the faults `writes` hold.
fn hold_nth(faults: &Faults, writes: Vec<Fault>, position: usize) -> LocalBoxFuture<'_, ()> {
    let arm = move || {
        faults.clear();
        writes.iter().map(|hold| faults.add(hold.clone())).collect::<Vec<_>>()
    };
    let mut holds = arm();
    async move {
        for passed in 0.. {
            select_all(holds.iter().map(|hold| hold.held().boxed_local())).await;
            if passed == position {
                return;
            }
            // The work runs on this task too, so it cannot send its next write before the new holds are in place.
            holds.iter().for_each(|hold| hold.release());
            holds = arm();
        }
    }
    .boxed_local()
}

fn run() -> Run {
    Run::new(CancellationToken::new(), Duration::from_secs(300))
}

fn disk(key: DiskKey, gib: u64) -> DiskSpec {
    DiskSpec { size: Some(Size::gib(gib)), ..DiskSpec::new(key) }
}

fn new_disk(alias: &str, gib: u64) -> DiskSpec {
    disk(DiskKey::Create(alias.into()), gib)
}

impl dyn World + '_ {
    /// A VM with the least memory, a grown `boot` disk, a NIC and a host name.
    fn spec(&self, name: &str) -> VmSpec {
        let [cluster, template, _] = self.names().map(Reference::by_name);
        let mut spec = VmSpec {
            name: Some(name.into()),
            cluster: Some(cluster),
            template: Some(template),
            disks: vec![disk(DiskKey::Alias("boot".into()), self.scale().boot[0])],
            nics: vec![self.nic("nic1")],
            cloud_init: Some(CloudInit { hostname: Some(format!("{name}-inside")), ..CloudInit::default() }),
            ..VmSpec::default()
        };
        spec.hardware.memory = Some(self.scale().memory[0]);
        spec
    }

    /// Whether a running guest can be given this.
    fn changes_live(&self, argument: Argument) -> bool {
        self.rules().needs(argument) == Needs::Nothing
    }

    /// Asks for this many CPUs, in a way that takes a boot.
    fn reshape(&self, spec: &mut VmSpec, cpus: u32) {
        let hardware = &mut spec.hardware;
        *if self.changes_live(Argument::CpuSockets) { &mut hardware.cores } else { &mut hardware.sockets } = Some(cpus);
    }

    fn nic(&self, name: &str) -> NicSpec {
        NicSpec { name: name.into(), profile: Some(Reference::by_name(self.names()[2])), ..NicSpec::default() }
    }

    fn on_site<T>(&self, work: impl AsyncFnOnce(&dyn Site, &Run) -> T) -> T {
        self.runtime().block_on(async { work(self.connect().await.as_ref(), &run()).await })
    }

    fn vm(&self, name: &str) -> Vm {
        self.on_site(async |site, run| site.find(run, name).await.unwrap())
    }

    fn preview(&self, spec: &VmSpec) -> Outcome<Vec<Change>> {
        self.on_site(async |site, run| preview(site, run, spec).await)
    }

    /// Plans and applies, and requires that nothing is left to do or to write. Returns the impacts that it announced.
    #[track_caller]
    fn apply(&self, spec: &VmSpec) -> Vec<Impact> {
        let announced = self.on_site(async |site, run| apply(site, run, spec).await).unwrap();
        let writes = self.writes();
        assert_eq!(self.on_site(async |site, run| apply(site, run, spec).await).unwrap(), []);
        assert_eq!(self.writes(), writes);
        let mut impacts: Vec<_> = announced.iter().map(|change| change.impact).collect();
        impacts.sort_unstable();
        impacts.dedup();
        impacts
    }
}

/// The terms on which a VM goes with every disk that it has now.
fn deletion_of(vm: &Vm) -> Deletion {
    let ownership =
        DiskOwnership { recorded: vm.disks.iter().map(|have| have.disk.id.clone()).collect(), declared: Vec::new() };
    Deletion { protected: false, ownership, shutdown_limit: Waits::default().shutdown }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Outcome<T>, words: &str) {
    let explained = format!("{:?}", outcome.unwrap_err().explain("do it"));
    assert!(explained.contains(words), "expected `{words}` in {explained}");
}
