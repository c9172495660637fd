//! The `glebe-lab` binary, which `glebe lab` runs: it starts, inspects and disturbs the emulators.
//!
//! On the lab's switches it is also SONiC's commands, by the name that it is called under.

mod args;
mod fault;
mod switch_fault;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{Parser, ValueEnum};
use glebe_lab::daemon::{self, Control, Folder, Part};
use glebe_lab::{Request, fabric, ovirt, ucloud};

use self::args::{Args, Command, Contents};

/// Run emulated sites on this machine
#[derive(Parser)]
#[command(name = "glebe-lab", version)]
struct Cli {
    /// Every command of `glebe` takes it, and the lab has no use for it
    #[arg(long, global = true, hide = true)]
    profile: Option<String>,
    #[command(flatten)]
    args: Args,
}

fn main() -> ExitCode {
    if let Some(code) = fabric::run_as_called() {
        return code;
    }
    let args = Cli::parse().args;
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(run(args));
            runtime.shutdown_background();
            outcome
        });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::FAILURE
}

async fn run(args: Args) -> anyhow::Result<()> {
    let folder = Folder::new(&args.dir)?;
    let place = folder.path().display();
    match args.command {
        Command::Up(contents) => {
            if contents.has(Part::Fabric) {
                fabric::check_machine()?;
            }
            daemon::up(&folder, contents.server_command(&folder)?).await?;
            say(io::stderr(), &format!("The lab is up in {place}.{}\n", advice(&folder.summary()?)))
        }
        Command::Serve(contents) => Ok(daemon::serve(&folder, contents.options()?, io::stdout()).await?),
        Command::Down => {
            let outcome = if daemon::down(&folder).await? { "The lab is down" } else { "No lab was up" };
            say(io::stderr(), &format!("{outcome} in {place}.\n"))
        }
        Command::Env => {
            let mut exports =
                format!("export GLEBE_CONFIG={}\n", shell_quoted(&folder.config_file().to_string_lossy()));
            let summary = folder.summary()?;
            if let Some(profile) = Folder::DEFAULT_PROFILES.into_iter().find(|part| summary.get(part).is_some()) {
                exports += &format!("export GLEBE_PROFILE={}\n", shell_quoted(profile));
            }
            say(io::stdout(), &exports)
        }
        Command::Requests { clear, json } => {
            let requests = Control::of(&folder)?.requests(clear).await?;
            let text = if json { serde_json::to_string_pretty(&requests)? + "\n" } else { listing(&requests) };
            say(io::stdout(), &text)
        }
        Command::Pace { round } => Ok(Control::of(&folder)?.set_round(round).await?),
        Command::Boots { vm } => {
            say(io::stdout(), &(serde_json::to_string_pretty(&Control::of(&folder)?.boots(&vm).await?)? + "\n"))
        }
        Command::Fault(command) => fault::run(&folder, command).await,
        Command::Exec { name, command } => {
            folder.check_up()?;
            Err(fabric::command_on(folder.path(), &name, &command)?.exec()).context("cannot enter the lab")
        }
    }
}

impl Contents {
    fn has(&self, part: Part) -> bool {
        self.parts.contains(&part.to_string())
    }

    fn server_command(&self, folder: &Folder) -> anyhow::Result<tokio::process::Command> {
        let mut command =
            tokio::process::Command::new(std::env::current_exe().context("cannot find the lab's binary")?);
        command.args(["serve", "--dir"]).arg(folder.path());
        command.args(self.parts.iter().map(|part| format!("--parts={part}")));
        command.args([format!("--vms={}", self.vms), format!("--step-ms={}", self.step_ms)]);
        command.args(self.round.map(|round| format!("--round={}", humantime::format_duration(round))));
        command.args(self.varied.then_some("--varied"));
        command.args([format!("--ovn-mode={}", self.ovn_mode), format!("--image={}", self.image)]);
        Ok(command)
    }

    fn options(&self) -> anyhow::Result<daemon::Contents> {
        let (vms, step) = (self.vms, Duration::from_millis(self.step_ms.into()));
        let engine = ovirt::Options {
            vms,
            step,
            round: self.round,
            varied: self.varied,
            ovn_mode: named(&self.ovn_mode)?,
            ..ovirt::Options::default()
        };
        Ok(daemon::Contents {
            ovirt: self.has(Part::Ovirt).then(|| engine.clone()),
            zones: self.has(Part::Zones).then_some(engine),
            ucloud: self.has(Part::Ucloud).then(|| ucloud::Options { vms, step, ..Default::default() }),
            fabric: self.has(Part::Fabric).then_some(named(&self.image)?),
        })
    }
}

fn named<T: ValueEnum>(name: &str) -> anyhow::Result<T> {
    T::from_str(name, false).map_err(anyhow::Error::msg)
}

/// How to use each part of a lab that has come up, and what it cannot do on this machine.
fn advice(summary: &serde_json::Value) -> String {
    let mut text = String::new();
    if Folder::DEFAULT_PROFILES.iter().any(|part| summary.get(part).is_some()) {
        text += " `glebe lab env` prints how to point Glebe at it.";
    }
    if let Some(url) = summary["zones"]["url"].as_str() {
        text += &format!("\nIts root zone is at {url}, under the profile `zones`.");
    }
    if let Some(page) = summary["zones"]["page"].as_str() {
        text += &format!("\nIts page is at {page}");
    }
    let fabric = &summary["fabric"];
    if let Some(inventory) = fabric["inventory"].as_str() {
        text += &format!("\nIts switches are listed in {inventory}.");
    }
    if fabric["vlan_tags"] == false {
        text += "\nThis kernel has no 802.1Q devices, so tagged VLAN members are treated as untagged.";
    }
    if fabric["vrfs"] == false {
        text += "\nThis kernel has no VRF devices, so interfaces in a VRF get no addresses and do not route.";
    }
    text
}

fn listing(requests: &[Request]) -> String {
    let line = |Request { part, method, path, status }: &Request| format!("{part}  {status:>3}  {method:<6}  {path}\n");
    requests.iter().map(line).collect()
}

fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A reader that has left, such as `head`, is no failure.
fn say(mut stream: impl Write, text: &str) -> anyhow::Result<()> {
    match stream.write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names<T: ValueEnum>() -> Vec<String> {
        T::value_variants().iter().map(|value| value.to_possible_value().unwrap().get_name().into()).collect()
    }

    #[test]
    fn the_arguments_offer_what_the_lab_has() {
        assert_eq!(names::<ovirt::OvnMode>(), args::OVN_MODES);
        assert_eq!(names::<fabric::Image>(), args::IMAGES);
        assert_eq!(fabric::switch_names().collect::<Vec<_>>(), args::SWITCHES);
        assert_eq!(args::PARTS.map(|name| name.parse::<Part>().unwrap().to_string()), args::PARTS);
    }
}
