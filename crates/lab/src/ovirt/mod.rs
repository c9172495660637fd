//! An emulated oVirt 4.5 engine, and the handles with which tests set it up, disturb it and judge what happened.
//!
//! A request passes through `api` (login, routing, search, views), which uses `wire` for the encodings and `commands`
//! for every change to the `model`. Invariant: what is not emulated is answered with 501, never with a success.

mod api;
mod commands;
mod failure;
mod model;
mod operator;
mod ovn;
mod seed;
mod truth;
mod varied;
mod wire;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use crate::{Effect, Fault, FaultHandle, Faults, Journal, Request};
pub use model::Medium;
pub use operator::Operator;
pub use ovn::OvnMode;
pub use seed::{HostSpec, TemplateDisk, TemplateSpec, UnknownName};
pub use truth::{
    Behaviour, Boot, BootDisk, BootNic, BootPort, DiskContent, DiskRecord, Harm, HarmKind, TemplateRecord,
};

use crate::serve::Server;
use crate::tls;
use api::{Account, Api, Imageio, Provider};
use model::{API, Endpoints, GIB, Pace, Timeline, World};

/// How to start an [`Engine`].
#[derive(Clone, Debug)]
pub struct Options {
    /// How many running VMs, `vm0001` and on, exist from the start.
    pub vms: usize,
    /// Those VMs differ in all that an import must get right, their names included, and not all of them run.
    pub varied: bool,
    /// About how long one operation takes.
    pub step: Duration,
    /// Works at a real engine's pace instead, at which storage tasks end only on a round of this length. A real
    /// engine's is 10 s, and everything else that takes time is scaled with it.
    pub round: Option<Duration>,
    /// Time passes only through [`Engine::advance`] and [`Engine::settle`], so a test can stand in a passing state.
    pub manual_clock: bool,
    /// What the engine's visits do to a port's fixed address.
    pub ovn_mode: OvnMode,
    /// Where requests are recorded; the parts of one lab share it.
    pub journal: Journal,
    /// The faults in force; the parts of one lab share them.
    pub faults: Faults,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            vms: 0,
            varied: false,
            step: Duration::from_millis(200),
            round: None,
            manual_clock: false,
            ovn_mode: OvnMode::default(),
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
    /// The name of an account that is no administrator.
    pub user_name: String,
    /// That account's password.
    pub user_password: String,
    /// The OVN provider's Neutron server, without a path.
    pub neutron_url: String,
    /// The OVN provider's Keystone server, ending in `/v2.0`.
    pub keystone_url: String,
}

/// A running engine. Dropping it stops it.
pub struct Engine {
    api: Arc<Api>,
    server: Server,
    _companions: Vec<Server>,
    ca_pem: String,
    journal: Journal,
    faults: Faults,
}

impl Engine {
    /// Starts an engine on a free loopback port, on the current Tokio runtime.
    pub async fn start(options: Options) -> io::Result<Self> {
        let Options { vms, varied, step, round, manual_clock, ovn_mode, journal, faults } = options;
        let mut world = World::new(Pace { step, round }, Timeline::new(manual_clock));
        world.ovn.mode = ovn_mode;
        world.seed(if varied { 0 } else { vms }).map_err(io::Error::other)?;
        let api = Arc::new(Api::new(world));
        let (tls, ca_pem) = tls::loopback_identity().map_err(io::Error::other)?;
        let tls = Some(tls);
        let server = Server::start(Arc::clone(&api), tls.clone(), journal.clone(), faults.clone()).await?;
        let provider = |half| Server::start(Arc::new(half), tls.clone(), journal.clone(), faults.clone());
        let keystone = provider(Provider::Keystone(Arc::clone(&api))).await?;
        let neutron = provider(Provider::Neutron(Arc::clone(&api))).await?;
        let imageio = Server::start(Arc::new(Imageio(Arc::clone(&api))), tls, journal.clone(), faults.clone()).await?;
        api.world().endpoints = Endpoints { keystone: keystone.url(), neutron: neutron.url(), imageio: imageio.url() };
        let engine = Self { api, server, _companions: vec![keystone, neutron, imageio], ca_pem, journal, faults };
        if varied {
            engine.add_varied(vms)?;
        }
        Ok(engine)
    }

