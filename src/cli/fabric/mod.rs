//! `glebe fabric`: SONiC switches from an Ansible inventory.

mod apply;
mod diff;
mod drain;
mod guests;
mod history;
mod import;
mod log;
mod offline;
mod plan;
mod recap;
mod rollback;
mod status;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Subcommand;
use glebe_fabric::{Equipment, Fabric, Selection};
use glebe_inventory::{Diagnostic, Inventory, Options, Settings};

use super::count;
use super::terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Check the inventory, without a switch
    Validate {
        #[command(flatten)]
        source: Source,
        /// Print the problems as JSON
        #[arg(long)]
        json: bool,
    },
    /// Write each switch's config_db.json, frr.conf and iptables.json, without a switch
    Render {
        #[command(flatten)]
        source: Source,
        /// The folder in which each switch gets its own
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Show what apply would change
    Plan(plan::Args),
    /// Make the switches match the inventory
    Apply(apply::Args),
    /// Show each switch's BGP peerings, VTEPs, cabling and drift
    Status(status::Args),
    /// Move traffic off a switch, and confirm that it has left
    Drain(drain::Args),
    /// Let traffic back onto a drained switch
    Undrain(drain::Args),
    /// Show who changed what on each switch, and when
    History(history::Args),
    /// Undo the last apply, or all since a checkpoint
    Rollback(rollback::Args),
    /// Write an inventory from running switches, or from a saved Config DB
    Import(import::Args),
    /// Print a JSON Schema of the variables, for editors
    Schema,
}

/// Which switches of which inventory.
#[derive(clap::Args)]
pub struct Source {
    /// The inventory: a YAML or INI file, a folder, or `-` for the output of `ansible-inventory --list`. Of several,
    /// the later wins. If left out, `inventory` of ansible.cfg
    #[arg(short, long, env = "ANSIBLE_INVENTORY", value_name = "PATH")]
    inventory: Vec<PathBuf>,
    /// The group of the switches; if left out, the inventory's `fabric_group`, or `network`
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Only the switches that match this Ansible pattern
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    #[command(flatten)]
    vault: VaultArgs,
}

/// The vault's passwords, beside those that Ansible's settings name.
#[derive(Clone, clap::Args)]
struct VaultArgs {
    /// A file that holds a vault password, or a program that prints it. May be repeated
    #[arg(long, visible_alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<PathBuf>,
    /// The same with the label of its vaults, or `prompt` for FILE to type it. May be repeated
    #[arg(long, value_name = "[LABEL@]FILE")]
    vault_id: Vec<String>,
}

pub async fn run(command: Command, profile: Option<String>) -> Result<ExitCode> {
    match command {
        Command::Validate { source, json } => offline::validate(&source, json),
        Command::Render { source, out } => offline::render(&source, &out),
        Command::Plan(args) => plan::run(args, profile).await,
        Command::Apply(args) => apply::run(args, profile).await,
        Command::Status(args) => status::run(args).await,
        Command::Drain(args) => drain::run(args, true).await,
        Command::Undrain(args) => drain::run(args, false).await,
        Command::History(args) => history::run(args).await,
        Command::Rollback(args) => rollback::run(args, profile).await,
        Command::Import(args) => import::run(args).await,
        Command::Schema => {
            terminal::print_json(&glebe_fabric::intent::schema::json_schema()).map(|()| ExitCode::SUCCESS)
        }
    }
}

impl Source {
    /// Commas part several inventories, unless they belong to the name of one.
    fn paths(&self) -> Vec<PathBuf> {
        if self.inventory.is_empty() {
            return Settings::of_environment().map(|settings| settings.inventories).unwrap_or_default();
        }
        let parts = |path: &PathBuf| match path.to_str().filter(|text| text.contains(',') && !path.exists()) {
            Some(list) => list.split(',').map(str::trim).filter(|part| !part.is_empty()).map(Into::into).collect(),
            None => vec![path.clone()],
        };
        self.inventory.iter().flat_map(parts).collect()
    }

    fn selection(&self) -> Selection<'_> {
        Selection { group: self.group.as_deref(), limit: self.limit.as_deref() }
    }

    fn try_load(&self) -> Result<Inventory, Vec<Diagnostic>> {
        let (settings, paths) = (Settings::of_environment().map_err(|problem| vec![problem])?, self.paths());
        if paths.is_empty() {
            let hint = "Pass -i PATH, set ANSIBLE_INVENTORY, or set `inventory` under `[defaults]` in ansible.cfg.";
            return Err(vec![Diagnostic::error("no inventory was named").with_hint(hint)]);
        }
        let options = Options {
            vault_ids: self.vault.vault_id.clone(),
            vault_password_files: self.vault.vault_password_file.clone(),
            prompt: Some(|label| terminal::ask_secret(&format!("Vault password ({label})")).ok().flatten()),
        };
        Inventory::load_all(&paths, &options, &settings)
    }

    /// Reads the inventory's files, or prints why it cannot.
    fn load(&self) -> Result<Inventory> {
        self.try_load().map_err(|problems| refuse(&problems))
    }

    /// Reads and checks the switches. Prints the problems, and fails if one is an error.
    fn fabric<'a>(&self, inventory: &'a Inventory, equipment: Equipment) -> Result<Fabric<'a>> {
        let fabric = Fabric::select(inventory, self.selection(), equipment).map_err(|problem| refuse(&[problem]))?;
        if !fabric.is_valid() {
            return Err(refuse(&fabric.problems));
        }
        fabric.problems.iter().for_each(|warning| terminal::say_problem(None, warning));
        Ok(fabric)
    }
}

fn refuse(problems: &[Diagnostic]) -> anyhow::Error {
    problems.iter().for_each(|problem| terminal::say_problem(None, problem));
    anyhow!("the inventory has {}", count(problems.iter().filter(|problem| problem.is_error()).count(), "error"))
}
