//! What people look at: hosts, and what a VM has used.

use glebe_placement::Room;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// One of a zone's own hosts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Host {
    /// What tells it from the zone's other hosts.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its site. Null if it only reports.
    pub site: Option<String>,
    /// Its cluster. Null if it only reports.
    pub cluster: Option<String>,
    /// Its real threads.
    pub cpus: u64,
    /// Its real memory, in bytes.
    pub memory: u64,
    /// How full it is. Null while it takes no claims.
    pub room: Option<Room>,
    /// The bytes that can still be claimed of its storage, which other hosts may share. Null likewise.
    pub free_disk: Option<u64>,
}

/// Which part of a VM's history.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MetricsQuery {
    /// How far back, up to `2y`. The longer, the coarser.
    #[param(default = "1d", example = "90m")]
    pub span: Option<String>,
}