    /// Makes the VMs in no time and with room to spare, and leaves no record of it.
    fn add_varied(&self, vms: usize) -> io::Result<()> {
        let pace = std::mem::replace(&mut self.api.world().pace, Pace::INSTANT);
        self.api.world().inventory.hosts.iter_mut().for_each(|host| host.memory += vms as u64 * GIB);
        varied::populate(self, vms)?;
        let mut world = self.api.world();
        (world.pace, world.audit, world.truth) = (pace, Default::default(), Default::default());
        Ok(())
    }

    /// The address and the credentials.
    pub fn access(&self) -> Access {
        let Endpoints { keystone, neutron, .. } = self.api.world().endpoints.clone();
        let sso = self.api.sso();
        Access {
            url: format!("{}{API}", self.server.url()),
            username: Account::Admin.username().to_owned(),
            password: sso.password(Account::Admin).to_owned(),
            ca_pem: self.ca_pem.clone(),
            user_name: Account::User.username().to_owned(),
            user_password: sso.password(Account::User).to_owned(),
            neutron_url: neutron,
            keystone_url: format!("{keystone}/v2.0"),
        }
    }

    /// How many TCP connections the engine itself has accepted.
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

    /// Replaces all hosts. No VM may be running.
    pub fn set_hosts(&self, hosts: Vec<HostSpec>) -> Result<(), UnknownName> {
        self.api.world().set_hosts(hosts)
    }

    /// Adds a data center and returns its id. It has one cluster with the host `<cluster>-host1`, the domain
    /// `<name>-data1`, and for each of `networks` a network and a profile of that name.
    pub fn add_data_center(&self, name: &str, cluster: &str, networks: &[&str]) -> String {
        self.api.world().add_data_center(name, cluster, networks).to_string()
    }

    /// Records a snapshot of the disks that each VM of this name has now, at once.
    pub fn add_snapshot(&self, vm: &str, description: &str) {
        let mut world = self.api.world();
        let now = world.timeline.timestamp();
        for vm in world.vms.values_mut().filter(|other| other.name == vm) {
            let disks = vm.attachments.iter().map(|attachment| attachment.disk).collect();
            vm.take_snapshot(description, disks, false, now);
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

    /// Each NIC that was plugged into a running VM under this name, as its guest first saw it, oldest first.
    pub fn hot_plugs(&self, vm: &str) -> Vec<BootNic> {
        self.api.world().truth.hot_plugs.get(vm).cloned().unwrap_or_default()
    }

    /// The NICs that are plugged into the VM of this name, as they are now.
    pub fn plugged_nics(&self, vm: &str) -> Vec<BootNic> {
        let world = self.api.world();
        let nics = world.vms.values().filter(|other| other.name == vm).flat_map(|vm| vm.guest_nics());
        nics.map(|(_, nic)| BootNic::of(&world, nic)).collect()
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

    /// What was uploaded to the disk with this id, or to the disk that it was copied from. `None` if nothing was.
    pub fn disk_content(&self, id: &str) -> Option<DiskContent> {
        let bytes = self.api.world().disk(id.parse().ok()?).ok()?.content.clone()?.bytes;
        Some(DiskContent { length: bytes.length().ok()?, sha256: bytes.sha256().ok()? })
    }

    /// All templates, oldest first.
    pub fn templates(&self) -> Vec<TemplateRecord> {
        let record = |template: &model::Template| TemplateRecord {
            id: template.id.to_string(),
            name: template.name.clone(),
            version: template.version_number,
            sealed: template.sealed,
        };
        self.api.world().templates.iter().map(record).collect()
    }

    /// The password that the engine keeps in the `initialization` of the VM of this name.
    pub fn stored_password(&self, vm: &str) -> Option<String> {
        let world = self.api.world();
        let mut namesakes = world.vms.values().filter(|other| other.name == vm);
        namesakes.find_map(|vm| vm.settings.text(model::Settings::PASSWORD).map(str::to_owned))
    }

    /// Changes [`Options::round`] for the work that begins from now on.
    pub fn set_round(&self, round: Option<Duration>) {
        self.api.world().pace.round = round;
    }

    /// Does the next piece of the work that the request with this correlation id began, ahead of all other work, and
    /// returns how early that was. `None` if the work is over.
    pub fn hasten(&self, correlation: &str) -> Option<Duration> {
        self.api.world().hasten(correlation)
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
