//! The FRR lines that an intent declares.
//!
//! Invariant: each is written as `show running-config` prints it, and none restates a default. Any other line would be
//! taken for a change that FRR has not made.

use super::BANNER;
use crate::frr::FrrConfig;
use crate::intent::Intent;

/// The text of `frr.conf`.
pub fn file(config: &FrrConfig) -> String {
    format!("{BANNER}{}", config.to_text())
}

/// Writes the lines into `config`, whose `frr defaults` line says which of them go without saying.
pub fn write(intent: &Intent, config: &mut FrrConfig) {
    intent.sections().for_each(|(_, section)| section.write_lines(intent, config));
    if let Some(extra) = &intent.frr_extra {
        let theirs = extra.paths();
        *config = config.filter(&|ours| !theirs.iter().any(|theirs| replaces(theirs, ours)));
        config.merge(extra);
    }
}

/// Whether a line of the user's sets what one of ours does. Each is given with the blocks around it.
fn replaces(theirs: &[&str], ours: &[&str]) -> bool {
    const STOCK: [&str; 6] = ["log syslog", "log facility", "log file", "hostname ", "password ", "enable password "];
    match (theirs.split_last(), ours.split_last()) {
        (Some((theirs, [])), Some((ours, []))) => STOCK.iter().any(|it| theirs.starts_with(it) && ours.starts_with(it)),
        (Some((theirs, their_blocks)), Some((ours, our_blocks))) => {
            their_blocks == our_blocks && theirs != ours && setting(theirs) == setting(ours)
        }
        _ => false,
    }
}

/// The words of a line that say what it sets, without the value.
fn setting(line: &str) -> Vec<&str> {
    let words: Vec<_> = line.strip_prefix("no ").unwrap_or(line).split(' ').collect();
    let length = match words[..] {
        ["neighbor", _, "timers", "connect" | "delayopen", ..] | ["bgp", "bestpath", ..] => 4,
        ["neighbor", _, "timers" | "remote-as" | "allowas-in" | "description" | "password" | "update-source", ..]
        | ["advertise", _, _, ..] => 3,
        ["bgp", "router-id", ..] | ["redistribute" | "network", ..] => 2,
        _ => words.len(),
    };
    words.into_iter().take(length).collect()
}
