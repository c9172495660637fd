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
    /// A disk to take in, by its site's id; without selectors, no VM is then taken in
    #[arg(long = "disk", value_name = "ID")]
    disks: Vec<String>,
}

pub async fn run(site: &dyn Site, run: &Run, args: &Args) -> Result<()> {
    let zone = zone_of(site).context("the profile is not that of a zone")?;
    let token = zone.client().persist(run, |client| client.whoami()).await?.token;
    ensure!(token.project.is_none(), "the token `{}` is limited to a project, so it may not adopt VMs", token.name);
    for id in &args.disks {
        zone.adopt_disk(run, id, args.project.as_deref()).await.with_context(|| format!("cannot adopt disk `{id}`"))?;
        say(&format!("Adopted disk `{id}`."));
    }
    if !args.disks.is_empty() && args.selectors.require_any().is_err() {
        return Ok(());
    }
    zone.include_all_vms();
    // A VM that its zone cannot tell about is managed already.
    let mut vms = args.selectors.find(site, run).await?.selected;
    vms.retain(|vm| vm.location.as_ref().is_some_and(|location| location.unmanaged));
    args.selectors.check_unambiguous(&vms)?;
    let adopt = async |vm: &Summary| {
        let adopted = zone.adopt(&reading(), &vm.id, args.project.as_deref()).await;
        adopted.with_context(|| format!("cannot adopt VM `{}` ({})", vm.name, vm.id)).inspect_err(print_error).is_ok()
    };
    // Namesakes take turns, so that the second is refused before its own zone has taken it in.
    let in_turn =
        |namesakes| stream::iter(namesakes).then(&adopt).filter(|&is_adopted| async move { is_adopted }).count();
    let counts = stream::iter(vms.chunk_by(|a, b| a.name == b.name)).map(in_turn).buffered(AT_ONCE);
    let adopted: usize = counts.collect::<Vec<_>>().await.into_iter().sum();
    say(&format!("Adopted {}. Nothing was written to a site.", count(adopted, "VM")));
    ensure!(adopted == vms.len(), "{} could not be adopted", count(vms.len() - adopted, "VM"));
    Ok(())
}
