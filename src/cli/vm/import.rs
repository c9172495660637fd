//! `glebe vm import` and `glebe vm migrate-state`. Neither writes to the site.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glebe_core::{Error, Run};
use glebe_vm::{Site, Vm};

use super::destination::{Destination, Output};
use super::select::Selectors;
use super::{read, state_file};
use crate::adopt::migration::{DISK_TYPES, Migration, OldState, VM_TYPES};
use crate::adopt::{Adoption, Surroundings};
use crate::cli::terminal::say;
use crate::cli::{count, reading};

const WHAT_HOLDS: &str = "\
An imported VM owns no disks, so destroying it keeps them, but for a boot disk on UCloud.
Both guards are on.
`power` is left out, so Glebe neither starts nor stops these VMs.";

#[derive(clap::Args)]
pub struct Import {
    #[command(flatten)]
    selectors: Selectors,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct MigrateState {
    /// The state, as `terraform state pull` prints it; - is standard input
    #[arg(value_name = "STATE")]
    state: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub async fn import(site: &dyn Site, run: &Run, args: &Import, profile: Option<&str>) -> Result<()> {
    let destination = Destination::open(&args.output)?;
    let (all, selected) = args.selectors.all_and_selected(site, run).await?;
    args.selectors.check_unambiguous(&selected)?;
    let vms = read::listed_vms(site, &selected).await?;
    ensure!(!vms.is_empty(), "no VM matches the selection");
    let adoption = Adoption::of_vms(&surroundings(site, &vms).await?, &vms, &all);
    warn(&adoption);
    ensure!(!adoption.imports.is_empty(), "none of the selected VMs can be imported");
    destination.write(&adoption, profile)?;

    say(&format!("Wrote {} to {destination}.\n{WHAT_HOLDS}", count(adoption.imports.len(), "VM")));
    let staged = vms.iter().filter(|vm| !vm.pending_changes().is_empty()).count();
    if staged > 0 {
        say(&format!("Staged changes wait on {}; the file has the values of the next boot.", count(staged, "VM")));
    }
    say(&format!("Next, run `terraform init` and `terraform plan`. {}", expectation(&adoption)));
    Ok(())
}

pub async fn migrate_state(site: &dyn Site, args: &MigrateState, profile: Option<&str>) -> Result<()> {
    let destination = Destination::open(&args.output)?;
    let old = OldState::new(state_file::read(&args.state)?)
        .with_context(|| format!("cannot migrate the state in {}", state_file::source(&args.state)))?;
    let wanted = |types: &[&str]| old.candidates(types).into_iter().map(|(id, old)| (id, old.address()));
    let (vms, disks) = (read::vms(site, wanted(&VM_TYPES)).await?, read::disks(site, wanted(&DISK_TYPES)).await?);
    // On the wrong site everything looks gone, and the file would make the client forget it all.
    if vms.is_empty() && disks.is_empty() && wanted(&VM_TYPES).chain(wanted(&DISK_TYPES)).next().is_some() {
        let error = Error::invalid(format!("no VM or disk of the state is on {}", site.identity()));
        return Err(error.with_hint("Choose the old provider's site with --profile.").into());
    }
    let migration = old.migrate(&surroundings(site, &vms).await?, &vms, &disks);
    warn(&migration.adoption);
    destination.write(&migration.adoption, profile)?;
    say(&instructions(&migration, &destination));
    Ok(())
}

async fn surroundings<'a>(site: &'a dyn Site, vms: &[Vm]) -> Result<Surroundings<'a>> {
    let (catalog, run) = (site.catalog().ok(), &reading());
    let look_up = async {
        let media: BTreeSet<_> = vms.iter().filter_map(|vm| Some(&vm.cdrom.as_ref()?.name)).collect();
        let mut ambiguous_media = BTreeSet::new();
        if let Some(disks) = site.disks() {
            for alias in media {
                ambiguous_media.extend((disks.find(run, alias).await?.len() > 1).then(|| alias.clone()));
            }
        }
        // A zone has no catalog, and there everything goes by its name.
        let (clusters, templates, storage_domains, profiles) = match catalog {
            Some(it) => (
                it.clusters(run).await?,
                it.templates(run).await?,
                it.storage_domains(run).await?,
                it.vnic_profiles(run, None).await?,
            ),
            None => Default::default(),
        };
        let (rules, own_rules) = (site.rules(), vms.iter().map(|vm| (vm.id.clone(), site.rules_of(vm))).collect());
        Ok::<_, Error>(Surroundings {
            rules,
            own_rules,
            clusters,
            templates,
            storage_domains,
            profiles,
            ambiguous_media,
        })
    };
    look_up.await.context("cannot look up what the VMs refer to")
}

fn warn(adoption: &Adoption) {
    adoption.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
}

fn expectation(adoption: &Adoption) -> String {
    format!("The plan must say: {} to import, 0 to add, 0 to change, 0 to destroy.", adoption.imports.len())
}

fn instructions(Migration { adoption, old_blocks, released }: &Migration, destination: &Destination) -> String {
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for address in old_blocks {
        by_file.entry(destination.file_of(address)).or_default().push(address);
    }
    let place = |file: Option<&str>| file.map(|file| format!(" in {file}")).unwrap_or_default();
    let blocks = by_file.into_iter().flat_map(|(file, blocks)| blocks.into_iter().map(move |block| (block, file)));
    let blocks: String = blocks.map(|(address, file)| format!("\n     {address}{}", place(file))).collect();
    let mut text = format!(
        "Wrote {} and {} to {destination}.\n{WHAT_HOLDS}\n",
        count(adoption.imports.len(), "import"),
        count(old_blocks.len(), "`removed` block"),
    );
    if !released.is_empty() {
        text += &format!("\nThese stay as they are, and are no longer managed:\n  {}\n", released.join("\n  "));
    }
    text + &format!(
        "\nNext:\n\
         1. Delete these blocks, and point what refers to them at the new resources:{blocks}\n\
         2. Keep the old provider and its `provider` block until the apply is done.\n\
         3. Run `terraform init` and `terraform plan`. {}",
        expectation(adoption)
    )
}
