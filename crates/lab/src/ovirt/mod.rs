//! An emulated oVirt 4.5 engine, and the handles with which tests set it up, disturb it and judge what happened.
//!
//! A request passes through `api` (login, routing, search, views), which uses `wire` for the encodings and `commands`
//! for every change to the `model`. Invariant: what is not emulated is answered with 501, never with a success.

mod api;
mod commands;
mod failure;
mod model;
mod seed;
mod truth;
mod wire;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, header};
use serde_json::Value;

pub use crate::{Effect, Fault, FaultHandle, Faults, Journal, Request};
pub use seed::{TemplateDisk, TemplateSpec, UnknownName};
pub use truth::{Behaviour, Boot, BootDisk, BootNic, DiskRecord, Harm, HarmKind};

use crate::message::{Incoming, JSON};
use crate::serve::Server;
use api::Api;
use model::{API, Snapshot, Timeline, World};

/// How to start an [`Engine`].
#[derive(Clone, Debug)]
pub struct Options {
    /// How many running VMs, `vm0001` and on, exist from the start.
    pub vms: usize,
    /// About how long one operation takes.
    pub step: Duration,
    /// Time passes only through [`Engine::advance`] and [`Engine::settle`], so a test can stand in a passing state.
    pub manual_clock: bool,
    /// Where requests are recorded; the parts of one lab share it.
    pub journal: Journal,
    /// The faults in force; the parts of one lab share them.
    pub faults: Faults,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            vms: 0,
            step: Duration::from_millis(200),
            manual_clock: false,
            journal: Journal::default(),
            faults: Faults::default(),
        }
    }
}

/// What a client needs in order to reach an [`Engine`].
#[derive(Clone, Debug)]
pub struct Access {
    /// The API's address, ending in `/ovirt-engine/api`.
    pub url: String,
    /// The administrator's name, with its profile.
    pub username: String,
    /// The administrator's password, different for each engine.
    pub password: String,
    /// The certificate of the engine's own CA.
    pub ca_pem: String,
}

/// A running engine. Dropping it stops it.
pub struct Engine {
    api: Arc<Api>,
    server: Server,
    journal: Journal,
    faults: Faults,
}

impl Engine {
    /// Starts an engine on a free loopback port, on the current Tokio runtime.
    pub async fn start(options: Options) -> io::Result<Self> {
        let Options { vms, step, manual_clock, journal, faults } = options;
        let mut world = World::new(step, Timeline::new(manual_clock));
        world.seed(vms).map_err(io::Error::other)?;
        let api = Arc::new(Api::new(world));
        let server = Server::start(Arc::clone(&api), journal.clone(), faults.clone()).await?;
        Ok(Self { api, server, journal, faults })
    }

    /// The address and the credentials.
    pub fn access(&self) -> Access {
        Access {
            url: format!("https://{}{API}", self.server.address),
            username: api::USERNAME.to_owned(),
            password: self.api.sso().password.clone(),
            ca_pem: self.server.ca_pem.clone(),
        }
    }

    /// How many TCP connections have been accepted.
    pub fn connections(&self) -> usize {
        self.server.connections()
    }

    /// The requests served.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The faults in force.
    pub fn faults(&self) -> &Faults {
        &self.faults
    }

    /// Somebody at the portal.
    pub fn operator(&self) -> Operator {
        Operator(Arc::clone(&self.api))
    }

    /// Makes every token issued so far invalid.
    pub fn expire_tokens(&self) {
        self.api.sso().expire_tokens();
    }

    /// Makes the VM of this name, now or once it exists, misbehave.
    pub fn set_behaviour(&self, vm: &str, behaviour: Behaviour) {
        self.api.world().behaviours.insert((vm.to_owned(), behaviour));
    }

    /// Undoes [`set_behaviour`](Self::set_behaviour).
    pub fn clear_behaviour(&self, vm: &str, behaviour: Behaviour) {
        self.api.world().behaviours.remove(&(vm.to_owned(), behaviour));
    }

