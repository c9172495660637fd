//! Where the fabric keeps its files, and the facts that its processes share through them.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Image;
use super::inside::HUB;

/// These are in the fabric's private folder, where the hub and the nodes start.
pub const LOG: &str = "log";
pub const USER_KEY: &str = "id_ed25519";
pub const CONTROLLER_HOME: &str = "controller";
pub const PROCESSES: &str = "processes.json";
pub const MANAGEMENT_SOCKET: &str = "management.sock";
/// The folder that every node sees as [`SHARED_ON_NODE`].
pub const SHARED: &str = "shared";
pub const SHARED_ON_NODE: &str = "/run/lab";

/// These are in the shared folder.
pub const FACTS: &str = "facts.json";
pub const MONITOR_SOCKET: &str = "monitor.sock";
pub const AUTHORIZED_KEYS: &str = "authorized_keys";

pub fn host_key(switch: &str) -> String {
    format!("{switch}.key")
}

/// The fabric's folders within a lab's folder.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Only the lab's owner can enter it.
    pub private: PathBuf,
    pub inventory: PathBuf,
}

impl Layout {
    pub fn of(lab: &Path) -> Self {
        Self { private: lab.join("fabric"), inventory: lab.join("inventory") }
    }

    pub fn hosts_file(&self) -> PathBuf {
        self.inventory.join("hosts.yml")
    }

    pub fn known_hosts(&self) -> PathBuf {
        self.private.join("known_hosts")
    }

    /// A folder that is in the way, and that no lab made.
    pub fn foreign_folder(&self) -> Option<PathBuf> {
        [&self.private, &self.inventory].into_iter().find(|path| path.exists() && !self.is_made_by_lab()).cloned()
    }

    /// Removes both folders, if a lab made them.
    pub fn remove(&self) -> io::Result<()> {
        let own = [&self.inventory, &self.private].into_iter().filter(|path| path.exists() && self.is_made_by_lab());
        own.into_iter().try_for_each(fs::remove_dir_all)
    }

    fn is_made_by_lab(&self) -> bool {
        self.private.join(HUB).is_symlink()
    }
}

/// What holds for the whole lab.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub image: Image,
    /// The lab runs in a user namespace with a single user, who has every capability.
    pub rootless: bool,
    pub kernel: Kernel,
}

/// What the kernel can do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub vlan_tags: bool,
    pub vrfs: bool,
    pub nftables: bool,
}

/// For each node, the id that the machine gives to one of its processes.
pub type Processes = BTreeMap<String, u32>;

pub fn read_json<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let path = path.as_ref();
    let read = fs::read(path).and_then(|text| Ok(serde_json::from_slice(&text)?));
    read.with_context(|| format!("cannot read {}", path.display()))
}
