//! Why a zone got a request, or did not.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How a zone stands to a request, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It takes it.
    Chosen,
    /// It may have room, and would be asked if better ones refused.
    RunnerUp,
    /// It could take it, but has no room now.
    Full,
    /// It may suit, but does not answer.
    Offline,
    /// No host of it could ever take it.
    Unsuitable,
}

impl Standing {
    /// For people.
    pub fn words(self) -> &'static str {
        match self {
            Self::Chosen => "chosen",
            Self::RunnerUp => "runner-up",
            Self::Full => "full",
            Self::Offline => "offline",
            Self::Unsuitable => "unsuitable",
        }
    }
}

/// The standing of one zone's own hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// The way to it from the zone that was asked, such as `eu/paris`.
    pub zone: String,
    /// How it stands.
    pub standing: Standing,
    /// Why, in words.
    pub reason: String,
}

impl Verdict {
    /// A verdict on the zone that gives it.
    pub fn here(standing: Standing, reason: impl Into<String>) -> Self {
        Self { zone: String::new(), standing, reason: reason.into() }
    }
}
