//! `glebe lab`: starts, inspects and disturbs the emulators.

mod fault;
mod switch_fault;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;
use clap::builder::RangedU64ValueParser;
use glebe_lab::daemon::{self, Control, Folder, Part};
use glebe_lab::fabric::{self, Image};
use glebe_lab::{Request, ovirt, ucloud};

/// Arguments of `glebe lab`.
#[derive(clap::Args)]
pub struct Args {
    /// The lab's folder; labs in different folders run side by side
    #[arg(long, global = true, env = "GLEBE_LAB_DIR", default_value = ".lab")]
    dir: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start the lab in the background, and return when it is ready
    Up(Contents),
    /// Stop the lab and remove its files
    Down,
    /// Print the exports that point Glebe at the lab, for `eval "$(glebe lab env)"`
    Env,
    /// List the requests that the emulators served
    Requests {
        /// Forget them afterwards
        #[arg(long)]
        clear: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change the pace of the engines, for the work that begins from now on
    Pace {
        /// Work as slowly as a real engine whose storage tasks end on rounds of this length [default: by steps]
        #[arg(long, value_name = "DURATION", value_parser = parse_round)]
        round: Option<Duration>,
    },
    /// Print as JSON what a VM's guest met at each boot: hardware, ports, and the files for cloud-init
    Boots {
        /// The VM's name
        vm: String,
    },
    /// Inject delays, errors, dropped replies and outages
    #[command(subcommand)]
    Fault(fault::Command),
    /// Run a command as root on a switch, a server or the controller
    Exec {
        /// Leaf01 to Leaf03, Spine01, Spine02, server1 to server3, or controller
        name: String,
        /// The command and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Be the background process
    #[command(hide = true)]
    Serve(Contents),
}

#[derive(clap::Args)]
struct Contents {
    /// What to emulate, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "ovirt")]
    parts: Vec<Part>,
    /// Add this many running VMs, vm0001 and on
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = RangedU64ValueParser::<usize>::new().range(..=50_000))]
    vms: usize,
    /// Make those VMs differ in their names, settings, devices and states
    #[arg(long, requires = "vms")]
    varied: bool,
    /// About how many milliseconds an operation takes
    #[arg(long, value_name = "N", default_value_t = 200)]
    step_ms: u32,
    /// Make the engines as slow as a real one, whose storage tasks end only on rounds of 10s; less scales them down
    #[arg(long, value_name = "DURATION", value_parser = parse_round)]
    round: Option<Duration>,
    /// Whether the engine resets the fixed address of an SDN port
    #[arg(long, value_enum, default_value_t)]
    ovn_mode: ovirt::OvnMode,
    /// The SONiC image that the switches imitate
    #[arg(long, value_enum, default_value_t)]
    image: Image,
}

/// Runs one `glebe lab` command.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let folder = Folder::new(&args.dir)?;
    let place = folder.path().display();
    match args.command {
        Command::Up(contents) => {
            if contents.parts.contains(&Part::Fabric) {
                fabric::check_machine()?;
            }
            daemon::up(&folder, contents.server_command(&folder)?).await?;
            say(io::stderr(), &format!("The lab is up in {place}.{}\n", advice(&folder.summary()?)))
        }
        Command::Serve(contents) => Ok(daemon::serve(&folder, contents.options(), io::stdout()).await?),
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
    fn server_command(&self, folder: &Folder) -> anyhow::Result<tokio::process::Command> {
        let mut command = tokio::process::Command::new(std::env::current_exe().context("cannot find Glebe's binary")?);
        command.args(["lab", "serve", "--dir"]).arg(folder.path());
        command.args(self.parts.iter().map(|part| format!("--parts={part}")));
        command.args([format!("--vms={}", self.vms), format!("--step-ms={}", self.step_ms)]);
        command.args(self.round.map(|round| format!("--round={}", humantime::format_duration(round))));
        command.args(self.varied.then_some("--varied"));
        command.args(self.ovn_mode.to_possible_value().map(|mode| format!("--ovn-mode={}", mode.get_name())));
        command.arg(format!("--image={}", self.image));
        Ok(command)
    }

    fn options(&self) -> daemon::Contents {
        let (vms, step) = (self.vms, Duration::from_millis(self.step_ms.into()));
        let engine = ovirt::Options {
            vms,
            step,
            round: self.round,
            varied: self.varied,
            ovn_mode: self.ovn_mode,
            ..ovirt::Options::default()
        };
        daemon::Contents {
            ovirt: self.parts.contains(&Part::Ovirt).then(|| engine.clone()),
            zones: self.parts.contains(&Part::Zones).then_some(engine),
            ucloud: self.parts.contains(&Part::Ucloud).then(|| ucloud::Options { vms, step, ..Default::default() }),
            fabric: self.parts.contains(&Part::Fabric).then_some(self.image),
        }
    }
}

fn parse_round(text: &str) -> anyhow::Result<Duration> {
    let round = humantime::parse_duration(text)?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(3600);
    anyhow::ensure!(allowed.contains(&round), "a round must last from 1ms to 1h");
    Ok(round)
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
