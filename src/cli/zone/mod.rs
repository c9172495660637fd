//! `glebe zone`: runs a zone, and manages one through its API.

mod adopt;
mod backup;
mod children;
mod history;
mod inspect;
mod quota;
mod report;
mod serve;
mod settings;
mod token;

use anyhow::Result;
use glebe_zone::Client;

use super::{reading, with_site};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a zone
    Serve(Box<serve::Args>),
    /// Tell a zone what this host has
    Report(report::Args),
    /// Link a child zone
    Add(children::Add),
    /// List the children
    List(Output),
    /// Remove the link to a child, which keeps running
    Delete(children::Delete),
    /// Show the least and the most of each capability, in the zone and all below it
    Info(Output),
    /// Show the zone and all below it
    Tree(Output),
    /// Say where a request would go, and how every other zone stands
    Select(inspect::Select),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Limit what a project may have
    #[command(subcommand)]
    Quota(quota::Command),
    /// Take the sites' existing VMs into the zone, all of them unless some are selected; no guest is touched
    Adopt(adopt::Args),
    /// Count a VM as gone without touching it, as when its zone is lost for good
    Forget(children::Forget),
    /// Copy a zone's store to a file, also while it runs
    Backup(backup::Backup),
    /// Put a backup in the place of a stopped zone's store
    Restore(backup::Restore),
}

#[derive(clap::Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(command: Command, profile: Option<String>) -> Result<()> {
    let client = || connect(profile.clone());
    match command {
        Command::Serve(args) => serve::run(*args).await,
        Command::Report(args) => report::run(args, profile.clone()).await,
        Command::Backup(args) => backup::back_up(args).await,
        Command::Restore(args) => backup::restore(args).await,
        Command::Add(args) => children::add(&client().await?, args).await,
        Command::List(output) => children::list(&client().await?, output.json).await,
        Command::Delete(args) => children::delete(&client().await?, &args).await,
        Command::Forget(args) => children::forget(&client().await?, &args).await,
        Command::Info(output) => inspect::info(&client().await?, output.json).await,
        Command::Tree(output) => inspect::tree(&client().await?, output.json).await,
        Command::Select(args) => inspect::select(&client().await?, args).await,
        Command::Quota(command) => quota::run(&client().await?, command).await,
        Command::Adopt(args) => with_site(profile.clone(), async |site, run| adopt::run(site, run, &args).await).await,
        Command::Token(command) => token::run(&client().await?, command).await,
    }
}

async fn connect(profile: Option<String>) -> Result<Client> {
    Ok(crate::site::zone_client(profile, &reading()).await?)
}
