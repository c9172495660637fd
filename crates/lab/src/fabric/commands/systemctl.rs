//! `systemctl`, for the four services that a change of configuration may have to restart.

use anyhow::{Result, bail, ensure};

use super::Invocation;
use crate::fabric::process::say;
use crate::fabric::sonic::store::Store;
use crate::fabric::sonic::{bgp, cacl, management};

const INACTIVE: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    #[arg(short, long)]
    quiet: bool,
    verb: Verb,
    #[arg(required = true)]
    units: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Verb {
    Restart,
    ResetFailed,
    IsActive,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Service {
    Bgp,
    Caclmgrd,
    InterfacesConfig,
    /// It has no process here; the journal shows that it was restarted.
    Snmp,
}

impl Service {
    fn named(unit: &str) -> Result<Self> {
        Ok(match unit.strip_suffix(".service").unwrap_or(unit) {
            "bgp" => Self::Bgp,
            "caclmgrd" => Self::Caclmgrd,
            "interfaces-config" => Self::InterfacesConfig,
            "snmp" => Self::Snmp,
            other => bail!("Unit {other}.service is not emulated by the lab."),
        })
    }
}

pub fn run(invocation: &mut Invocation, Args { quiet, verb, units }: &Args) -> Result<u8> {
    ensure!(*verb == Verb::IsActive || invocation.device.is_privileged(), "Access denied");
    let mut status = 0;
    for unit in units {
        let service = Service::named(unit)?;
        match verb {
            Verb::Restart => restart(invocation, service)?,
            Verb::ResetFailed => {}
            Verb::IsActive => {
                let active = service != Service::Bgp || bgp::is_active();
                status = if active { status } else { INACTIVE };
                if !quiet {
                    say(if active { "active" } else { "inactive" });
                }
            }
        }
    }
    Ok(status)
}

fn restart(invocation: &mut Invocation, service: Service) -> Result<()> {
    let config = Store::open()?.dump()?;
    invocation.wrote = true;
    match service {
        Service::Bgp => bgp::restart(invocation.device, &config),
        Service::Caclmgrd => cacl::restart(invocation.device, &config),
        Service::InterfacesConfig => management::restart(&config),
        Service::Snmp => Ok(()),
    }
}
