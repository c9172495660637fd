//! `history`: who changed what on each switch, and when.

use std::process::ExitCode;

use anyhow::Result;
use glebe_fabric::record::{Author, Entry};
use glebe_fabric::{Equipment, Fabric, history};
use serde_json::json;

use super::{Source, refuse};
use crate::cli::terminal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// List each checkpoint's changes too
    #[arg(long, conflicts_with = "json")]
    changes: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let inventory = args.source.load()?;
    // The history is wanted most when the inventory has just been broken, so its errors stop nothing.
    let fabric = Fabric::select(&inventory, args.source.selection(), Equipment::Asked);
    let fabric = fabric.map_err(|problem| refuse(&[problem]))?;
    let histories = history::read(&fabric.switches).await;

    let (mut all, mut described) = (Vec::new(), Vec::new());
    for (switch, history) in fabric.switches.iter().zip(&histories) {
        let (name, problems) = (switch.host.name(), history.as_ref().err().map_or(&[][..], |it| it.problems()));
        let entries: Vec<_> = history.iter().flatten().rev().map(|checkpoint| &checkpoint.entry).collect();
        problems.iter().for_each(|problem| terminal::say_problem(Some(name), problem));
        described.push(json!({"name": name, "checkpoints": entries, "problems": problems}));
        all.extend(entries.into_iter().map(|entry| (name, entry)));
    }
    if args.json {
        terminal::print_json(&json!({"switches": described}))?;
    } else if all.is_empty() {
        terminal::say("No checkpoint was found.");
    } else if args.changes {
        terminal::print(&all.into_iter().map(with_changes).collect::<Vec<_>>().join("\n\n"))?;
    } else {
        let header = ["SWITCH", "N", "TIME", "COMMAND", "BY", "COMMIT", "IMPACT", "CHANGES"];
        terminal::print(&terminal::table(&header, all.into_iter().map(row)))?;
    }
    Ok(if histories.iter().all(Result::is_ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// When a run began, to the second.
pub fn moment(author: &Author) -> String {
    author.time.split_once('.').map_or_else(|| author.time.clone(), |(seconds, _)| format!("{seconds}Z"))
}

/// One checkpoint in a few words.
pub fn headline(entry: &Entry) -> String {
    let Entry { number, kind, author, .. } = entry;
    let commit = author.commit.as_ref().map(|commit| format!(", commit {commit}")).unwrap_or_default();
    terminal::one_line(&format!("checkpoint {number}: {kind} by {} at {}{commit}", author.by, moment(author)))
}

fn with_changes((switch, entry): (&str, &Entry)) -> String {
    let changes = entry.changes.iter().map(|change| format!("\n  {}", terminal::one_line(change)));
    format!("{switch}, {}{}", headline(entry), changes.collect::<String>())
}

fn row((switch, entry): (&str, &Entry)) -> Vec<String> {
    let author = &entry.author;
    vec![
        switch.into(),
        entry.number.to_string(),
        moment(author),
        entry.kind.to_string(),
        author.by.split(" (").next().unwrap_or_default().into(),
        author.commit.clone().unwrap_or_else(|| "-".into()),
        entry.impact.clone(),
        entry.changes.len().to_string(),
    ]
}
