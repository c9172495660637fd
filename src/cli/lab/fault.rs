//! `glebe lab fault`: disturbs the emulated APIs. The switches have [their own faults](super::switch_fault).

use std::time::Duration;

use glebe_lab::daemon::{Control, Folder};
use glebe_lab::{Effect, Fault};

use super::switch_fault;

#[derive(clap::Subcommand)]
pub enum Command {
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
        /// Answer UCloud's requests with this RetCode instead, such as 153 for throttling or 8095 for a full quota
        #[arg(long, value_name = "N", conflicts_with_all = ["html", "status"], value_parser = clap::value_parser!(u16).range(1..))]
        ret_code: Option<u16>,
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
    /// Disturb one switch of the fabric
    Switch(switch_fault::Args),
    /// Remove every fault, end outages and release held commands
    Clear,
}

#[derive(clap::Args)]
pub struct Target {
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

pub async fn run(folder: &Folder, command: Command) -> anyhow::Result<()> {
    let control = Control::of(folder)?;
    let (effect, target) = match command {
        Command::Delay { ms, target } => (Effect::Delay(Duration::from_millis(ms.into())), target),
        Command::Error { status, html: true, target, .. } => (Effect::ErrorPage(status), target),
        Command::Error { ret_code: Some(status), detail, target, .. } => {
            (Effect::Error { status, detail }, Target { path: target.path.or(Some("Action=".into())), ..target })
        }
        Command::Error { status, detail, target, .. } => (Effect::Error { status, detail }, target),
        Command::Drop { before: true, target } => (Effect::DropRequest, target),
        Command::Drop { before: false, target } => (Effect::DropReply, target),
        Command::Outage { seconds, target } => {
            (Effect::Outage(seconds.map(|seconds| Duration::from_secs(seconds.into()))), target)
        }
        Command::Switch(arguments) => return switch_fault::run(folder, &control, arguments).await,
        Command::Clear => return Ok(control.clear_faults().await?),
    };
    let Target { method, path, skip, times, always } = target;
    let lasting = always || matches!(effect, Effect::Delay(_));
    Ok(control.add_fault(&Fault { effect, method, path, skip, times: times.or((!lasting).then_some(1)) }).await?)
}