    /// Adds a template and returns its id.
    pub fn add_template(&self, template: TemplateSpec) -> Result<String, UnknownName> {
        self.api.world().add_template(template).map(|id| id.to_string())
    }

    /// Adds a data center and returns its id. It has one cluster with the host `<cluster>-host1`, the domain
    /// `<name>-data1`, and for each of `networks` a network and a profile of that name.
    pub fn add_data_center(&self, name: &str, cluster: &str, networks: &[&str]) -> String {
        self.api.world().add_data_center(name, cluster, networks).to_string()
    }

    /// Records a snapshot of the disks that each VM of this name has now. The API can list it, but not make one.
    pub fn add_snapshot(&self, vm: &str, description: &str) {
        for vm in self.api.world().vms.values_mut().filter(|other| other.name == vm) {
            let disks = vm.attachments.iter().map(|attachment| attachment.disk).collect();
            vm.snapshots.push(Snapshot { id: uuid::Uuid::new_v4(), description: description.to_owned(), disks });
        }
    }

    /// Everything that interrupted a guest or destroyed data, oldest first.
    pub fn harm(&self) -> Vec<Harm> {
        self.api.world().truth.harm.clone()
    }

    /// Forgets the harm so far.
    pub fn clear_harm(&self) {
        self.api.world().truth.harm.clear();
    }

    /// Each boot of a VM under this name, oldest first. The VMs of [`Options::vms`] begin with none.
    pub fn boots(&self, vm: &str) -> Vec<Boot> {
        self.api.world().truth.boots.get(vm).cloned().unwrap_or_default()
    }

    /// The names of all VMs, sorted.
    pub fn vm_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.api.world().vms.values().map(|vm| vm.name.clone()).collect();
        names.sort();
        names
    }

    /// All disks but those of templates, sorted by alias and then by VM.
    pub fn disks(&self) -> Vec<DiskRecord> {
        let world = self.api.world();
        let records = world.disks.values().filter(|disk| !disk.in_template).map(|disk| DiskRecord {
            id: disk.id.to_string(),
            alias: disk.alias.clone(),
            size: disk.size,
            vms: world.vms_with(disk).map(|vm| vm.name.clone()).collect(),
        });
        let mut records: Vec<_> = records.collect();
        records.sort_by(|a, b| (&a.alias, &a.vms, &a.id).cmp(&(&b.alias, &b.vms, &b.id)));
        records
    }

    /// Moves the engine's clock forward.
    pub fn advance(&self, time: Duration) {
        self.api.world().skip(time);
    }

    /// Returns when no timed work is pending and no lock is held.
    pub async fn settle(&self) {
        loop {
            let (due, manual) = {
                let timeline = &self.api.world().timeline;
                (timeline.next_due(), timeline.is_manual())
            };
            match due {
                None => return,
                Some(due) if manual => self.advance(due),
                Some(due) => tokio::time::sleep(due).await,
            }
        }
    }
}

/// Calls the API in-process under the usual rules, but needs no login, is not journalled and meets no faults.
#[derive(Clone)]
pub struct Operator(Arc<Api>);

impl Operator {
    /// Sends `body` (`Value::Null` for none) to `path`, such as `/vms?search=name=web`, and returns the status and the
    /// JSON reply (`Value::Null` if there is none).
    pub fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let json = HeaderValue::from_static(JSON);
        let reply = self.0.serve(&Incoming {
            method: method.to_uppercase(),
            target: format!("{API}{}", path.strip_prefix(API).unwrap_or(path)),
            headers: HeaderMap::from_iter([(header::ACCEPT, json.clone()), (header::CONTENT_TYPE, json)]),
            body: if body.is_null() { Vec::new() } else { body.to_string().into_bytes() },
        });
        (reply.status, serde_json::from_str(&reply.body).unwrap_or_default())
    }
}
