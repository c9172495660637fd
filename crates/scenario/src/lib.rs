//! The tests that are generated from `models/scenarios`, as [`sets!`], and what they stand on. It links no platform.

pub mod functions;
mod set;
mod values;

pub use glebe_core::Result;
use glebe_core::profile::{ConfigFile, PlatformSettings, Profile};
pub use serde_json::json;

pub use self::set::{Expect, Set};
pub use self::values::{Is, check, extract, find, text, typed};

include!(concat!(env!("OUT_DIR"), "/sets.rs"));

/// The profile of the real site that the sets are to run on, if `GLEBE_ACCEPTANCE_PROFILE` names one.
pub fn acceptance_profile(platform: &PlatformSettings) -> Result<Option<Profile>> {
    let name = std::env::var("GLEBE_ACCEPTANCE_PROFILE").ok().filter(|name| !name.is_empty());
    let keys = Profile::KEYS.iter().chain(platform.keys).chain(platform.file_keys).collect();
    name.map(|name| ConfigFile::load(keys, Some(&name))?.profile(&name)).transpose()
}
