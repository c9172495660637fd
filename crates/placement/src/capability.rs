//! What a host or a zone says of itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use glebe_core::{Error, Result};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const LONGEST_KEY: usize = 64;

/// The capabilities that Glebe learns or computes by itself.
pub mod key {
    /// A host's threads.
    pub const CPU: &str = "compute_cpu";
    /// Its memory, in bytes.
    pub const MEMORY: &str = "compute_memory";
    /// The space that its storage has left, in bytes.
    pub const DISK: &str = "compute_disk";
    /// The speed of its fastest link, in Mbit/s.
    pub const LINK_SPEED: &str = "compute_network";
    /// The CPUs, memory and disk that can still be claimed, in that order.
    pub const FREE: [&str; 3] = ["compute_cpu_free", "compute_memory_free", "compute_disk_free"];
    /// Its name.
    pub const HOST: &str = "host";
    /// The name of its cluster.
    pub const CLUSTER: &str = "cluster";
    /// What runs its guests.
    pub const HYPERVISOR: &str = "hypervisor";
    /// The kind of site that it belongs to.
    pub const PLATFORM: &str = "platform";
    /// The names of its templates.
    pub const TEMPLATE: &str = "template";
    /// The names of its networks.
    pub const NETWORK: &str = "network";
}

/// A measurement, or some words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a number, or a list of words")]
#[schema(as = Capability)]
pub enum Value {
    /// Such as a size in bytes.
    Number(f64),
    /// Each of them holds.
    Words(BTreeSet<String>),
}

impl Value {
    /// These words.
    pub fn words(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Words(words.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Words(words) => f.write_str(&words.iter().map(String::as_str).collect::<Vec<_>>().join(";")),
        }
    }
}

/// Values by key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Capabilities(pub BTreeMap<String, Value>);

impl Capabilities {
    /// Reads texts such as `region=eu` or `os=linux;windows, tier=2`. The words of a repeated key add up.
    pub fn parse(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut all = BTreeMap::<String, BTreeSet<String>>::new();
        for text in texts {
            for entry in text.as_ref().split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
                let invalid = |why: &str| {
                    Error::invalid(format!("the capability `{entry}` {why}"))
                        .with_hint("Write it as `region=eu`, or as `os=linux;windows`.")
                };
                let (key, words) = entry.split_once('=').ok_or_else(|| invalid("has no `=`"))?;
                check_key(key.trim()).map_err(|why| invalid(&why))?;
                if words.split(';').any(|word| word.trim().is_empty() || word.contains('=')) {
                    return Err(invalid("has a value that is empty or holds `=`"));
                }
                all.entry(key.trim().into()).or_default().extend(words.split(';').map(|word| word.trim().to_owned()));
            }
        }
        Ok(Self(all.into_iter().map(|(key, words)| (key, Value::Words(words))).collect()))
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// These, and of `base` what they do not say themselves.
    #[must_use]
    pub fn over(&self, base: &Self) -> Self {
        Self(base.0.iter().chain(&self.0).map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

/// Why `key` cannot name a capability, as the end of a sentence.
pub fn check_key(key: &str) -> std::result::Result<(), String> {
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if is_plain && (1..=LONGEST_KEY).contains(&key.len()) {
        return Ok(());
    }
    Err(format!("needs a key of 1 to {LONGEST_KEY} letters, digits or characters of `_-.`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_parted_by_commas_and_their_words_add_up() {
        let parsed = Capabilities::parse(["hypervisor=xenserver;kvm, os = linux ,", "os=windows"]).unwrap();
        let shown: Vec<_> = parsed.0.iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(shown, ["hypervisor=kvm;xenserver", "os=linux;windows"]);
    }

    #[test]
    fn a_bad_entry_is_quoted_with_its_fault() {
        for (text, fault) in
            [("eu", "no `=`"), ("=eu", "needs a key"), ("a b=c", "needs a key"), ("a=", "empty"), ("a==b", "`=`")]
        {
            let error = Capabilities::parse([text]).unwrap_err().to_string();
            assert!(error.contains(text) && error.contains(fault), "{error}");
        }
    }
}
