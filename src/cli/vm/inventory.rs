//! `glebe vm inventory`.

use anyhow::Result;
use glebe_core::Run;
use glebe_vm::Site;

use super::read;
use super::select::Selectors;
use crate::adopt::ansible::{Inventory, host_names};
use crate::cli::terminal::{print_json, say};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selectors: Selectors,
    /// Answer as an inventory script, rather than print a file to save
    #[arg(long)]
    list: bool,
    /// Print one host's variables, as an inventory script does
    #[arg(long, value_name = "NAME", conflicts_with = "list")]
    host: Option<String>,
    /// Print JSON, as it does anyway; Ansible reads that from a .yml file too
    #[arg(long)]
    json: bool,
}

pub async fn print(site: &dyn Site, run: &Run, args: &Args) -> Result<()> {
    let (all, mut selected) = args.selectors.all_and_selected(site, run).await?;
    if let Some(host) = &args.host {
        let names = host_names(&all);
        selected.retain(|vm| names.get(&vm.id) == Some(host));
    }
    let vms = read::listed_vms(site, &selected).await?;
    if let Some(reason) = vms.iter().find_map(|vm| vm.ports_unread.as_ref()) {
        say(&format!("warning: fixed addresses are missing, since the SDN ports cannot be read: {reason}"));
    }
    if vms.iter().any(|vm| vm.tags_hidden) {
        say("warning: tags and their groups are missing, since this account may not see them");
    }
    let inventory = Inventory::new(&vms, &all);
    print_json(&match &args.host {
        Some(name) => inventory.host(name),
        None if args.list => inventory.as_list(),
        None => inventory.as_file(),
    })
}
