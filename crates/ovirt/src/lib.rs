//! The oVirt platform, also for zVirt, OLVM and RHV.
//!
//! `api` is generated, `client` sends it, `observe` and `inventory` read, `listings` and `survey` share reads between VMs, and `steps` writes. `ovn` is the
//! generated client of the SDN, and `ports` keeps the VMs' places on it.

pub mod api;
mod client;
mod convert;
mod first_boot;
mod holders;
mod hosting;
mod identity;
mod inventory;
mod library;
mod listings;
mod next_run;
mod observe;
pub mod ovn;
mod platform;
mod ports;
pub mod profile;
#[cfg(test)]
mod recordings;
pub mod resources;
mod rules;
#[cfg(test)]
mod scenarios;
mod steps;
mod survey;
mod systems;
mod usage;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use glebe_core::profile::Profile;
use glebe_core::{Result, Run};
use glebe_vm::library::snapshot::PlannedDeletions;
use parking_lot::Mutex;

use crate::client::Client;
use crate::inventory::Inventory;
pub use crate::rules::RULES;

/// A session with one engine.
pub struct Ovirt {
    client: Client,
    inventory: Inventory,
    known: systems::Known,
    listings: listings::Listings,
    survey: survey::Survey,
    /// How many VMs the engine had at the login. Only an administrator is told.
    estate_size: Option<u64>,
    identity: String,
    leaving_snapshots: PlannedDeletions,
    ports: ports::Shared,
    /// Whether the account has been refused a VM's tags, so that following them would fail every read.
    hides_tags: AtomicBool,
    /// By id, the `stop_time` of each unfinished VM that is known never to have run.
    unused_vms: Mutex<HashMap<String, Option<serde_json::Value>>>,
}

impl Ovirt {
    /// Logs in to the engine that `profile` describes.
    pub async fn connect(profile: &Profile, run: &Run) -> Result<Self> {
        let client = Client::new(profile, run).await?;
        // The address alone would mistake a reinstalled engine for the old one, and the id alone a restored copy.
        let root = client.root(run).await?;
        let instance =
            root.product_info.and_then(|info| info.instance_id).map(|id| format!("/{id}")).unwrap_or_default();
        let identity = format!("{}{instance}", client.authority());
        Ok(Self {
            client,
            inventory: Inventory::default(),
            known: systems::Known::default(),
            listings: listings::Listings::default(),
            survey: survey::Survey::default(),
            estate_size: root.summary.and_then(|summary| summary.vms?.total),
            identity,
            hides_tags: AtomicBool::default(),
            unused_vms: Mutex::default(),
            ports: ports::Shared::default(),
            leaving_snapshots: PlannedDeletions::default(),
        })
    }
}
