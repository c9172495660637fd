//! An emulated UCloud account with three regions, and the handles with which tests disturb it and judge what happened.
//!
//! A request passes through `gateway` (signature, project, region) to one action, which changes the `model`.
//! Invariant: an action or a parameter that is not emulated is refused, never passed over.

mod account;
mod call;
mod disks;
mod eips;
mod firewalls;
mod gateway;
mod hosts;
mod links;
mod model;
mod power;
mod vpcs;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use self::gateway::Gateway;
pub use self::model::Boot;
use self::model::World;
use crate::ovirt::HarmKind;
use crate::serve::Server;
use crate::{Faults, Journal};

/// How to start a [`Cloud`].
#[derive(Clone, Debug)]
pub struct Options {
    /// How many running hosts, `vm0001` and on, the first region has from the start.
    pub vms: usize,
    /// About how long one operation takes, and how long a new object is missing from listings.
    pub step: Duration,
    /// Where requests are recorded.
    pub journal: Journal,
    /// The faults in force.
    pub faults: Faults,
}

impl Default for Options {
    fn default() -> Self {
        Self { vms: 0, step: Duration::from_millis(200), journal: Journal::default(), faults: Faults::default() }
    }
}

/// What a client needs in order to reach a [`Cloud`].
#[derive(Clone, Debug)]
pub struct Access {
    /// The API's address.
    pub url: String,
    /// Names the account.
    pub public_key: String,
    /// Signs its requests, and is different for each cloud.
    pub private_key: String,
    /// The first region.
    pub region: &'static str,
    /// That region's first zone.
    pub zone: &'static str,
    /// The only project.
    pub project_id: &'static str,
}

/// A running cloud. Dropping it stops it.
pub struct Cloud {
    gateway: Arc<Gateway>,
    server: Server,
    options: Options,
}

impl Cloud {
    /// Starts one on a free loopback port, on the current Tokio runtime.
    pub async fn start(options: Options) -> io::Result<Self> {
        let gateway = Arc::new(Gateway::new(World::new(options.step)));
        gateway.world().seed(options.vms).map_err(|refusal| io::Error::other(refusal.message))?;
        let server = Server::start(Arc::clone(&gateway), None, options.journal.clone(), options.faults.clone()).await?;
        Ok(Self { gateway, server, options })
    }

    /// The address and the credentials.
    pub fn access(&self) -> Access {
        let (region, zone) = account::ZONES[0];
        let (public_key, private_key) = (self.gateway.public_key.clone(), self.gateway.private_key.clone());
        Access { url: self.server.url(), public_key, private_key, region, zone, project_id: account::PROJECT }
    }

    /// The requests served.
    pub fn journal(&self) -> &Journal {
        &self.options.journal
    }

    /// The faults in force.
    pub fn faults(&self) -> &Faults {
        &self.options.faults
    }

    /// Performs an action as somebody at the console would, in no time. `form` is such as `UHostId=uhost-1&Name=db`,
    /// and is about the first region unless it says otherwise.
    pub fn operate(&self, action: &str, form: &str) -> Value {
        self.settle();
        let reply = self.gateway.operate(action, form);
        self.settle();
        reply
    }

    /// Ends all work that is under way, at once.
    pub fn settle(&self) {
        self.gateway.world().settle();
    }

    /// Refuses to make a host while the account has this many.
    pub fn limit_hosts(&self, most: usize) {
        self.gateway.world().host_quota = most;
    }

    /// Has the guest of this name ignore requests to shut down.
    pub fn deafen(&self, name: &str) {
        self.gateway.world().deaf.push(name.to_owned());
    }

    /// Has the disks of the host of this name grow only with a restart.
    pub fn forbid_live_growth(&self, name: &str) {
        self.gateway.world().rigid.push(name.to_owned());
    }

    /// Each boot of a host under this name, oldest first.
    pub fn boots(&self, name: &str) -> Vec<Boot> {
        self.gateway.world().boots.iter().filter(|boot| boot.name == name).cloned().collect()
    }

    /// What has interrupted a guest or destroyed data since this was last asked.
    pub fn take_harm(&self) -> Vec<HarmKind> {
        std::mem::take(&mut self.gateway.world().harm)
    }

    /// The id of everything that has been bought, oldest first, also if it is gone again.
    pub fn purchases(&self) -> Vec<String> {
        self.gateway.world().purchases.clone()
    }

    /// The ids of the purchases that still exist.
    pub fn holdings(&self) -> Vec<String> {
        let world = self.gateway.world();
        world.purchases.iter().filter(|id| world.has(id)).cloned().collect()
    }
}
