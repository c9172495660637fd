//! The switch's service manager.
//!
//! As under systemd, a restart is carried out by the switch's own process. It therefore outlives whoever asked for
//! it, and the new daemons inherit none of that caller's open files or locks.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use anyhow::{Result, bail, ensure};

use super::store::Store;
use super::{Device, bgp, cacl, management, snmp};

const SOCKET: &str = "/run/services.sock";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Bgp,
    Caclmgrd,
    InterfacesConfig,
    /// It has no process here, and only does what its container does at a start.
    Snmp,
}

impl Service {
    pub fn named(unit: &str) -> Result<Self> {
        Ok(match unit.strip_suffix(".service").unwrap_or(unit) {
            "bgp" => Self::Bgp,
            "caclmgrd" => Self::Caclmgrd,
            "interfaces-config" => Self::InterfacesConfig,
            "snmp" => Self::Snmp,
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
        }
    }
}

/// Starts every service, and from then on restarts one for whoever calls [`request_restart`].
pub fn start(device: Device) -> Result<()> {
    [Service::InterfacesConfig, Service::Caclmgrd, Service::Bgp]
        .into_iter()
        .try_for_each(|service| service.restart(device))?;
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
    Service::named(unit.trim()).and_then(|service| service.restart(device)).or_else(|error| write!(caller, "{error:#}"))
}
