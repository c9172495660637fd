//! The things on a site that a spec refers to, and how a reference picks one.

use std::fmt;

use async_trait::async_trait;
use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Result, Run, Size};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::{AttachedDisk, DiskBus, Hardware, Nic, Problem, Subject};

/// The look-ups of a site. A platform may answer them from a cache.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// Every cluster.
    async fn clusters(&self, run: &Run) -> Result<Vec<Cluster>>;
    /// Every host.
    async fn hosts(&self, run: &Run) -> Result<Vec<Host>>;
    /// Every version of every template.
    async fn templates(&self, run: &Run) -> Result<Vec<Template>>;
    /// What a VM made from the template with this id starts with.
    async fn blueprint(&self, run: &Run, template_id: &str) -> Result<Blueprint>;
    /// The places that can hold disks.
    async fn storage_domains(&self, run: &Run) -> Result<Vec<StorageDomain>>;
    /// What NICs can connect to: everything, or only within the cluster with this id.
    async fn vnic_profiles(&self, run: &Run, cluster_id: Option<&str>) -> Result<Vec<VnicProfile>>;
    /// The profile that a listing lacked because a part of the platform cannot tell, or the error that says so.
    async fn unlisted_profile(&self, _run: &Run, _reference: &Reference) -> Result<Option<VnicProfile>> {
        Ok(None)
    }
    /// What a drive can hold.
    async fn media(&self, run: &Run) -> Result<Vec<Medium>>;
    /// The names that a VM's `os_type` can have.
    async fn os_types(&self, run: &Run) -> Result<Vec<String>>;
    /// Forgets what is cached, unless it is fresh, so that a miss can be confirmed.
    fn refresh(&self);
}

/// An object's id and name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Named {
    /// The platform's id.
    pub id: String,
    /// Its name, or its id again where the account may not see the name.
    pub name: String,
}

impl Named {
    /// Whether `text` is its name or its id.
    pub fn answers_to(&self, text: &str) -> bool {
        self.name == text || self.id == text
    }
}

/// An object as a user points at it: by name, by id, or by both if they agree. With neither, it is the only one.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    /// Its name.
    pub name: Option<String>,
    /// Its id.
    pub id: Option<String>,
}

impl Reference {
    /// A reference by name alone.
    pub fn by_name(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), id: None }
    }

    /// Whether this points at `object`.
    pub fn matches(&self, object: &Named) -> bool {
        self.name.as_ref().is_none_or(|name| *name == object.name) && self.id.as_ref().is_none_or(|id| *id == object.id)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name.as_deref().or(self.id.as_deref()).unwrap_or_default())
    }
}

/// A group of hosts between which VMs move.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// Its id and name.
    pub named: Named,
    /// The group of clusters that share storage and VM names.
    pub data_center: Named,
}

/// A hypervisor.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    /// Its id and name.
    pub named: Named,
    /// The id of its cluster.
    pub cluster_id: String,
    /// Where the platform reaches it.
    pub address: Option<String>,
    /// The platform's word for its condition.
    pub status: Option<String>,
    /// Its threads.
    pub cpus: Option<u64>,
    /// Its memory.
    pub memory: Option<Size>,
    /// The memory that more VMs could have.
    pub free_memory: Option<Size>,
}

impl Host {
    /// Whether it takes VMs.
    pub fn is_up(&self) -> bool {
        self.status.as_deref() == Some("up")
    }

    /// Whether an operator has taken it out of service.
    pub fn is_drained(&self) -> bool {
        matches!(self.status.as_deref(), Some("drained" | "maintenance" | "preparing_for_maintenance"))
    }
}

/// One version of a template.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// Its own id, and the name that all versions share.
    pub named: Named,
    /// The id that all versions share.
    pub family_id: String,
    /// Higher is newer.
    pub version: u64,
    /// What the version is called, if anything.
    pub version_name: String,
    /// Where it can be used, unless that is everywhere.
    pub data_center: Option<Named>,
}

/// What a VM made from a template starts with.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are those of `Vm`")]
pub struct Blueprint {
    pub template: Named,
    pub os_type: Option<String>,
    pub hardware: Hardware,
    pub missing_buses: Vec<DiskBus>,
    pub disks: Vec<AttachedDisk>,
    pub nics: Vec<Nic>,
}

