//! The switch's service manager.
//!
//! As under systemd, a restart is carried out by the switch's own process. It therefore outlives whoever asked for
//! it, and the new daemons inherit none of that caller's open files or locks.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use anyhow::{Result, bail, ensure};

use super::config::Config;
use super::store::{BOOT_COPY, Store};
use super::{Device, bgp, cacl, management, seed, snmp};
use crate::fabric::Image;
use crate::fabric::layout::read_json;
use crate::fabric::process::wait_until;

const SOCKET: &str = "/run/services.sock";
pub const REBOOT: &str = "reboot.target";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Bgp,
    Caclmgrd,
    InterfacesConfig,
    /// It has no process here, and only does what its container does at a start.
    Snmp,
    /// One that has nothing to do here.
    Idle,
    /// The link managers, which can only be stopped and started.
    Swss,
    /// The whole switch.
    Reboot,
}

impl Service {
    pub fn named(unit: &str, image: Image) -> Result<Self> {
        Ok(match unit.strip_suffix(".service").unwrap_or(unit) {
            "bgp" => Self::Bgp,
            "caclmgrd" => Self::Caclmgrd,
            "interfaces-config" => Self::InterfacesConfig,
            "snmp" => Self::Snmp,
            "rsyslog-config" | "hostname-config" | "dhcp_relay" => Self::Idle,
            "ntp-config" if image < Image::Community202505 => Self::Idle,
            "chrony" if image >= Image::Community202505 => Self::Idle,
            "swss" => Self::Swss,
            REBOOT => Self::Reboot,
            other => bail!("Unit {other}.service is not emulated by the lab."),
        })
    }

    pub fn is_active(self) -> bool {
        self != Self::Bgp || bgp::is_active()
    }

    fn restart(self, device: Device) -> Result<()> {
        let config = Store::open()?.dump()?;
        match self {
            Self::Bgp => bgp::restart(device, &config),
            Self::Caclmgrd => cacl::restart(device, &config),
            Self::InterfacesConfig => management::restart(&config),
            Self::Snmp => snmp::restart(),
            Self::Idle => Ok(()),
            Self::Swss => bail!("the lab only stops and starts it"),
            Self::Reboot => reboot(device, &config),
        }
    }
}

const AT_BOOT: [Service; 4] = [Service::InterfacesConfig, Service::Caclmgrd, Service::Bgp, Service::Snmp];

/// Forgets all that was not saved. Processes and open connections stay.
fn reboot(device: Device, running: &Config) -> Result<()> {
    let saved = Config::from_json(&read_json(BOOT_COPY)?)?;
    let mut store = Store::open()?;
    running.entries().try_for_each(|(table, key, _)| store.set(table, key, None))?;
    wait_until("the daemons have let go", || store.is_unpublished())?;
    store.load(&seed::booted(device.facts.image, saved))?;
    wait_until("the daemons have started", || !store.is_unpublished())?;
    AT_BOOT.into_iter().try_for_each(|service| service.restart(device))
}

/// Starts every service, and from then on restarts one for whoever calls [`request_restart`].
pub fn start(device: Device) -> Result<()> {
    AT_BOOT.into_iter().try_for_each(|service| service.restart(device))?;
    let listener = UnixListener::bind(SOCKET)?;
    thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            thread::spawn(move || answer(device, caller));
        }
    });
    Ok(())
}

/// Returns when `unit` has been restarted.
pub fn request_restart(unit: &str) -> Result<()> {
    let (mut manager, mut complaint) = (UnixStream::connect(SOCKET)?, String::new());
    writeln!(manager, "{unit}")?;
    manager.read_to_string(&mut complaint)?;
    ensure!(complaint.is_empty(), "Job for {unit} failed: {complaint}");
    Ok(())
}

fn answer(device: Device, mut caller: UnixStream) -> std::io::Result<()> {
    let mut unit = String::new();
    BufReader::new(&caller).read_line(&mut unit)?;
    Service::named(unit.trim(), device.facts.image)
        .and_then(|service| service.restart(device))
        .or_else(|error| write!(caller, "{error:#}"))
}
