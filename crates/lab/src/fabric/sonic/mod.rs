//! What SONiC does with Config DB: its models, its tools' inner workings, and the daemons that follow it.

mod accepted;
pub mod bgp;
pub mod breakout;
pub mod cacl;
pub mod config;
pub mod follower;
pub mod kernel;
pub mod links;
pub mod lldp;
mod logins;
mod management;
pub mod models;
pub mod patch;
mod published;
pub mod seed;
pub mod services;
mod snmp;
pub mod store;
pub mod validate;

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::layout::{self, Facts};
use super::process::write_file;
use super::topology::Switch;

const NAME_FILE: &str = "/run/switch";

/// The switch that this process runs on.
#[derive(Clone, Copy)]
pub struct Device {
    pub switch: &'static Switch,
    pub facts: Facts,
}

impl Device {
    pub fn current() -> Result<Self> {
        let name = fs::read_to_string(NAME_FILE).context("this command works only on a switch of Glebe's lab")?;
        let facts = layout::read_json(Path::new(layout::SHARED_ON_NODE).join(layout::FACTS))?;
        Ok(Self { switch: Switch::named(&name)?, facts })
    }

    /// Lets later processes find it.
    pub fn record(self) -> Result<()> {
        write_file(NAME_FILE, self.switch.name)
    }

    /// Whether this process counts as root. In a lab without root, the only user does.
    pub fn is_privileged(self) -> bool {
        self.facts.rootless || rustix::process::geteuid().is_root()
    }
}

/// Adds a line to the switch's log, which is all that a daemon does about what it cannot carry out.
pub fn syslog(daemon: &str, message: impl Display) {
    let log = OpenOptions::new().create(true).append(true).open("/var/log/syslog");
    let _ = log.and_then(|mut log| log.write_all(format!("{daemon}: {message}\n").as_bytes()));
}

/// Keeps other restarts of `service` waiting until the result is dropped, as systemd does.
fn take_turn(service: &str) -> Result<File> {
    let file = File::create(format!("/run/{service}.turn"))?;
    file.lock()?;
    Ok(file)
}
