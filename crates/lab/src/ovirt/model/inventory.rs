//! What VMs live in and refer to: data centers, clusters, hosts, storage and tags.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{AffinityGroup, Network, Profile};
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::wire::Doc;

#[derive(Default)]
pub struct Inventory {
    pub data_centers: Vec<DataCenter>,
    pub clusters: Vec<Cluster>,
    pub hosts: Vec<Host>,
    pub domains: Vec<Domain>,
    pub networks: Vec<Network>,
    pub profiles: Vec<Profile>,
    pub tags: Vec<Tag>,
    pub affinity_groups: Vec<AffinityGroup>,
}

pub struct DataCenter {
    pub id: Uuid,
    pub name: String,
}

pub struct Cluster {
    pub id: Uuid,
    pub name: String,
    pub data_center: Uuid,
    /// Whether each attached network is required.
    pub networks: BTreeMap<Uuid, bool>,
}

impl Cluster {
    pub const FIRMWARE: &str = "q35_ovmf";
}

pub struct Host {
    pub id: Uuid,
    pub name: String,
    pub address: String,
    pub cluster: Uuid,
    pub memory: u64,
    pub status: &'static str,
}

impl Host {
    pub const UP: &str = "up";
    pub const SOCKETS: u64 = 2;
    pub const CORES: u64 = 32;
    pub const CPUS: u64 = Self::SOCKETS * Self::CORES;

    pub fn address(&self) -> String {
        self.address.clone()
    }
}

pub struct Domain {
    pub id: Uuid,
    pub name: String,
    pub data_center: Uuid,
    /// Block storage rather than files.
    pub block: bool,
    pub capacity: u64,
}

pub struct Tag {
    pub id: Uuid,
    pub name: String,
    pub description: Option<String>,
    pub parent: Option<Uuid>,
}

/// An entity that a request can refer to by id or by name.
pub trait Named {
    /// What the engine's messages call the type.
    const KIND: &'static str;
    fn id(&self) -> Uuid;
    fn name(&self) -> &str;
}

macro_rules! named {
    ($($entity:ty => $kind:literal),*) => {$(
        impl Named for $entity {
            const KIND: &'static str = $kind;
            fn id(&self) -> Uuid {
                self.id
            }
            fn name(&self) -> &str {
                &self.name
            }
        }
    )*};
}

named!(
    DataCenter => "DataCenter", Cluster => "Cluster", Host => "Host", Domain => "StorageDomain", Network => "Network",
    Profile => "VnicProfile", Tag => "Tag", super::Template => "Template", AffinityGroup => "AffinityGroup"
);

pub fn find<T: Named>(entities: &[T], id: Uuid) -> Result<&T> {
    entities.iter().find(|entity| entity.id() == id).ok_or(Failure::NOT_FOUND)
}

pub fn find_mut<T: Named>(entities: &mut [T], id: Uuid) -> Result<&mut T> {
    entities.iter_mut().find(|entity| entity.id() == id).ok_or(Failure::NOT_FOUND)
}

/// The entity that a body refers to. An id wins over a name, and of several namesakes the oldest does.
pub fn resolve<'a, T: Named>(entities: &'a [T], reference: &Doc) -> Result<&'a T> {
    if let Some(id) = reference.id("id") {
        return find(entities, id).map_err(|_| Failure::no_entity(format!("{}: id={id}", T::KIND)));
    }
    let name = reference.text("name").ok_or_else(|| Failure::incomplete(T::KIND, "id|name", "lookup"))?;
    let found = entities.iter().find(|entity| entity.name() == name);
    found.ok_or_else(|| Failure::no_entity(format!("{}: name={name}", T::KIND)))
}

impl Inventory {
    pub fn data_center_of(&self, cluster: Uuid) -> Result<Uuid> {
        Ok(find(&self.clusters, cluster)?.data_center)
    }

    /// The tag and those above it, up to the root.
    pub fn lineage(&self, tag: Uuid) -> impl Iterator<Item = &Tag> {
        std::iter::successors(find(&self.tags, tag).ok(), |tag| find(&self.tags, tag.parent?).ok())
    }
}
