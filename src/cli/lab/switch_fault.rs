//! `glebe lab fault switch`: disturbs the commands of one switch, or the way to it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use glebe_lab::daemon::{Control, Folder};
use glebe_lab::fabric::{self, Quirk, SwitchEffect, SwitchFault};

const POLL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    /// The switch
    #[arg(value_parser = PossibleValuesParser::new(fabric::switch_names()))]
    switch: String,
    #[command(subcommand)]
    action: Action,
    /// Only commands whose line contains this text
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    command: Option<String>,
    /// Let this many matching commands pass first
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Strike this many commands [default: all for slow and no-frr-reload, otherwise 1]
    #[arg(long, global = true, value_name = "N")]
    times: Option<usize>,
    /// Strike until `fault clear`
    #[arg(long, global = true, conflicts_with = "times")]
    always: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Hold a command before it starts, until `release`
    Hold {
        /// Hold it after it has done its work instead
        #[arg(long)]
        after: bool,
    },
    /// Wait until a command is held, and print it
    Wait {
        /// Fail after this many seconds
        #[arg(default_value_t = 60)]
        seconds: u32,
    },
    /// Let the held commands go on
    Release,
    /// Make commands wait before they start
    Slow {
        /// For how many milliseconds
        ms: u32,
    },
    /// Make a command do nothing and exit with 1
    Fail,
    /// Make `config apply-patch` fail midway
    PartialPatch {
        /// After how many entries
        changes: usize,
    },
    /// Make `config apply-patch` write everything and still fail, because a daemon edits BUFFER_PG
    FalseFailure,
    /// Make a breakout change nothing, and exit with 0 on images that do
    SilentBreakout,
    /// Take frr-reload.py out of the bgp container
    NoFrrReload,
    /// Close every connection to the switch's loopback port until `fault clear`: at once, or from --command on
    Outage,
}

pub async fn run(folder: &Folder, control: &Control, arguments: Args) -> Result<()> {
    ensure!(folder.summary()?.get("fabric").is_some(), "this lab has no fabric; `glebe lab up --parts fabric` has");
    let Args { switch, action, command, skip, times, always } = arguments;
    let lasting = always || matches!(action, Action::Slow { .. } | Action::NoFrrReload);
    let effect = match action {
        Action::Wait { seconds } => return wait(control, &switch, seconds).await,
        Action::Release => return Ok(control.release(&switch).await?),
        Action::Hold { after: false } => SwitchEffect::Hold,
        Action::Hold { after: true } => SwitchEffect::HoldAfter,
        Action::Slow { ms } => SwitchEffect::Slow(Duration::from_millis(ms.into())),
        Action::Fail => SwitchEffect::Quirk(Quirk::Fail),
        Action::PartialPatch { changes } => SwitchEffect::Quirk(Quirk::PartialPatch(changes)),
        Action::FalseFailure => SwitchEffect::Quirk(Quirk::FalseFailure),
        Action::SilentBreakout => SwitchEffect::Quirk(Quirk::SilentBreakout),
        Action::NoFrrReload => SwitchEffect::Quirk(Quirk::NoFrrReload),
        Action::Outage => SwitchEffect::Outage,
    };
    let times = times.or((!lasting).then_some(1));
    Ok(control.add_switch_fault(&SwitchFault { switch, effect, command, skip, times }).await?)
}

async fn wait(control: &Control, switch: &str, seconds: u32) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(seconds.into());
    loop {
        let held = control.held(switch).await?;
        if !held.is_empty() {
            return super::say(std::io::stdout(), &(held.join("\n") + "\n"));
        }
        ensure!(Instant::now() < deadline, "no command was held on {switch} within {seconds} s");
        tokio::time::sleep(POLL).await;
    }
}
