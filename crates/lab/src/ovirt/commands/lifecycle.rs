//! How a VM passes from status to status once a power action has been accepted, and what its guest lives through.
//!
//! Whether the action is accepted is decided in [`super::power`].

use std::time::Duration;

use uuid::Uuid;

use super::ports::{self, Occasion};
use crate::ovirt::failure::{Busy, Result};
use crate::ovirt::model::{Code, JobId, JobStatus, Lock, Payload, Run, Status, World};
use crate::ovirt::truth::{Behaviour, Boot, HarmKind};

/// How many steps the engine waits for a guest that ignores it.
const PATIENCE: u32 = 5;

/// One power action on one VM.
#[derive(Clone, Copy)]
pub struct Action {
    vm: Uuid,
    pub job: JobId,
}

impl Action {
    /// Begins an action, which overtakes any other that is under way on the VM.
    pub fn begin(world: &mut World, vm: Uuid, correlation: &str, verb: &str) -> Result<Self> {
        let job = world.begin_job(correlation, format!("{verb} VM {}", world.vm(vm)?.name));
        if let Some(overtaken) = world.vm_mut(vm)?.job.replace(job) {
            world.end_job(overtaken, JobStatus::Failed);
        }
        Ok(Self { vm, job })
    }

    pub fn launch(self, world: &mut World, host: Uuid, payload: Option<Payload>, paused: bool) -> Result<()> {
        let started = world.timeline.timestamp();
        let vm = world.vm_mut(self.vm)?;
        vm.run = Some(Run { payload, cdrom: vm.cdrom, ..Run::new(host, started) });
        vm.stop_reason = None;
        self.log(world, Code::Starting, "VM {vm} was started by admin.");
        self.pass_through(world, Status::WaitForLaunch, world.step / 2, move |world| {
            if self.behaves(world, Behaviour::LaunchFails) {
                let exit = "VM {vm} is down with error. Exit message: qemu unexpectedly closed the monitor.";
                self.log(world, Code::DownWithError, exit);
                self.log(world, Code::StartFailed, "Failed to run VM {vm} (User: admin).");
                self.power_off(world)?;
                self.end(world, Status::Down, JobStatus::Failed)
            } else if paused {
                self.end(world, Status::Paused, JobStatus::Finished)
            } else {
                self.boot(world)
            }
        })
    }

    /// Lets the guest run from its firmware on.
    pub fn boot(self, world: &mut World) -> Result<()> {
        let vm = world.vm_mut(self.vm)?;
        let payload = vm.run.as_mut().and_then(|run| run.payload.take());
        vm.initialized = true;
        super::assign(&mut vm.guest_setup, payload.clone().map(|payload| payload.setup));
        let vm = world.vm(self.vm)?;
        let (name, boot) = (vm.name.clone(), Boot::of(world, vm, payload));
        world.truth.boots.entry(name).or_default().push(boot);
        self.pass_through(world, Status::PoweringUp, world.step / 2, move |world| {
            self.log(world, Code::Up, "VM {vm} started.");
            self.end(world, Status::Up, JobStatus::Finished)
        })
    }

    pub fn shut_down(self, world: &mut World) -> Result<()> {
        self.log(world, Code::ShutdownBegun, "VM shutdown initiated by admin on VM {vm}.");
        self.ask_guest(world, Status::PoweringDown, move |world| {
            self.hurt(world, HarmKind::Shutdown)?;
            self.log(world, Code::Down, "VM {vm} is down. Exit message: User shut down from within the guest");
            self.power_off(world)?;
            self.end(world, Status::Down, JobStatus::Finished)
        })
    }

    pub fn cut_power(self, world: &mut World) -> Result<()> {
        if world.vm_mut(self.vm)?.run.as_mut().is_some_and(|run| !std::mem::replace(&mut run.power_cut, true)) {
            self.hurt(world, HarmKind::PowerCut)?;
        }
        self.log(world, Code::Stopped, "VM {vm} powered off by admin.");
        // The guest is gone at once, but the engine learns of it only from the host's next report.
        self.pass_through(world, Status::PoweringDown, world.step / 2, move |world| {
            self.power_off(world)?;
            self.end(world, Status::Down, JobStatus::Finished)
        })
    }