/// A place that holds disks.
#[derive(Clone, Debug, PartialEq)]
pub struct StorageDomain {
    /// Its id and name.
    pub named: Named,
    /// The data center that it serves.
    pub data_center: Option<Named>,
    /// The platform's word for what backs it.
    pub backing: String,
    /// Its free space.
    pub available: Option<Size>,
    /// Whether it takes the disks for which nothing else is said.
    pub is_default: bool,
}

/// The image of a CD.
#[derive(Clone, Debug, PartialEq)]
pub struct Medium {
    /// Its id and name.
    pub named: Named,
}

/// What a NIC connects to.
#[derive(Clone, Debug, PartialEq)]
pub struct VnicProfile {
    /// Its id and name.
    pub named: Named,
    /// Its network.
    pub network: Named,
    /// That network's data center.
    pub data_center: Option<Named>,
    /// That network's VLAN.
    pub vlan: Option<u64>,
    /// Whether that network is software-defined.
    pub on_sdn: bool,
}

/// Something that a [`Reference`] can pick.
pub trait Entry: Clone {
    /// What users call this kind of thing.
    const KIND: &'static str;

    /// Its id and name.
    fn named(&self) -> &Named;

    /// What tells it from others of its name.
    fn distinction(&self) -> Option<String>;
}

fn within(data_center: Option<&Named>) -> Option<String> {
    data_center.map(|data_center| format!("in data center `{}`", data_center.name))
}

macro_rules! entries {
    ($($entry:ty, $kind:literal, $distinction:expr;)+) => {$(
        impl Entry for $entry {
            const KIND: &'static str = $kind;

            fn named(&self) -> &Named {
                &self.named
            }

            fn distinction(&self) -> Option<String> {
                let distinction: fn(&Self) -> Option<String> = $distinction;
                distinction(self)
            }
        }
    )+};
}

entries! {
    Cluster, "cluster", |cluster| within(Some(&cluster.data_center));
    Host, "host", |_| None;
    Medium, "ISO image", |_| None;
    Template, "template", |template| within(template.data_center.as_ref());
    StorageDomain, "storage domain", |domain| within(domain.data_center.as_ref());
    VnicProfile, "vNIC profile", |profile| {
        let place = within(profile.data_center.as_ref()).map(|place| format!(" {place}")).unwrap_or_default();
        Some(format!("on network `{}`{place}", profile.network.name))
    };
}

/// The one entry that `reference` points at. `scope` says where the entries are from, such as `` in cluster `Edge` ``.
pub fn pick<T: Entry>(
    entries: &[T],
    reference: &Reference,
    scope: &str,
    subject: &Subject,
) -> std::result::Result<T, Problem> {
    let kind = T::KIND;
    let problem = |message: String, hint: String| Err(Problem::new(subject.clone(), message, hint));
    let matches: Vec<_> = entries.iter().filter(|entry| reference.matches(entry.named())).collect();
    match (matches.as_slice(), &reference.id) {
        ([only], _) => Ok((*only).clone()),
        _ if *reference == Reference::default() => problem(
            format!("it has no {kind}"),
            format!(
                "Set `{}`, to one of {}.",
                subject.argument.name(),
                quoted_list(entries.iter().map(|it| &it.named().name))
            ),
        ),
        ([], Some(id)) => match entries.iter().map(T::named).find(|named| named.id == *id) {
            Some(named) => problem(
                format!("the {kind} with id `{id}` is called `{}`, not `{reference}`", named.name),
                "Give the name or the id, or make them agree.".into(),
            ),
            None => {
                problem(format!("there is no {kind} with id `{id}`{scope}"), "Check the id, or give the name.".into())
            }
        },
        ([], None) => problem(
            format!("there is no {kind} `{reference}`{scope}"),
            suggest(&reference.to_string(), entries.iter().map(|entry| entry.named().name.as_str())),
        ),
        (several, _) => {
            let line = |entry: &&T| format!("\n  {} {}", entry.named().id, entry.distinction().unwrap_or_default());
            let lines: String = several.iter().map(line).collect();
            problem(
                format!("more than one {kind} is called `{reference}`{scope}"),
                format!("Choose one by its id:{lines}"),
            )
        }
    }
}

/// Only the newest version of each template.
pub fn newest_versions(templates: &[Template]) -> Vec<Template> {
    let outdated = |template: &Template| {
        templates.iter().any(|other| other.family_id == template.family_id && other.version > template.version)
    };
    templates.iter().filter(|template| !outdated(template)).cloned().collect()
}
