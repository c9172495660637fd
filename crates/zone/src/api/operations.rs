//! Requests about a VM's snapshots and console, and for work on a zone's sites.

use glebe_vm::library::snapshot::Snapshot;
use glebe_vm::{Departure, Drain, Named, Reversion};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

use super::{DiskRequest, SentFile};

/// Which snapshot's disks are wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SnapshotQuery {
    /// The id of a snapshot whose `disks` are to be filled in.
    pub disks_of: Option<String>,
}

/// One snapshot.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SnapshotView {
    /// What its site lists.
    pub snapshot: Snapshot,
    /// The ids and aliases of its disks, if they were asked for.
    pub disks: Option<Vec<Named>>,
}

/// A snapshot to think through.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SnapshotCheck {
    /// Whether to save the guest's memory.
    pub memory: bool,
    /// The aliases or ids of the disks to include. Defaults to all.
    pub disks: Option<Vec<String>>,
}

/// A reversion to think through.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReversionCheck {
    /// The snapshot's description or id.
    pub snapshot: String,
}

/// What can be done with a VM's snapshots.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum SnapshotOrder {
    /// Take one.
    Take {
        /// What to call it.
        description: String,
        /// What it holds.
        #[serde(default)]
        content: SnapshotCheck,
    },
    /// Delete the one with this id, and keep the VM's present data.
    Delete(String),
    /// Put the VM back, with the losses that `plan-revert` named and no others.
    Revert(Reversion),
}

/// Work on a VM's snapshots.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SnapshotRequest {
    /// What to do.
    pub order: SnapshotOrder,
    /// An id for the job. A request that repeats one gets that job, and starts no other.
    pub job: Option<String>,
    /// The seconds that the job may take. Defaults to 3600.
    pub timeout: Option<f64>,
}

/// The way to a guest's screen.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ConsoleFile {
    /// A file for `remote-viewer`, with a password that holds for a short time.
    pub viewer_file: String,
}

/// A drain to think through.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DrainCheck {
    /// The host's name, with its site's in front where that is needed: `prod/host1`.
    pub host: String,
}

/// Work on a site that is about no single VM of the zone's.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Operation {
    /// Take a host out of service, or back. This moves no VM.
    Drain {
        /// As in `plan-drain`.
        host: String,
        /// How far.
        drain: Drain,
    },
    /// Move a VM off a host, whoever manages it.
    Evacuate {
        /// As in `plan-drain`.
        host: String,
        /// An entry of the reply to that.
        departure: Departure,
    },
    /// Make or change one of the project's disks.
    PutDisk(DiskRequest),
    /// Make an image, which all projects can then use. Its token may not be limited to one.
    PutImage {
        /// Its alias and its storage.
        disk: DiskRequest,
        /// Its content.
        file: SentFile,
    },
    /// Delete the disk or the image with this id, unless anything holds it.
    DeleteDisk(String),
    /// Give the project the disk with this id. The result is that id if one of the zone's own sites has it.
    AdoptDisk(String),
}

/// An operation to carry out.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OperationRequest {
    /// What to do.
    pub operation: Operation,
    /// The seconds that its job may take. Defaults to 3600.
    pub timeout: Option<f64>,
}
