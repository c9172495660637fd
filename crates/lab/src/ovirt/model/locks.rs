//! The locks that commands take, which no status shows.
//!
//! Any number of commands can share a lock, so a VM's disks can grow together while the VM is edited. A command that
//! needs the lock alone, such as a start, loses against any of them, and is told the holder's reason.

use std::collections::HashMap;
use std::time::Duration;

use uuid::Uuid;

use super::{Task, World};
use crate::ovirt::failure::{Busy, Doing, Result};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Lock {
    VmName(String),
    Vm(Uuid),
    Disk(Uuid),
    Template(Uuid),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Exclusive,
    Shared,
}

#[derive(Default)]
pub struct Locks {
    holders: HashMap<Lock, Vec<Holder>>,
    issued: u64,
}

struct Holder {
    ticket: u64,
    mode: Mode,
    reason: Busy,
}

impl World {
    /// Holds `lock` for work that lasts `length`, and a moment longer: a status never proves that a lock is gone.
    pub fn hold(&mut self, lock: Lock, mode: Mode, reason: Busy, length: Duration) {
        self.hold_exactly(lock, mode, reason, length + self.length(Task::Linger));
    }

    pub fn hold_exactly(&mut self, lock: Lock, mode: Mode, reason: Busy, length: Duration) {
        self.locks.issued += 1;
        let ticket = self.locks.issued;
        self.locks.holders.entry(lock.clone()).or_default().push(Holder { ticket, mode, reason });
        self.after(length, move |world| {
            let mut holders = world.locks.holders.remove(&lock).unwrap_or_default();
            holders.retain(|holder| holder.ticket != ticket);
            world.locks.holders.extend((!holders.is_empty()).then_some((lock, holders)));
            Ok(())
        });
    }

    /// Checks that a command could take `lock` in this mode.
    pub fn check_lock(&self, lock: &Lock, mode: Mode, doing: Doing) -> Result<()> {
        let mut holders = self.locks.holders.get(lock).into_iter().flatten();
        let rival = holders.find(|holder| mode == Mode::Exclusive || holder.mode == Mode::Exclusive);
        rival.map_or(Ok(()), |holder| Err(doing.busy(&holder.reason)))
    }
}
