//! What a zone has, its children, and what hosts tell it.

use std::collections::BTreeMap;

use glebe_placement::{Capabilities, Node, Spread};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

/// A zone and all below it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Info {
    /// What tells it from every other zone.
    pub id: String,
    /// Its name.
    pub name: String,
    /// How many hosts take claims, in it and in the zones below it that answer.
    pub hosts: u64,
    /// What those hosts and zones have.
    pub capabilities: BTreeMap<String, Rolled>,
    /// Each zone once, this one first.
    pub nodes: Vec<Node>,
}

/// The values of one capability.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rolled {
    /// The least number.
    pub min: Option<f64>,
    /// The greatest number.
    pub max: Option<f64>,
    /// Up to 256 of the words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    /// The numbers as `min,max`, or the words as `a;b`.
    pub text: String,
}

impl From<Spread> for Rolled {
    fn from(spread: Spread) -> Self {
        let (min, max) = spread.range.map(|range| (range.min, range.max)).unzip();
        Self { min, max, text: spread.to_string(), values: spread.words.into_iter().collect() }
    }
}

/// How a parent reaches a child.
#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChildSettings {
    /// What the parent calls it.
    #[schema(pattern = "^[A-Za-z0-9_-][A-Za-z0-9._-]*$", max_length = 128)]
    pub name: String,
    /// Its address, such as `https://eu.example:7440`.
    pub url: String,
    /// An operator's token of the child. A change that keeps `url`, `ca` and `insecure` may leave it out.
    #[schema(write_only)]
    pub token: Option<String>,
    /// The only certificate authorities to trust, as PEM.
    pub ca: Option<String>,
    /// Allows plain HTTP beyond loopback, and any certificate.
    #[serde(default)]
    pub insecure: bool,
    /// Added to the child's cost, which is from 0 to 100. Defaults to 0.
    #[schema(minimum = -1_000_000, maximum = 1_000_000)]
    pub weight_offset: Option<f64>,
    /// Multiplies the child's cost first. Defaults to 1.
    #[schema(minimum = 0, maximum = 1_000_000)]
    pub weight_scale: Option<f64>,
}

/// A child, without its token.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Child {
    /// What the parent calls it.
    pub name: String,
    /// Its own id.
    pub id: String,
    /// Its address.
    pub url: String,
    /// The only certificate authorities that are trusted for it.
    pub ca: Option<String>,
    /// Whether plain HTTP and any certificate are allowed.
    pub insecure: bool,
    /// Added to its cost.
    pub weight_offset: f64,
    /// Multiplies its cost first.
    pub weight_scale: f64,
    /// False after three polls in a row have failed.
    pub online: bool,
    /// Why the last poll failed, if it did.
    pub error: Option<String>,
    /// How many VMs the parent has placed in it.
    pub vms: u64,
}

/// What one service on one host says of itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"host": "h1", "service": "compute", "capabilities": {"cpu": 64, "memory": 274_877_906_944_u64}})))]
pub struct Report {
    /// The host's name.
    #[schema(pattern = "^[A-Za-z0-9_-][A-Za-z0-9._-]*$", max_length = 128)]
    pub host: String,
    /// The prefix of its numbers. With `compute`, `cpu` and `memory`, a host that no site has takes claims.
    #[schema(pattern = "^[A-Za-z0-9_-][A-Za-z0-9._-]*$", max_length = 32)]
    pub service: String,
    /// Up to 64 numbers or lists of words.
    pub capabilities: Capabilities,
}

/// A report that was taken.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// The seconds after which the next is due. This one counts for three times as long.
    pub interval: f64,
    /// Whether one of the zone's sites has a host of that name. If not, the host takes no VMs.
    pub is_on_a_site: bool,
}
