//! `glebe lab fault switch`: disturbs the commands of one switch, its cables, or the way to it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use glebe_lab::daemon::{Control, Folder};
use glebe_lab::fabric::{Quirk, SwitchEffect, SwitchFault, command_on};

use crate::args::{Action, SwitchArgs};

const POLL: Duration = Duration::from_millis(10);

pub async fn run(folder: &Folder, control: &Control, arguments: SwitchArgs) -> Result<()> {
    ensure!(folder.summary()?.get("fabric").is_some(), "this lab has no fabric; `glebe lab up --parts fabric` has");
    let SwitchArgs { switch, action, command, skip, times, always } = arguments;
    let lasting = always || matches!(action, Action::Slow { .. } | Action::NoFrrReload);
    let effect = match action {
        Action::Wait { seconds } => return wait(control, &switch, seconds).await,
        Action::Release => return Ok(control.release(&switch).await?),
        Action::SwapCables { one, other } => {
            let words = ["swap-cables".into(), one.into(), other.into()];
            let has_swapped = command_on(folder.path(), &switch, &words)?.status()?.success();
            ensure!(has_swapped, "cannot swap the cables of {switch}");
            return Ok(());
        }
        Action::Hold { after: false } => SwitchEffect::Hold,
        Action::Hold { after: true } => SwitchEffect::HoldAfter,
        Action::Slow { ms } => SwitchEffect::Slow(Duration::from_millis(ms.into())),
        Action::Fail => SwitchEffect::Quirk(Quirk::Fail),
        Action::PartialPatch { changes } => SwitchEffect::Quirk(Quirk::PartialPatch(changes)),
        Action::FalseFailure => SwitchEffect::Quirk(Quirk::FalseFailure),
        Action::SilentBreakout => SwitchEffect::Quirk(Quirk::SilentBreakout),
        Action::HalfBreakout => SwitchEffect::Quirk(Quirk::HalfBreakout),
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
