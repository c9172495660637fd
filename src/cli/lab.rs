//! `glebe lab`: starts, inspects and disturbs the emulators.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use glebe_lab::daemon::{self, Control, Folder, Part};
use glebe_lab::{Effect, Fault, Request, ovirt};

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
    /// Inject delays, errors, dropped replies and outages
    #[command(subcommand)]
    Fault(FaultCommand),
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
    /// About how many milliseconds an operation takes
    #[arg(long, value_name = "N", default_value_t = 200)]
    step_ms: u32,
}

#[derive(clap::Subcommand)]
enum FaultCommand {
    /// Make requests wait before they take effect
    Delay {
        /// For how many milliseconds
        ms: u32,
        #[command(flatten)]
        target: Target,
    },
    /// Refuse requests before they take effect
    Error {
        /// The HTTP status
        #[arg(default_value_t = 503, value_parser = clap::value_parser!(u16).range(400..600))]
        status: u16,
        /// The platform's explanation
        #[arg(long, default_value = "The lab injected this error.")]
        detail: String,
        /// Answer with an HTML page, as a proxy would
        #[arg(long, conflicts_with = "detail")]
        html: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Let requests take effect, then close the connection without a reply
    Drop {
        /// Close it before they take effect instead
        #[arg(long)]
        before: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Close every connection, from the next matching request on
    Outage {
        /// For how many seconds [default: until `fault clear`]
        seconds: Option<u32>,
        #[command(flatten)]
        target: Target,
    },
    /// Remove every fault and end an outage
    Clear,
}

#[derive(clap::Args)]
struct Target {
    /// Only requests with this HTTP method
    #[arg(long)]
    method: Option<String>,
    /// Only requests whose path and query contain this text
    #[arg(long, value_name = "TEXT")]
    path: Option<String>,
    /// Let this many matching requests pass first
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Strike this many requests [default: all for a delay, otherwise 1]
    #[arg(long, value_name = "N")]
    times: Option<usize>,
    /// Strike until `fault clear`
    #[arg(long, conflicts_with = "times")]
    always: bool,
}

/// Runs one `glebe lab` command.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let folder = Folder::new(&args.dir)?;
    let place = folder.path().display();
    match args.command {
        Command::Up(contents) => {
            daemon::up(&folder, contents.server_command(&folder)?).await?;
            say(io::stderr(), &format!("The lab is up in {place}. `glebe lab env` prints how to point Glebe at it.\n"))
        }
        Command::Serve(contents) => Ok(daemon::serve(&folder, contents.options(), io::stdout()).await?),
        Command::Down => {
            let outcome = if daemon::down(&folder).await? { "The lab is down" } else { "No lab was up" };
            say(io::stderr(), &format!("{outcome} in {place}.\n"))
        }
        Command::Env => {
            folder.check_up()?;
            let config = shell_quoted(&folder.config_file().to_string_lossy());
            let profile = shell_quoted(Folder::DEFAULT_PROFILE);
            say(io::stdout(), &format!("export GLEBE_CONFIG={config}\nexport GLEBE_PROFILE={profile}\n"))
        }
        Command::Requests { clear, json } => {
            let requests = Control::of(&folder)?.requests(clear).await?;
            let text = if json { serde_json::to_string_pretty(&requests)? + "\n" } else { listing(&requests) };
            say(io::stdout(), &text)
        }
        Command::Fault(command) => {
            let control = Control::of(&folder)?;
            match command.into_fault() {
                Some(fault) => Ok(control.add_fault(&fault).await?),
                None => Ok(control.clear_faults().await?),
            }
        }
    }
}

impl Contents {
    fn server_command(&self, folder: &Folder) -> anyhow::Result<tokio::process::Command> {
        let mut command = tokio::process::Command::new(std::env::current_exe().context("cannot find Glebe's binary")?);
        command.args(["lab", "serve", "--dir"]).arg(folder.path());
        command.args(self.parts.iter().map(|part| format!("--parts={part}")));
        command.args([format!("--vms={}", self.vms), format!("--step-ms={}", self.step_ms)]);
        Ok(command)
    }

    fn options(&self) -> ovirt::Options {
        ovirt::Options { vms: self.vms, step: Duration::from_millis(self.step_ms.into()), ..ovirt::Options::default() }
    }
}

impl FaultCommand {
    /// The fault to add; `None` for `clear`.
    fn into_fault(self) -> Option<Fault> {
        let (effect, target) = match self {
            Self::Delay { ms, target } => (Effect::Delay(Duration::from_millis(ms.into())), target),
            Self::Error { status, html: true, target, .. } => (Effect::ErrorPage(status), target),
            Self::Error { status, detail, target, .. } => (Effect::Error { status, detail }, target),
            Self::Drop { before: true, target } => (Effect::DropRequest, target),
            Self::Drop { before: false, target } => (Effect::DropReply, target),
            Self::Outage { seconds, target } => {
                (Effect::Outage(seconds.map(|seconds| Duration::from_secs(seconds.into()))), target)
            }
            Self::Clear => return None,
        };
        let Target { method, path, skip, times, always } = target;
        let lasting = always || matches!(effect, Effect::Delay(_));
        Some(Fault { effect, method, path, skip, times: times.or((!lasting).then_some(1)) })
    }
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
