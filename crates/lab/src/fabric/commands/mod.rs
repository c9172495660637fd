//! Stand-ins for SONiC's commands. They keep the real ones' words, exit codes and faults.
//!
//! Every run is reported to the lab's background process, which may hold it up or give it a [`Quirk`].

mod apply_patch;
mod breakout;
mod config;
mod docker;
mod read;
mod swap_cables;
mod systemctl;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap::Parser;

use super::process::{NODE_PATH, complain};
use super::protocol::{Begin, End};
use super::sonic::{Device, services};
use super::{Quirk, layout};

pub const NAMES: [&str; 9] =
    ["config", "docker", "reboot", "show", "sonic-cfggen", "swap-cables", "systemctl", "validate-config", "vtysh"];

/// The lab emulates only the commands and options that are listed here.
#[derive(Parser)]
#[command(multicall = true)]
enum Program {
    #[command(subcommand)]
    Config(config::Command),
    #[command(subcommand)]
    Docker(docker::Command),
    #[command(subcommand)]
    Show(read::Show),
    SonicCfggen(read::Cfggen),
    Systemctl(systemctl::Args),
    Reboot,
    SwapCables {
        one: String,
        other: String,
    },
    /// Stands behind the Python package `generic_config_updater`.
    ValidateConfig,
}

/// One run of a stand-in.
struct Invocation {
    device: Device,
    quirks: Vec<Quirk>,
    /// Whether it has changed anything on the switch.
    wrote: bool,
}

/// Runs the stand-in `name`, and returns its exit code.
pub fn run(name: &str, arguments: &[String]) -> Result<u8> {
    let device = Device::current()?;
    if matches!(name, "docker" | "vtysh") && !device.is_privileged() {
        // This stands for the Docker daemon, which does the privileged part for a real switch's user.
        let mut sudo = Command::new("sudo");
        return Err(sudo.env("PATH", NODE_PATH).args(["-n", name]).args(arguments).exec()).context("cannot start sudo");
    }
    let words: Vec<_> = [name].into_iter().chain(arguments.iter().map(String::as_str)).collect();
    let socket = Path::new(layout::SHARED_ON_NODE).join(layout::MONITOR_SOCKET);
    let mut monitor = BufReader::new(UnixStream::connect(socket).context("cannot reach the lab")?);
    let quirks = exchange(&mut monitor, &Begin { switch: device.switch.name.to_owned(), command: words.join(" ") })?;

    let mut invocation = Invocation { device, quirks: serde_json::from_str(&quirks)?, wrote: false };
    let status = dispatch(&mut invocation, &words).unwrap_or_else(|error| {
        complain(format!("{name}: {error:#}"));
        1
    });
    exchange(&mut monitor, &End { status, wrote: invocation.wrote })?;
    Ok(status)
}

fn exchange(monitor: &mut BufReader<UnixStream>, message: &impl serde::Serialize) -> Result<String> {
    monitor.get_mut().write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    let mut answer = String::new();
    monitor.read_line(&mut answer)?;
    Ok(answer)
}

fn dispatch(invocation: &mut Invocation, words: &[&str]) -> Result<u8> {
    anyhow::ensure!(!invocation.quirks.contains(&Quirk::Fail), "the lab injected this failure");
    if words.first() == Some(&"vtysh") {
        return docker::exec(invocation, words, true);
    }
    match Program::try_parse_from(words) {
        Ok(Program::Config(command)) => config::run(invocation, command),
        Ok(Program::Docker(command)) => docker::run(invocation, &command),
        Ok(Program::Show(read::Show::Version)) => Ok(read::show_version(invocation.device)),
        Ok(Program::SonicCfggen(arguments)) => read::cfggen(&arguments),
        Ok(Program::Systemctl(arguments)) => systemctl::run(invocation, &arguments),
        Ok(Program::Reboot) => {
            anyhow::ensure!(invocation.device.is_privileged(), "This command must be run as root");
            invocation.wrote = true;
            services::request_restart(services::REBOOT).map(|()| 0)
        }
        Ok(Program::SwapCables { one, other }) => swap_cables::run(invocation, &one, &other),
        Ok(Program::ValidateConfig) => read::validate_config(invocation.device),
        Err(message) => {
            message.print()?;
            if message.use_stderr() {
                complain("The lab emulates only a part of this command.");
            }
            Ok(message.exit_code().try_into()?)
        }
    }
}
