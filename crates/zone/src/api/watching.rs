//! What people look at: hosts, and what a VM has used.

use glebe_history::Span;
use glebe_placement::Room;
use glebe_vm::Measure;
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
    /// Only these series, with commas between. A name that the zone does not know is passed over. By default all, but
    /// for a `User-Agent` of `glebe/` all except `memory`, since a Glebe that names none cannot read that one.
    #[param(example = "cpu,memory")]
    pub series: Option<String>,
}

impl MetricsQuery {
    /// For every series that this version can read.
    pub(crate) fn of(span: Span) -> Self {
        Self { span: Some(span.to_string()), series: Some(Measure::ALL.map(Measure::name).join(",")) }
    }

    /// Whether a caller with this `User-Agent` is to get `measure`.
    pub(crate) fn wants(&self, measure: Measure, agent: &[u8]) -> bool {
        match &self.series {
            Some(names) => names.split(',').any(|name| name.trim() == measure.name()),
            None => measure != Measure::Memory || !agent.starts_with(b"glebe/"),
        }
    }
}
