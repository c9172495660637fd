//! Requests about VMs, and what a zone says of them.

use glebe_placement::Capabilities;
use glebe_vm::plan::Change;
use glebe_vm::{Deletion, Reference, Summary, Vm, VmSpec};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

use super::Located;

/// A VM as it should be.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"spec": {"name": "web01", "template": {"name": "debian12"}}})))]
pub struct VmRequest {
    /// What is asked. Whatever is left out is not managed.
    pub spec: VmSpec,
    /// The changes of a plan. With them the VM must exist, and nothing else is done to it. Without them it is made if
    /// need be, and only live changes are allowed.
    pub announced: Option<Vec<Change>>,
    /// Keeps a new VM open to a caller that resumes by name, until `confirm`. Otherwise that ends when it is finished.
    #[serde(default)]
    pub provisional: bool,
    /// An id for the job. A request that repeats one gets that job, and starts no other.
    pub job: Option<String>,
    /// The seconds that the job may take. Defaults to 3600.
    pub timeout: Option<f64>,
    /// Between zones.
    pub handover: Option<Handover>,
}

/// What a parent says when it sends a new VM down.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Handover {
    /// Names this attempt. A child makes a VM at most once under one ticket.
    pub ticket: String,
    /// Whether the child has accepted the VM before. It must then not make it anew.
    #[serde(default)]
    pub was_accepted: bool,
    /// Whether the caller knew only the VM's name.
    #[serde(default)]
    pub by_name: bool,
    /// The static capabilities of the zones above.
    #[serde(default)]
    pub inherited: Capabilities,
}

/// Whether a zone has a VM that it was sent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Holding {
    /// If false, it will not make it under that ticket either.
    pub is_held: bool,
    /// Whether a job is at work on it.
    pub is_busy: bool,
}

/// What can be done to a VM.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Start or resume it.
    Start,
    /// Shut it down gracefully.
    Shutdown,
    /// Cut its power.
    Stop,
    /// Restart it gracefully.
    Reboot,
    /// Move it to another host of its cluster.
    Migrate,
    /// Shut it down and delete it, unless it is protected.
    Delete,
}

impl Action {
    /// As it stands in a path.
    pub fn word(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Shutdown => "shutdown",
            Self::Stop => "stop",
            Self::Reboot => "reboot",
            Self::Migrate => "migrate",
            Self::Delete => "delete",
        }
    }
}

/// The particulars of an action.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionRequest {
    /// An id for the job. A request that repeats one gets that job, and starts no other.
    pub job: Option<String>,
    /// The seconds that the job may take. Defaults to 3600.
    pub timeout: Option<f64>,
    /// For `migrate`: the name of the host. Defaults to the platform's choice.
    pub host: Option<String>,
    /// For `delete`: which disks go along. Defaults to those that the zone made for the VM.
    pub terms: Option<Deletion>,
}

/// A change to think through.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    /// What is asked.
    pub spec: VmSpec,
    /// The VM as it was read earlier. Defaults to how it is now.
    pub vm: Option<Vm>,
    /// The ids of the snapshots that will be deleted first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaving_snapshots: Vec<String>,
}

/// A deletion to think through.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeletionCheck {
    /// As for `delete`.
    pub terms: Option<Deletion>,
    /// The VM as it was read earlier. Defaults to how it is now.
    pub vm: Option<Vm>,
    /// The ids of the snapshots that will be deleted first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaving_snapshots: Vec<String>,
}

/// One VM.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VmView {
    /// Its project.
    pub project: String,
    /// The VM as its site shows it now.
    pub vm: Vm,
    /// Whether a job is at work on it.
    pub is_busy: bool,
    /// If a creation of its name would take it up, the name or id of the template that it was asked from.
    pub resumable_from: Option<Reference>,
    /// The `glebe-owner` that such a creation must name, if the VM was begun with one.
    pub resumable_by: Option<String>,
    /// Whether this zone only watches it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unmanaged: bool,
    /// One sentence for each setting that waits for a reboot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_changes: Vec<String>,
}

/// The particulars of an adoption.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdoptionRequest {
    /// Between zones: how a parent knows a VM of that name, which the child may have lost to a restore.
    pub known_as: Option<Adopted>,
}

/// A VM that a zone has taken in.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Adopted {
    /// Its id. That is the one that it was listed with, unless the zone had begun to make it under another.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Between zones: what the parent must name it with.
    pub ticket: String,
}

impl Located for VmView {
    fn ways(&mut self) -> Vec<&mut String> {
        self.vm.ways()
    }
}

/// Narrows a listing of VMs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VmQuery {
    /// Only the VM of this name.
    pub name: Option<String>,
    /// Only VMs with this tag, and those that cannot be asked.
    pub tag: Option<String>,
}

/// A part of the listing of VMs: the zone's own by id, then those that it does not manage. It may be short, or empty, and
/// still have a next.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct VmPage {
    /// Its entries.
    pub items: Vec<Listed>,
    /// The value of `after` for the next page. Null on the last.
    pub next: Option<String>,
    /// The zones that could not be asked for this page.
    pub missing: Vec<MissingZone>,
}

/// One VM of a listing.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Listed {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its project. Empty if no zone manages it.
    pub project: String,
    /// Whether this zone only watches it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unmanaged: bool,
    /// The way to its zone, as far as that is known.
    pub zone: String,
    /// What its site says. Null if its zone is missing.
    pub summary: Option<Summary>,
}

/// A zone that a listing lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MissingZone {
    /// The way to it.
    pub zone: String,
    /// What is wrong.
    pub reason: String,
}

impl Located for VmPage {
    fn ways(&mut self) -> Vec<&mut String> {
        let of_items = self.items.iter_mut().flat_map(|Listed { zone, summary, .. }| {
            let location = summary.as_mut().and_then(|summary| summary.location.as_mut());
            std::iter::once(zone).chain(location.map(|location| &mut location.zone))
        });
        of_items.chain(self.missing.iter_mut().map(|absent| &mut absent.zone)).collect()
    }
}
