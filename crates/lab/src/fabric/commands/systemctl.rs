//! `systemctl`, for the services that a change of configuration may have to restart.

use anyhow::{Result, ensure};

use super::Invocation;
use crate::fabric::process::{remove_if_present, say, write_file};
use crate::fabric::sonic::follower::STOPPED;
use crate::fabric::sonic::services::{self, Service};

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
    Stop,
    Start,
}

pub fn run(invocation: &mut Invocation, Args { quiet, verb, units }: &Args) -> Result<u8> {
    ensure!(*verb == Verb::IsActive || invocation.device.is_privileged(), "Access denied");
    let mut status = 0;
    for unit in units {
        let service = Service::named(unit, invocation.device.facts.image)?;
        match verb {
            Verb::Restart => {
                invocation.wrote = true;
                services::request_restart(unit)?;
            }
            Verb::ResetFailed => {}
            Verb::Stop | Verb::Start => {
                ensure!(service == Service::Swss, "the lab stops and starts only swss");
                invocation.wrote = true;
                if *verb == Verb::Stop { write_file(STOPPED, "")? } else { remove_if_present(STOPPED)? }
            }
            Verb::IsActive => {
                let active = service.is_active();
                status = if active { status } else { INACTIVE };
                if !quiet {
                    say(if active { "active" } else { "inactive" });
                }
            }
        }
    }
    Ok(status)
}
