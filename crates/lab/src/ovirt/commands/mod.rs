//! Every change that the API can make, with the engine's checks in the engine's order: syntax, locks, validation.
//!
//! Invariant: a refused command has changed nothing, except where the real one is not atomic either.

pub mod affinity;
pub mod attachments;
pub mod cdrom;
pub mod configure;
pub mod create;
pub mod disks;
pub mod hosts;
mod lifecycle;
pub mod moves;
pub mod networks;
pub mod nics;
mod ports;
pub mod power;
pub mod profiles;
pub mod remove;
pub mod snapshots;
pub mod tags;
pub mod templates;
pub mod transfers;
pub mod update;

use uuid::Uuid;

use super::failure::{Busy, Doing, Failure, Result};
use super::model::{Vm, World};
use super::wire::Doc;

/// What a command is given.
pub struct Input {
    pub body: Doc,
    /// The correlation id for its job and events.
    pub correlation: String,
}

impl Input {
    /// An update may repeat the id in the URL, but not contradict it.
    fn check_id(&self, id: Uuid) -> Result<()> {
        if self.body.id("id").is_some_and(|given| given != id) {
            let detail = "Attempt to set immutable field: id".to_owned();
            return Err(Failure::Fault { status: 409, reason: "Broken immutability constraint", detail });
        }
        Ok(())
    }
}

fn check_disks_unlocked(world: &World, vm: &Vm, doing: Doing) -> Result<()> {
    let locked: Vec<_> = world.disks_of(vm).filter(|(_, disk)| disk.locked).map(|(_, disk)| &*disk.alias).collect();
    if locked.is_empty() { Ok(()) } else { Err(doing.busy(&Busy::DisksLocked(locked.join(", ")))) }
}

/// Overwrites `field` if the request gave a value for it.
fn assign<T>(field: &mut T, given: Option<impl Into<T>>) {
    if let Some(given) = given {
        *field = given.into();
    }
}
