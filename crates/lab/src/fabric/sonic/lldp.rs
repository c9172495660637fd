//! The `lldp` container: a real lldpd, which announces the host name and each port's alias as lldpmgrd has it do.
//!
//! lldpd insists on changing to a user of its own, so a lab without root has none.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::Device;
use super::config::Config;
use crate::fabric::process::{Run, SYSTEM_PATH, command, set_mode, write_file};

/// The tables that it follows.
pub const TABLES: [&str; 2] = ["DEVICE_METADATA", "PORT"];
const SETTINGS: &str = "/etc/lldpd.conf";
/// Holds a copy of the client, since the machine's takes on a user that a switch does not have.
const PROGRAMS: &str = "/run/lldp";

pub fn start(device: Device, config: &Config) -> Result<()> {
    if device.facts.rootless {
        return Ok(());
    }
    let client = format!("{PROGRAMS}/lldpcli");
    write_file(&client, fs::read("/usr/sbin/lldpcli")?)?;
    set_mode(&client, 0o755)?;
    symlink(&client, format!("{PROGRAMS}/lldpctl"))?;
    write_file(SETTINGS, settings(device, config))?;
    let ports = device.switch.cabled_ports().collect::<Vec<_>>().join(",");
    let mut lldpd = command(&format!("/usr/sbin/lldpd -d -I eth0,{ports} -C eth0 -L {client}"));
    let log = fs::File::create("/var/log/lldpd.log")?;
    let mut daemon = lldpd.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn()?;
    std::thread::spawn(move || daemon.wait());
    Ok(())
}

/// Announces the names that Config DB has now.
pub fn follow(device: Device, config: &Config) -> Result<()> {
    let is_stale = fs::read_to_string(SETTINGS).is_ok_and(|present| present != settings(device, config));
    if is_stale { configure(device, config) } else { Ok(()) }
}

/// Gives lldpd those names, whatever it has.
pub fn configure(device: Device, config: &Config) -> Result<()> {
    if device.facts.rootless {
        return Ok(());
    }
    write_file(SETTINGS, settings(device, config))?;
    enter(device, "lldpcli")?.args(["-c", SETTINGS]).run().map(drop)
}

/// A command that runs `program` inside the container.
pub fn enter(device: Device, program: &str) -> Result<Command> {
    ensure!(!device.facts.rootless, "Error: No such container: lldp");
    let mut command = Command::new(program);
    command.env_clear().env("PATH", format!("{PROGRAMS}:{SYSTEM_PATH}"));
    Ok(command)
}

fn settings(device: Device, config: &Config) -> String {
    let hostname = config.text("DEVICE_METADATA", "localhost", "hostname").unwrap_or("sonic");
    let port = |name: &str| {
        let alias = config.text("PORT", name, "alias").unwrap_or(name);
        format!("configure ports {name} lldp portidsubtype local \"{alias}\"\n")
    };
    let ports: String = device.switch.cabled_ports().map(port).collect();
    // A switch speaks every 30 s, which no test should wait for. What it says holds for two minutes there too.
    format!(
        "configure system hostname \"{hostname}\"\nconfigure lldp tx-interval 2\nconfigure lldp tx-hold 60\n{ports}"
    )
}
