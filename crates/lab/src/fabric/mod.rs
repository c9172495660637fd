//! A SONiC fabric of five switches and three servers, in namespaces of their own.
//!
//! sshd, Redis, FRR, lldpd, iptables and the links are real; SONiC's own commands and daemons are stand-ins.
//!
//! | Module | Runs | Job |
//! |---|---|---|
//! | `host` | in the lab's background process | Starts the rest, forwards SSH, keeps the journal and the faults |
//! | `inside` | in the namespaces | Cables and boots the nodes |
//! | `sonic` | on a switch | What SONiC does with Config DB |
//! | `commands` | on a switch | SONiC's command lines |
//!
//! Invariant: every process descends from one process namespace, which ends when the background process does.

mod commands;
mod faults;
mod host;
mod image;
mod inside;
mod layout;
mod platform;
mod process;
mod protocol;
mod sonic;
mod topology;

use std::path::Path;
use std::process::ExitCode;

pub use faults::{Quirk, SwitchEffect, SwitchFault, SwitchFaults};
pub use host::{Fabric, check_machine, command_on};
pub use image::Image;
pub(crate) use layout::Layout;

/// The names of the switches.
pub fn switch_names() -> impl Iterator<Item = &'static str> {
    topology::SWITCHES.iter().map(|switch| switch.name)
}

/// If this process was started under the name of one of the lab's programs, runs that and returns its exit code.
///
/// A binary that starts a [`Fabric`] must call this first, before it has other threads.
pub fn run_as_called() -> Option<ExitCode> {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let called = words.next()?;
    let name = Path::new(&called).file_name()?.to_str()?;
    let arguments: Vec<String> = words.collect();
    let outcome = match name {
        inside::HUB => inside::hub::run(&arguments),
        inside::NODE => inside::node::run(&arguments),
        inside::ENTER => inside::enter::run(&arguments),
        _ if commands::NAMES.contains(&name) => commands::run(name, &arguments),
        _ => return None,
    };
    Some(outcome.map_or_else(
        |error| {
            process::complain(format!("{name}: {error:#}"));
            ExitCode::FAILURE
        },
        ExitCode::from,
    ))
}
