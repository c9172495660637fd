//! The libvirt platform: QEMU guests on one Linux host.
//!
//! `rpc` talks to the daemon. `domain` reads and edits definitions, and `seed` builds cloud-init's disc, both without
//! I/O. `observe`, `catalog` and `storage` read, and `steps` writes.

mod catalog;
mod domain;
mod hosting;
mod observe;
mod platform;
pub mod profile;
mod rpc;
mod rules;
mod seed;
mod snapshots;
mod steps;
mod storage;
mod usage;
mod xml;

use std::sync::atomic::AtomicBool;

use glebe_core::profile::Profile;
use glebe_core::{Error, Result, Run};
use glebe_vm::Named;
use glebe_vm::library::snapshot::PlannedDeletions;

use crate::rpc::{Address, Client};
pub use crate::rules::RULES;

/// A session with one host's daemon.
pub struct Libvirt {
    client: Client,
    host: Named,
    identity: String,
    emulates: bool,
    /// Whether the next listing of volumes must have the pools look at their folders first.
    must_rescan: AtomicBool,
    leaving_snapshots: PlannedDeletions,
}

impl Libvirt {
    /// Connects to the daemon that `profile` describes.
    pub async fn connect(profile: &Profile, run: &Run) -> Result<Self> {
        let emulates = profile::emulates(profile)?;
        let missing = || Error::invalid("no `url` is given for libvirt").with_hint(rpc::URL_FORMS);
        let address = Address::parse(profile.url.as_deref().ok_or_else(missing)?)?;
        let place = address.to_string();
        let client = Client::new(address);
        let hostname = client.hostname(run).await?;
        // Whether the daemon adds its domain depends on the resolver's mood.
        let name = hostname.split('.').next().unwrap_or_default();
        Ok(Self {
            client,
            // A local URL is the same on every machine.
            identity: format!("{place} on {name}"),
            host: named(name),
            emulates,
            must_rescan: AtomicBool::default(),
            leaving_snapshots: PlannedDeletions::default(),
        })
    }
}

/// Something whose name is unique and never changes, and so serves as its id.
fn named(name: &str) -> Named {
    Named { id: name.into(), name: name.into() }
}

/// The host is a cluster of its own.
fn cluster() -> Named {
    named("Default")
}
