//! `glebe lab fault`: disturbs the emulated APIs. The switches have [their own faults](crate::switch_fault).

use std::time::Duration;

use glebe_lab::daemon::{Control, Folder};
use glebe_lab::{Effect, Fault};

use crate::args::{FaultCommand as Command, Target};
use crate::switch_fault;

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
