//! Asking where something would go, and reserving room for it.

use std::collections::BTreeMap;

use glebe_core::Size;
use glebe_placement::{Capabilities, Resources, Strategy, Verdict};
use glebe_vm::{Needs, Problem, VmSpec};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Located;

/// Room on one host.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cpus": 2, "memory": 4_294_967_296_u64, "disk": 0, "requires": []})))]
pub struct Demand {
    /// Virtual CPUs.
    #[serde(default)]
    pub cpus: u32,
    /// Memory.
    #[serde(default)]
    pub memory: Size,
    /// Storage.
    #[serde(default)]
    pub disk: Size,
    /// Conditions such as `region=eu`, all of which must hold.
    #[serde(default)]
    #[schema(max_items = 32)]
    pub requires: Vec<String>,
    /// No two claims of a project with the same word here share a host.
    pub anti_affinity: Option<String>,
    /// In place of each zone's own.
    pub strategy: Option<Strategy>,
    /// For a claim: the seconds after which it ends, unless a VM of the same id has taken it over. Defaults to 300.
    #[schema(minimum = 1, maximum = 86400)]
    pub ttl: Option<u32>,
    /// For a selection: a VM, whose size, needs and `placement` count in place of the fields above.
    pub vm: Option<VmSpec>,
    /// Between zones: the static capabilities of those above.
    #[serde(default)]
    pub inherited: Capabilities,
}

/// Room that is reserved.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    /// The caller's id for it.
    pub id: String,
    /// Its project.
    pub project: String,
    /// The way to the zone that has the host.
    pub zone: String,
    /// The host. On oVirt the engine may choose another of the same cluster.
    pub host: String,
    /// Virtual CPUs.
    pub cpus: u64,
    /// Memory.
    pub memory: Size,
    /// Storage that the platform does not count as used yet.
    pub disk: Size,
    /// The seconds until it ends. Null once a VM has it.
    pub expires_in: Option<u64>,
}

impl Located for Claim {
    fn ways(&mut self) -> Vec<&mut String> {
        vec![&mut self.zone]
    }
}

/// Where a request would go now. Nothing is reserved.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Selection {
    /// The way to the zone that would take it. Null if none would.
    pub zone: Option<String>,
    /// The host.
    pub host: Option<String>,
    /// The host's cluster.
    pub cluster: Option<String>,
    /// The kind of site that has the host.
    pub platform: Option<String>,
    /// What it would take there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<Resources>,
    /// For each argument that the platform has, what changing it on a running VM takes at best.
    #[serde(default)]
    pub rules: BTreeMap<String, Needs>,
    /// How each zone stands.
    pub verdicts: Vec<Verdict>,
    /// If no zone would take a VM, what the sites that were asked found wrong with its spec.
    #[serde(default)]
    pub problems: Vec<Problem>,
    /// Between zones: as in a fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<String>,
}

impl Located for Selection {
    fn ways(&mut self) -> Vec<&mut String> {
        self.zone.iter_mut().chain(self.verdicts.iter_mut().map(|verdict| &mut verdict.zone)).collect()
    }
}
