//! What VMs are made from and kept as: images, templates and snapshots.
//!
//! Each has a small trait for the platform, and a `Store` that makes a kind of object of it.

pub mod image;
pub mod snapshot;
pub mod template;

use glebe_core::Run;

pub use self::image::Images;
pub use self::snapshot::Snapshots;
pub use self::template::Templates;
use crate::{Argument, Failure, Outcome, Problem, Site, Vm};

/// The parts of a platform that hold them. It has only those that it names.
pub trait Library: Send + Sync {
    /// Disks that are uploaded from files.
    fn images(&self) -> Option<&dyn Images> {
        None
    }

    /// Templates that are made from VMs.
    fn templates(&self) -> Option<&dyn Templates> {
        None
    }

    /// Snapshots of VMs.
    fn snapshots(&self) -> Option<&dyn Snapshots> {
        None
    }
}

/// The part, or the error that names it and the platform that lacks it.
fn offered<T>(site: &dyn Site, part: Option<T>, what: &str, argument: Argument) -> Outcome<T> {
    let lacking = || format!("the platform `{}` has no {what}", site.rules().platform);
    part.ok_or_else(|| Problem::new(argument, lacking(), "Remove the resource, or use another site.").into())
}

/// The VM that something is to be made from.
async fn source_vm(site: &dyn Site, run: &Run, id: &str) -> Outcome<Vm> {
    let missing = || Problem::new(Argument::Vm, format!("there is no VM with id `{id}`"), "Give the VM's `id`.").into();
    site.get(run, id).await.map_err(Failure::during("reading its VM"))?.ok_or_else(missing)
}
