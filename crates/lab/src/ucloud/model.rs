//! All that the account has, and the work that is under way on it.
//!
//! Invariant: nothing runs in the background. Whoever looks at the world first catches it up.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant, SystemTime};

use ipnet::Ipv4Net;
use serde_json::{Value, json};
use uuid::Uuid;

use super::account::Image;
use super::call::{Call, Result, refusal};
use crate::ovirt::HarmKind;

/// What every object has.
pub struct Item<T> {
    pub id: String,
    pub region: String,
    pub name: String,
    pub tag: String,
    pub remark: String,
    pub created: u64,
    /// A new object is missing from listings for a moment.
    listed_from: Instant,
    pub own: T,
}

impl<T> Item<T> {
    /// Takes the name, the business group and the remark that `call` has.
    pub fn relabel(&mut self, call: &Call) -> Result {
        let name = call.word("Name", Some(&self.name))?;
        (self.name, self.tag, self.remark) = (name, call.word("Tag", Some(&self.tag))?, call.remark(&self.remark)?);
        Ok(json!({}))
    }

    /// `fields`, with the labels.
    pub fn view(&self, mut fields: Value) -> Value {
        (fields["Name"], fields["Tag"]) = (json!(self.name), json!(self.tag));
        (fields["Remark"], fields["CreateTime"]) = (json!(self.remark), json!(self.created));
        fields
    }
}

/// The objects of one kind, and the code for one that is not among them.
pub struct Table<T> {
    pub items: Vec<Item<T>>,
    missing: u32,
}

impl<T> Table<T> {
    fn new(missing: u32) -> Self {
        Self { items: Vec::new(), missing }
    }

    /// The one whose id is in the parameter `name`.
    pub fn named(&mut self, call: &Call, name: &str) -> Result<&mut Item<T>> {
        let id = call.text(name)?;
        let found = self.items.iter_mut().find(|item| item.id == id && item.region == call.region());
        found.ok_or_else(|| refusal(self.missing, &format!("Resource [{id}] not exist")))
    }

    pub fn get(&mut self, id: &str) -> Option<&mut Item<T>> {
        self.items.iter_mut().find(|item| item.id == id)
    }

    pub fn remove(&mut self, id: &str) {
        self.items.retain(|item| item.id != id);
    }

    /// Those that a listing of `region` shows, the newest first.
    pub fn listed<'a>(&'a self, region: &'a str) -> impl Iterator<Item = &'a Item<T>> {
        let now = Instant::now();
        self.items.iter().rev().filter(move |item| item.region == region && item.listed_from <= now)
    }

    fn list_all(&mut self) {
        let now = Instant::now();
        self.items.iter_mut().for_each(|item| item.listed_from = now);
    }

    fn has(&self, id: &str) -> bool {
        self.items.iter().any(|item| item.id == id)
    }
}

pub struct Host {
    pub zone: String,
    pub state: &'static str,
    pub cpus: u64,
    pub memory: u64,
    pub machine_type: &'static str,
    pub charge_type: &'static str,
    pub image: &'static Image,
    pub boot_disk: String,
    pub vpc: String,
    pub subnet: String,
    pub address: Ipv4Addr,
    pub firewall: String,
    pub user_data: String,
}

pub struct Disk {
    pub zone: String,
    pub status: &'static str,
    pub size: u64,
    pub kind: &'static str,
    pub charge_type: &'static str,
    pub is_boot: bool,
    pub host: Option<String>,
}

pub struct Subnet {
    pub vpc: String,
    pub range: Ipv4Net,
}

pub struct Firewall {
    pub kind: &'static str,
    pub rules: Vec<Value>,
}

pub struct Eip {
    pub address: Ipv4Addr,
    pub operator: &'static str,
    pub bandwidth: u64,
    pub pay_mode: &'static str,
    pub charge_type: &'static str,
    pub host: Option<String>,
}

pub struct Link {
    pub peers: [String; 2],
    pub bandwidth: u64,
    pub charge_type: &'static str,
}

/// What a guest saw as it booted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Boot {
    /// The host's name at the time.
    pub name: String,
    /// Its CPUs.
    pub cpus: u64,
    /// Its memory in MiB.
    pub memory: u64,
    /// What cloud-init was given.
    pub user_data: String,
}

type Work = Box<dyn FnOnce(&mut World) -> Option<()> + Send>;

pub struct World {
    pub step: Duration,
    /// By due time, then by order of scheduling.
    agenda: BTreeMap<(Instant, u64), Work>,
    scheduled: u64,
    pub hosts: Table<Host>,
    pub disks: Table<Disk>,
    pub vpcs: Table<Vec<Ipv4Net>>,
    pub subnets: Table<Subnet>,
    pub firewalls: Table<Firewall>,
    pub eips: Table<Eip>,
    pub links: Table<Link>,
    pub host_quota: usize,
    pub deaf: Vec<String>,
    pub rigid: Vec<String>,
    pub boots: Vec<Boot>,
    pub harm: Vec<HarmKind>,
    pub purchases: Vec<String>,
}

impl World {
    pub fn new(step: Duration) -> Self {
        Self {
            step,
            agenda: BTreeMap::new(),
            scheduled: 0,
            hosts: Table::new(8039),
            disks: Table::new(17041),
            vpcs: Table::new(4210),
            subnets: Table::new(4210),
            firewalls: Table::new(4600),
            eips: Table::new(8039),
            links: Table::new(4210),
            host_quota: usize::MAX,
            deaf: Vec::new(),
            rigid: Vec::new(),
            boots: Vec::new(),
            harm: Vec::new(),
            purchases: Vec::new(),
        }
    }

    /// A new object, with the labels that `call` has.
    pub fn buy<T>(&mut self, call: &Call, prefix: &str, name: String, own: T) -> Result<Item<T>> {
        let (tag, remark) = (call.word("Tag", Some("Default"))?, call.remark("")?);
        let id = format!("{prefix}-{}", &Uuid::new_v4().simple().to_string()[..11]);
        let created = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        self.purchases.push(id.clone());
        Ok(Item {
            id,
            region: call.region().into(),
            name,
            tag,
            remark,
            created,
            listed_from: Instant::now() + self.step,
            own,
        })
    }

    pub fn has(&self, id: &str) -> bool {
        let Self { hosts, disks, vpcs, subnets, firewalls, eips, links, .. } = self;
        [hosts.has(id), disks.has(id), vpcs.has(id), subnets.has(id), firewalls.has(id), eips.has(id), links.has(id)]
            .contains(&true)
    }

    /// Work gives up when its subject has gone or moved on meanwhile.
    pub fn after(&mut self, steps: u32, work: impl FnOnce(&mut Self) -> Option<()> + Send + 'static) {
        self.scheduled += 1;
        self.agenda.insert((Instant::now() + self.step * steps, self.scheduled), Box::new(work));
    }

    pub fn catch_up(&mut self) {
        let now = Instant::now();
        while let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 <= now) {
            next.remove()(self);
        }
    }

    pub fn settle(&mut self) {
        while let Some((_, work)) = self.agenda.pop_first() {
            work(self);
        }
        self.hosts.list_all();
        self.disks.list_all();
        self.vpcs.list_all();
        self.subnets.list_all();
        self.firewalls.list_all();
        self.eips.list_all();
        self.links.list_all();
    }
}
