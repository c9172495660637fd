//! `glebe zone quota`.

use anyhow::{Context, Result};
use glebe_core::Size;
use glebe_zone::Client;
use glebe_zone::api::{Quota, QuotaView};

use super::Output;
use crate::cli::reading;
use crate::cli::terminal::{print, print_json, say, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set the most that a project may have; what is left out has no limit
    Set {
        /// The project
        project: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// List the quotas, with what each project has
    List(Output),
    /// Lift a project's quota
    Delete {
        /// The project
        project: String,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Limits {
    /// VMs
    #[arg(long, value_name = "N")]
    vms: Option<u64>,
    /// Their virtual CPUs
    #[arg(long, value_name = "N")]
    cpus: Option<u64>,
    /// Their memory, such as 256GiB
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
}

fn quota_table(views: &[QuotaView]) -> String {
    fn share<T: ToString>(used: T, most: Option<T>) -> String {
        most.iter().fold(used.to_string(), |used, most| format!("{used} of {}", most.to_string()))
    }
    let row = |QuotaView { project, quota, used }: &QuotaView| {
        vec![
            project.clone(),
            share(used.vms, quota.vms),
            share(used.cpus, quota.cpus),
            share(used.memory, quota.memory),
        ]
    };
    table(&["PROJECT", "VMS", "CPUS", "MEMORY"], views.iter().map(row))
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Set { project, limits: Limits { vms, cpus, memory } } => {
            let set = client.persist(&reading(), |zone| zone.put_quota(&project, Quota { vms, cpus, memory })).await;
            print(&quota_table(&[set.with_context(|| format!("cannot set the quota of `{project}`"))?]))
        }
        Command::List(output) => {
            let views = client.persist(&reading(), Client::quotas).await?;
            if output.json { print_json(&views) } else { print(&quota_table(&views)) }
        }
        Command::Delete { project } => {
            let deleted = client.delete_quota(&project).await.map_err(glebe_core::Error::from);
            deleted.with_context(|| format!("cannot lift the quota of `{project}`"))?;
            say(&format!("The project `{project}` has no quota now."));
            Ok(())
        }
    }
}
