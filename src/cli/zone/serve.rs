//! `glebe zone serve`. Its address goes to stdout once it is ready, and its log to stderr.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result};
use glebe_core::CancellationToken;
use glebe_zone::{Server, Settings};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::settings::Options;
use crate::cli::terminal::{LogWriter, print};

/// The executor's futures are deep, most of all in a debug build.
const STACK_SIZE: usize = 16 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A TOML file of the settings below, but for the log's; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// The form of the log [default: text on a terminal, else json]
    #[arg(long, value_parser = ["text", "json"])]
    log_format: Option<String>,
    /// error, warn, info, or debug, which also logs reads
    #[arg(long, default_value = "info")]
    log_level: Level,
    /// Stop when standard input ends, so that a parent process cannot leave it behind
    #[arg(long, hide = true)]
    until_stdin_ends: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let file = args.config.as_deref().map(Options::read).transpose()?.unwrap_or_default();
    let settings = args.options.over(file).settings()?;
    start_log(args.log_format.map_or(!std::io::stderr().is_terminal(), |format| format == "json"), args.log_level);
    let stop = crate::cli::cancel_on_interrupt()?;
    if args.until_stdin_ends {
        let guard = stop.clone().drop_guard();
        std::thread::spawn(move || (std::io::copy(&mut std::io::stdin(), &mut std::io::sink()), drop(guard)));
    }
    // Unlike the other commands, a zone has work for every core.
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_SIZE).enable_all().build()?;
    let outcome = runtime.spawn(serve(settings, stop)).await;
    runtime.shutdown_background();
    outcome?
}

async fn serve(settings: Settings, stop: CancellationToken) -> Result<()> {
    let name = settings.name.clone();
    let history = settings.history.as_ref().filter(|_| !settings.sites.is_empty()).map(ToString::to_string);
    let server = Server::start(settings).await.with_context(|| format!("cannot start zone `{name}`"))?;
    tracing::info!(zone = name, url = server.url(), history, admin_token_file = %server.token_file().display(), "serving");
    print(server.url())?;
    Ok(server.run(stop).await?)
}

/// Libraries are left out, since their messages may quote a URL with its password.
fn start_log(as_json: bool, level: Level) {
    let lines = tracing_subscriber::fmt::layer().with_writer(|| LogWriter).with_target(false);
    let lines = if as_json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines.with_filter(Targets::new().with_target("glebe", level))).init();
}
