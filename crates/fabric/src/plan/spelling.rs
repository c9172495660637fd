//! How FRR prints the lines of `frr_extra`.
//!
//! It numbers a list's entries, spells out abbreviations and leaves out defaults, and each version in its own way. So
//! Glebe looks after it has typed them, and keeps what it saw on the switch.

use serde::{Deserialize, Serialize};

use super::routing::is_sonics_own;
use crate::frr::FrrConfig;
use crate::intent::Intent;
use crate::observed::Observed;

/// A line after the lines that open the blocks around it.
type Path = Vec<String>;

/// The lines that FRR does not print as they were typed. As JSON, this is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spellings {
    /// The `frr version` line for which they hold.
    version: String,
    lines: Vec<Spelling>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spelling {
    typed: Path,
    /// None for a line that restates a default.
    printed: Vec<Path>,
    /// Lines of Glebe's own that it has taken the place of.
    replaced: Vec<Path>,
}

impl Spellings {
    /// What the switch remembers of the lines that are declared now.
    pub fn of(intent: &Intent, observed: &Observed) -> Self {
        let mut lines = observed.routing.iter().flat_map(|routing| routing.config.lines());
        let version = lines.find(|(line, _)| line.starts_with("frr version ")).map_or("", |(line, _)| line).to_owned();
        let stored = observed.spellings_file.as_deref().and_then(|json| serde_json::from_str::<Self>(json).ok());
        let mut lines = stored.filter(|stored| stored.version == version).unwrap_or_default().lines;
        let declared = intent.frr_extra.as_deref().map(FrrConfig::paths).unwrap_or_default();
        lines.retain(|line| declared.iter().any(|path| *path == line.typed));
        Self { version, lines }
    }

    /// The text of the record, if there is anything to remember.
    pub fn to_json(&self) -> Option<String> {
        serde_json::to_string_pretty(self).ok().filter(|_| !self.lines.is_empty())
    }

    /// `config` as FRR prints it. Lines that it does not print stay, since they must still be typed.
    pub fn apply(&self, config: &FrrConfig) -> FrrConfig {
        let is_respelt = |path: &[&str]| {
            let takes = |line: &Spelling| {
                (line.typed == path && !line.printed.is_empty()) || line.replaced.iter().any(|it| it == path)
            };
            self.lines.iter().any(takes)
        };
        let mut printed = config.filter(&|path| !is_respelt(path));
        for path in self.lines.iter().flat_map(|line| &line.printed) {
            path.iter().fold(&mut printed, |block, line| block.add(line));
        }
        printed
    }

    /// Whether FRR is known not to print this line, though it has taken it.
    pub(super) fn is_hidden(&self, path: &[&str]) -> bool {
        self.lines.iter().any(|line| line.typed == path && !line.printed.contains(&line.typed))
    }

    /// A declared line that FRR has taken and thrown away: a whole block, or one that another line has overwritten.
    pub fn dropped(&self, extra: &FrrConfig, running: &FrrConfig) -> Option<String> {
        let (declared, kept) = (extra.paths(), running.paths());
        let is_dropped = |line: &&Spelling| {
            let typed: Vec<_> = line.typed.iter().map(String::as_str).collect();
            let length = |path: &[&str]| path.last().map(|line| line.split(' ').count());
            let overwrites = |other: &Vec<&str>| {
                is_same_setting(other, &typed) && length(other) == length(&typed) && kept.contains(other)
            };
            let is_block = typed.len() == 1
                && !is_sonics_own(&typed)
                && declared.iter().any(|it| it.len() > 1 && it[0] == typed[0]);
            line.printed.is_empty() && (is_block || declared.iter().any(overwrites))
        };
        self.lines.iter().find(is_dropped).map(|line| line.typed.join(" > "))
    }

    /// Notes what FRR, which now runs `running`, has made of the lines of `extra` in `typed`.
    pub fn learn(&mut self, extra: &FrrConfig, typed: &FrrConfig, running: &FrrConfig) {
        let owned = |path: &[&str]| path.iter().map(ToString::to_string).collect::<Path>();
        self.lines.retain(|line| !line.printed.is_empty() || !line.replaced.is_empty());
        let (declared, known) = (extra.paths(), self.lines.len());
        let (theirs, ours): (Vec<_>, Vec<_>) =
            typed.missing_from(running).into_iter().partition(|it| declared.contains(it));
        for path in theirs {
            if !self.lines.iter().any(|line| line.typed == path) {
                self.lines.push(Spelling { typed: owned(&path), printed: Vec::new(), replaced: Vec::new() });
            }
        }
        for path in running.missing_from(typed) {
            let mut fresh = self.lines[known..].iter_mut().collect::<Vec<_>>();
            // SONiC adds lines by itself meanwhile, which are no spelling of the user's.
            fresh.retain(|line| {
                is_sonics_own(&path) == is_sonics_own(&line.typed.iter().map(String::as_str).collect::<Vec<_>>())
            });
            if let Some(line) = fresh.into_iter().max_by_key(|line| likeness(&line.typed, &path)) {
                line.printed.push(owned(&path));
            }
        }
        for path in ours {
            let rivals = declared.iter().filter(|other| is_same_setting(other, &path));
            let Some(rival) = rivals.max_by_key(|other| likeness(other, &path)) else { continue };
            match self.lines.iter_mut().find(|line| line.typed == *rival) {
                Some(line) => line.replaced.push(owned(&path)),
                None => self.lines.push(Spelling {
                    typed: owned(rival),
                    printed: vec![owned(rival)],
                    replaced: vec![owned(&path)],
                }),
            }
        }
    }
}

fn likeness(a: &[impl std::borrow::Borrow<str>], b: &[&str]) -> i64 {
    (strsim::sorensen_dice(&a.join(" "), &b.join(" ")) * 1e6) as i64
}

/// Whether two lines are in one block and begin with the same three words.
fn is_same_setting(a: &[&str], b: &[&str]) -> bool {
    let Some(((a, a_blocks), (b, b_blocks))) = a.split_last().zip(b.split_last()) else { return false };
    a_blocks == b_blocks && a.split(' ').take(3).eq(b.split(' ').take(3))
}
