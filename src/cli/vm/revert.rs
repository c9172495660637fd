//! `glebe vm revert`.

use std::time::Duration;

use anyhow::Result;
use glebe_core::Run;
use glebe_core::text::parse_duration;
use glebe_vm::Site;

use crate::cli::terminal::{confirm, explained, say};

#[derive(clap::Args)]
pub struct Args {
    /// The VM, by name or id
    vm: String,
    /// The snapshot, by description or id
    snapshot: String,
    /// How long to wait
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    timeout: Duration,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub async fn revert(site: &dyn Site, run: &Run, args: &Args) -> Result<()> {
    let failed = |failure| explained(&format!("revert VM `{}` to `{}`", args.vm, args.snapshot), &failure);
    let vm = site.find(run, &args.vm).await.map_err(failed)?;
    let reversion = site.preview_reversion(run, &vm.id, &args.snapshot).await.map_err(failed)?;
    say(&format!("Destructive: {}", reversion.losses.join("\n")));
    if !args.yes {
        confirm(&format!("Really revert `{}` to `{}`?", vm.name, args.snapshot))?;
    }
    site.revert(&Run::new(crate::cli::cancel_on_interrupt()?, args.timeout), &vm.id, &reversion)
        .await
        .map_err(failed)?;
    say(&format!("{}: reverted. The next plan shows how it now differs from its configuration.", vm.name));
    Ok(())
}
