//! How a VM passes from status to status once a power action has been accepted, and what its guest lives through.
//!
//! The trap: the job of a start or a migration ends after the status shows its outcome, and that of a shutdown, a stop or
//! a reboot before it.
//!
//! Whether the action is accepted is decided in [`super::power`].

use std::time::Duration;

use uuid::Uuid;

use super::ports::{self, Occasion};
use crate::ovirt::failure::{Busy, Result};
use crate::ovirt::model::{Code, Initialization, JobId, JobStatus, Lock, Medium, Mode, Run, Status, Task, World, find};
use crate::ovirt::truth::{Behaviour, Boot, HarmKind};

/// How many times as long as a shutdown takes the engine waits for a guest that ignores it.
const PATIENCE: u32 = 5;
/// On how many hosts the engine tries a start that fails.
const ATTEMPTS: usize = 3;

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

    /// The same for an action whose job is over once the host has been asked.
    pub fn request(world: &mut World, vm: Uuid, correlation: &str, verb: &str) -> Result<Self> {
        let action = Self::begin(world, vm, correlation, verb)?;
        world.end_job(action.job, JobStatus::Finished);
        world.vm_mut(vm)?.job = None;
        Ok(action)
    }

    pub fn launch(
        self,
        world: &mut World,
        host: Uuid,
        initialization: Option<Initialization>,
        paused: bool,
    ) -> Result<()> {
        let started = world.timeline.timestamp();
        let vm = world.vm_mut(self.vm)?;
        vm.run = Some(Run { initialization, cdrom: vm.cdrom, ..Run::new(host, started) });
        vm.stop_reason = None;
        self.log_start(world, host)?;
        self.pass_through(world, Status::WaitForLaunch, world.length(Task::Launch), move |world| {
            if self.behaves(world, Behaviour::LaunchFails) {
                self.crash(world, host)
            } else if paused {
                self.end(world, Status::Paused, JobStatus::Finished)
            } else {
                self.boot(world)
            }
        })
    }

    fn log_start(self, world: &mut World, host: Uuid) -> Result<()> {
        let host = &find(&world.inventory.hosts, host)?.name;
        self.log(world, Code::Starting, &format!("VM {{vm}} was started by {{user}} (Host: {host})."));
        Ok(())
    }

    /// Only the event that tells why the guest died lacks the start's correlation id.
    fn crash(self, world: &mut World, first: Uuid) -> Result<()> {
        let cluster = world.vm(self.vm)?.cluster;
        let others = world.inventory.hosts.iter().filter(|host| host.cluster == cluster && host.id != first);
        let hosts: Vec<_> = [first].into_iter().chain(others.map(|host| host.id)).take(ATTEMPTS).collect();
        for host in hosts {
            if host != first {
                self.log_start(world, host)?;
            }
            let exit = "VM {vm} is down with error. Exit message: qemu unexpectedly closed the monitor.";
            world.notice(self.vm, Code::DownWithError, exit);
            let host = &find(&world.inventory.hosts, host)?.name;
            self.log(world, Code::StartFailedOnHost, &format!("Failed to run VM {{vm}} on Host {host}."));
        }
        self.log(world, Code::StartFailed, "Failed to run VM {vm}  (User: {user}).");
        self.power_off(world)?;
        self.end(world, Status::Down, JobStatus::Failed)
    }

    /// The VM still reads `up`, and is locked, while the disks for its memory are made.
    pub fn suspend(self, world: &mut World) -> Result<()> {
        let length = world.length(Task::AddDisk);
        world.hold(Lock::Vm(self.vm), Mode::Exclusive, Busy::VmHibernating, length);
        self.pass_through(world, Status::Up, length, move |world| {
            world.end_job(self.job, JobStatus::Finished);
            world.vm_mut(self.vm)?.job = None;
            self.pass_through(world, Status::SavingState, world.length(Task::ShutDown), move |world| {
                self.release_ports(world)?;
                self.log(world, Code::Suspended, "VM {vm} is suspended.");
                self.end(world, Status::Suspended, JobStatus::Finished)
            })
        })
    }

    /// Lets a suspended guest go on where it was.
    pub fn restore(self, world: &mut World, host: Uuid) -> Result<()> {
        world.vm_mut(self.vm)?.run.iter_mut().for_each(|run| run.host = host);
        self.log_start(world, host)?;
        self.pass_through(world, Status::WaitForLaunch, world.length(Task::Launch), move |world| {
            self.pass_through(world, Status::RestoringState, world.length(Task::Boot), move |world| {
                self.end(world, Status::Up, JobStatus::Finished)
            })
        })
    }

    /// Lets the guest run from its firmware on.
    pub fn boot(self, world: &mut World) -> Result<()> {
        let vm = world.vm_mut(self.vm)?;
        let initialization = vm.run.as_mut().and_then(|run| run.initialization.take());
        vm.initialized = true;
        let seeded = || Medium::of_payload(vm.payload.as_ref()?).guest_setup(&vm.nics);
        let setup = initialization.clone().map(|it| it.setup).or_else(seeded);
        super::assign(&mut vm.guest_setup, setup);
        let vm = world.vm(self.vm)?;
        let (name, boot) = (vm.name.clone(), Boot::of(world, vm, initialization.as_ref()));
        world.truth.boots.entry(name).or_default().push(boot);
        self.pass_through(world, Status::PoweringUp, world.length(Task::Boot), move |world| {
            self.log(world, Code::Up, "VM {vm} started.");
            self.set_unheard(world, true)?;
            world.after(world.length(Task::Agent), move |world| self.set_unheard(world, false));
            self.end(world, Status::Up, JobStatus::Finished)
        })
    }

    fn set_unheard(self, world: &mut World, unheard: bool) -> Result<()> {
        world.vm_mut(self.vm).map(|vm| vm.run.iter_mut().for_each(|run| run.unheard = unheard))
    }

    pub fn shut_down(self, world: &mut World) -> Result<()> {
        self.log(world, Code::ShutdownBegun, "VM shutdown initiated by {user} on VM {vm}.");
        self.ask_guest(world, Status::PoweringDown, move |world| {
            self.hurt(world, HarmKind::Shutdown)?;
            world.notice(self.vm, Code::Down, "VM {vm} is down. Exit message: User shut down from within the guest");
            self.power_off(world)?;
            self.end(world, Status::Down, JobStatus::Finished)
        })
    }

    pub fn cut_power(self, world: &mut World) -> Result<()> {
        if world.vm_mut(self.vm)?.run.as_mut().is_some_and(|run| !std::mem::replace(&mut run.power_cut, true)) {
            self.hurt(world, HarmKind::PowerCut)?;
        }
        self.log(world, Code::Stopped, "VM {vm} powered off by {user}.");
        // The guest is gone at once, but the engine learns of it only from the host's next report.
        let status = world.vm(self.vm)?.status;
        self.pass_through(world, status, world.length(Task::Report), move |world| {
            self.power_off(world)?;
            self.end(world, Status::Down, JobStatus::Finished)
        })
    }

    /// A reboot is cold, by way of `down`, if there is a staged configuration to apply.
    pub fn reboot(self, world: &mut World) -> Result<()> {
        self.log(world, Code::Reboot, "User {user} initiated reboot of VM {vm}.");
        self.ask_guest(world, Status::RebootInProgress, move |world| {
            self.hurt(world, HarmKind::Reboot)?;
            let vm = world.vm(self.vm)?;
            let (Some(host), Some(_)) = (vm.host(), &vm.staged) else { return self.boot(world) };
            self.power_off(world)?;
            self.pass_through(world, Status::Down, world.length(Task::Report), move |world| {
                match ports::allocate_all(world, self.vm, host, Occasion::Plug) {
                    Ok(()) => self.launch(world, host, None, false),
                    Err(_) => self.end(world, Status::Down, JobStatus::Failed),
                }
            })
        })
    }

    pub fn migrate(self, world: &mut World, host: Uuid) -> Result<()> {
        let (length, name) = (world.length(Task::Migrate), world.vm(self.vm)?.name.clone());
        self.pass_through(world, Status::Migrating, length, move |world| {
            if self.behaves(world, Behaviour::MigrationFails) {
                self.log(world, Code::MigrationFailed, "Migration failed (VM: {vm}).");
                return self.end(world, Status::Up, JobStatus::Failed);
            }
            world.vm_mut(self.vm)?.run.iter_mut().for_each(|run| run.host = host);
            // The ports are reset while the VM already reads `up`, just before the job ends.
            world.after(world.length(Task::Linger), move |world| {
                self.log(world, Code::MigrationDone, "Migration completed (VM: {vm}).");
                // The guest has moved by now, so a failure here changes nothing.
                ports::allocate_all(world, self.vm, host, Occasion::Migration)
            });
            self.end(world, Status::Up, JobStatus::Finished)
        })?;
        world.hold(Lock::Vm(self.vm), Mode::Exclusive, Busy::VmMigrating(name), length);
        Ok(())
    }

    fn ask_guest(self, world: &mut World, status: Status, obey: impl Step) -> Result<()> {
        let length = world.length(Task::ShutDown);
        if !self.behaves(world, Behaviour::IgnoresShutdown) {
            return self.pass_through(world, status, length, obey);
        }
        self.pass_through(world, status, length * PATIENCE, move |world| {
            world.notice(self.vm, Code::ShutdownFailed, "Shutdown of VM {vm} failed.");
            self.end(world, Status::Up, JobStatus::Failed)
        })
    }

    /// Ends the VM's process. What was staged is applied a moment later, by an update that holds the VM's locks.
    fn power_off(self, world: &mut World) -> Result<()> {
        let (now, moment) = (world.timeline.timestamp(), world.length(Task::Report));
        self.release_ports(world)?;
        let vm = world.vm_mut(self.vm)?;
        (vm.run, vm.stopped) = (None, now);
        vm.nics.iter_mut().for_each(|nic| nic.synced = true);
        if vm.staged.is_some() {
            let locks = [(Lock::VmName(vm.name.clone()), Mode::Exclusive), (Lock::Vm(vm.id), Mode::Shared)];
            world.after(moment, move |world| {
                let vm = world.vm_mut(self.vm)?;
                super::assign(&mut vm.settings, vm.staged.take());
                // That update always asks for the payload to be cleared.
                vm.payload = None;
                Ok(())
            });
            locks.into_iter().for_each(|(lock, mode)| world.hold_exactly(lock, mode, Busy::VmUpdating, moment));
        }
        Ok(())
    }

    fn release_ports(self, world: &mut World) -> Result<()> {
        let nics: Vec<_> = world.vm(self.vm)?.nics.iter().map(|nic| nic.id).collect();
        nics.into_iter().for_each(|nic| ports::set_live(world, nic, false));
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
        if let Some(job) = world.vm_mut(self.vm)?.job.take() {
            world.end_job_after(job, outcome, Duration::ZERO);
        }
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