    /// A reboot is cold, by way of `down`, if there is a staged configuration to apply.
    pub fn reboot(self, world: &mut World) -> Result<()> {
        self.log(world, Code::Reboot, "User admin initiated reboot of VM {vm}.");
        self.ask_guest(world, Status::RebootInProgress, move |world| {
            self.hurt(world, HarmKind::Reboot)?;
            let vm = world.vm(self.vm)?;
            let (Some(host), Some(_)) = (vm.host(), &vm.staged) else { return self.boot(world) };
            self.power_off(world)?;
            self.pass_through(world, Status::Down, world.step / 2, move |world| {
                match ports::allocate_all(world, self.vm, host, Occasion::Plug) {
                    Ok(()) => self.launch(world, host, None, false),
                    Err(_) => self.end(world, Status::Down, JobStatus::Failed),
                }
            })
        })
    }

    pub fn migrate(self, world: &mut World, host: Uuid) -> Result<()> {
        self.pass_through(world, Status::Migrating, world.step, move |world| {
            if self.behaves(world, Behaviour::MigrationFails) {
                self.log(world, Code::MigrationFailed, "Migration failed (VM: {vm}).");
                return self.end(world, Status::Up, JobStatus::Failed);
            }
            if let Some(run) = &mut world.vm_mut(self.vm)?.run {
                run.host = host;
            }
            // The guest has moved by now, so a failure here is only logged.
            let _ = ports::allocate_all(world, self.vm, host, Occasion::Migration);
            self.log(world, Code::MigrationDone, "Migration completed (VM: {vm}).");
            self.end(world, Status::Up, JobStatus::Finished)
        })
    }

    fn ask_guest(self, world: &mut World, status: Status, obey: impl Step) -> Result<()> {
        if !self.behaves(world, Behaviour::IgnoresShutdown) {
            return self.pass_through(world, status, world.step, obey);
        }
        self.pass_through(world, status, world.step * PATIENCE, move |world| {
            self.log(world, Code::ShutdownFailed, "Shutdown of VM {vm} failed.");
            self.end(world, Status::Up, JobStatus::Failed)
        })
    }

    /// Ends the VM's process. What was staged is applied a moment later, by an update that holds the VM's locks.
    fn power_off(self, world: &mut World) -> Result<()> {
        let (now, moment) = (world.timeline.timestamp(), world.step / 2);
        let nics: Vec<_> = world.vm(self.vm)?.nics.iter().map(|nic| nic.id).collect();
        nics.into_iter().for_each(|nic| ports::set_live(world, nic, false));
        let vm = world.vm_mut(self.vm)?;
        (vm.run, vm.stopped) = (None, now);
        vm.nics.iter_mut().for_each(|nic| nic.synced = true);
        if vm.staged.is_some() {
            let locks = [Lock::VmName(vm.name.clone()), Lock::Vm(vm.id)];
            world.after(moment, move |world| {
                let vm = world.vm_mut(self.vm)?;
                super::assign(&mut vm.settings, vm.staged.take());
                Ok(())
            });
            locks.into_iter().for_each(|lock| world.hold_exactly(lock, Busy::VmUpdating, moment));
        }
        Ok(())
    }

    /// Stays in `status` for `length` and then runs `next`, unless something else happens to the VM first.
    fn pass_through(self, world: &mut World, status: Status, length: Duration, next: impl Step) -> Result<()> {
        self.enter(world, status)?;
        let generation = world.vm(self.vm)?.generation;
        world
            .after(length, move |world| if world.vm(self.vm)?.generation == generation { next(world) } else { Ok(()) });
        Ok(())
    }

    fn enter(self, world: &mut World, status: Status) -> Result<()> {
        let vm = world.vm_mut(self.vm)?;
        vm.status = status;
        vm.generation += 1;
        Ok(())
    }

    fn end(self, world: &mut World, status: Status, outcome: JobStatus) -> Result<()> {
        world.end_job(self.job, outcome);
        world.vm_mut(self.vm)?.job = None;
        self.enter(world, status)
    }

    fn behaves(self, world: &World, behaviour: Behaviour) -> bool {
        world.vm(self.vm).is_ok_and(|vm| world.behaves(vm, behaviour))
    }

    fn hurt(self, world: &mut World, kind: HarmKind) -> Result<()> {
        let name = world.vm(self.vm)?.name.clone();
        world.truth.hurt(&name, kind, None);
        Ok(())
    }

    fn log(self, world: &mut World, code: Code, description: &str) {
        world.log(self.job, self.vm, code, description);
    }
}

/// The rest of an action.
trait Step: FnOnce(&mut World) -> Result<()> + Send + 'static {}

impl<F: FnOnce(&mut World) -> Result<()> + Send + 'static> Step for F {}
