//! The libvirt platform: QEMU guests on one Linux host, or on a cluster of them with no daemon of Glebe's.
//!
//! `rpc` talks to a daemon. `domain` reads and edits definitions, and `seed` builds cloud-init's disc, both without
//! I/O. `observe`, `catalog` and `storage` read one [`host::Host`], and `steps` writes to one. `cluster` finds the host.

mod catalog;
mod cluster;
mod domain;
mod host;
mod hosting;
mod observe;
mod platform;
pub mod profile;
pub mod resources;
mod rpc;
mod rules;
mod seed;
mod shared;
mod snapshots;
mod steps;
mod storage;
mod usage;
mod xml;

use glebe_core::profile::Profile;
use glebe_core::{Result, Run};
use glebe_vm::Named;
use glebe_vm::library::snapshot::PlannedDeletions;

use crate::host::Daemon;
use crate::profile::Layout;
use crate::rpc::Client;
pub use crate::rules::RULES;

/// A session with the daemons of one site.
pub struct Libvirt {
    daemons: Vec<Daemon>,
    cluster: Named,
    /// Whether the profile lists hosts, if only one. Its VMs are then made fit to migrate.
    is_cluster: bool,
    identity: String,
    emulates: bool,
    leaving_snapshots: PlannedDeletions,
    notes: parking_lot::Mutex<cluster::Notes>,
}

impl Libvirt {
    /// Connects to the daemons that `profile` describes. Of a cluster's, one is enough.
    pub async fn connect(profile: &Profile, run: &Run) -> Result<Self> {
        let emulates = profile::emulates(profile)?;
        let (cluster, identity, clients) = match profile::layout(profile)? {
            Layout::Host(address) => {
                let client = Client::new(address);
                let hostname = client.hostname(run).await?;
                // Whether the daemon adds its domain depends on the resolver's mood.
                let name = hostname.split('.').next().unwrap_or_default();
                // A local URL is the same on every machine.
                (None, format!("{} on {name}", client.address), vec![(name.to_owned(), client)])
            }
            Layout::Cluster(name, hosts) => {
                let clients = hosts.into_iter().map(|(name, address)| (name, Client::new(address)));
                (Some(named(&name)), format!("cluster {name}"), clients.collect())
            }
        };
        let site = Self {
            daemons: clients.into_iter().map(|(name, client)| Daemon::new(named(&name), client)).collect(),
            is_cluster: cluster.is_some(),
            cluster: cluster.unwrap_or(named("Default")),
            identity,
            emulates,
            leaving_snapshots: PlannedDeletions::default(),
            notes: Default::default(),
        };
        site.check_any_answers(run).await.map(|()| site)
    }

    fn domain_type(&self) -> &'static str {
        if self.emulates { "qemu" } else { "kvm" }
    }
}

/// Something whose name is unique and never changes, and so serves as its id.
fn named(name: &str) -> Named {
    Named { id: name.into(), name: name.into() }
}
