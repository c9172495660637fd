//! The private bytes that the client keeps beside a state and hands from a plan to its apply.
//!
//! They never show in a diff. They can be lost, and state taken over from another provider brings its own, so
//! whatever cannot be read counts as absent.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Private {
    /// What the resource asked to have remembered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memo: Option<serde_json::Value>,
    /// The replace note, which lives only as long as its plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacing: Option<String>,
    /// The configuration that an update was planned from, as base64 of its MessagePack. It lives as long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
}

impl Private {
    pub fn decode(bytes: &[u8]) -> Self {
        serde_json::from_slice(bytes).unwrap_or_default()
    }

    pub fn encode(&self) -> Vec<u8> {
        let is_empty = self.memo.is_none() && self.replacing.is_none() && self.config.is_none();
        if is_empty { Vec::new() } else { serde_json::to_vec(self).unwrap_or_default() }
    }
}
