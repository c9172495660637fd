//! `glebe zone adopt`.

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use glebe_core::Run;
use glebe_vm::{Site, Summary};

use crate::cli::terminal::{print_error, say};
use crate::cli::vm::{Selectors, zone_of};
use crate::cli::{count, reading};

const AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selectors: Selectors,
    /// The project that gets them [default: the profile's, else default]
    #[arg(long)]
    project: Option<String>,
}

pub async fn run(site: &dyn Site, run: &Run, args: &Args) -> Result<()> {
    let zone = zone_of(site).context("the profile is not that of a zone")?;
    let token = zone.client().persist(run, |client| client.whoami()).await?.token;
    ensure!(token.project.is_none(), "the token `{}` is limited to a project, so it may not adopt VMs", token.name);
    zone.include_unmanaged();
    let mut vms = args.selectors.select(site, run).await?;
    vms.retain(|vm| vm.location.as_ref().is_some_and(|location| location.unmanaged));
    args.selectors.check_unambiguous(&vms)?;
    let adopt = async |vm: &Summary| {
        let adopted = zone.adopt(&reading(), &vm.id, args.project.as_deref()).await;
        adopted.with_context(|| format!("cannot adopt VM `{}` ({})", vm.name, vm.id)).inspect_err(print_error).is_ok()
    };
    let adopted =
        stream::iter(&vms).map(&adopt).buffered(AT_ONCE).filter(|&is_adopted| async move { is_adopted }).count().await;
    say(&format!("Adopted {}. Nothing was written to a site.", count(adopted, "VM")));
    ensure!(adopted == vms.len(), "{} could not be adopted", count(vms.len() - adopted, "VM"));
    Ok(())
}
