//! Takes what belongs to others out of a site's words, before a caller that is limited to a project hears them.
//!
//! Invariant: whatever the caller said itself stays, so that no reply tells whether a name which it tried exists.

use std::collections::HashSet;

use glebe_core::Error;
use glebe_vm::{Failure, Outcome, Problem};
use serde::Serialize;

use super::residents::Home;
use super::{Caller, Zone};
use crate::api::Reply;
use crate::store::{Place, Stored};

pub(super) const HIDDEN: &str = "(hidden)";

struct Censor {
    /// The names and ids of others' VMs and volumes.
    strangers: HashSet<String>,
    /// All that the caller said, or may know.
    known: String,
}

fn is_address_or_id(word: &str) -> bool {
    let is_mac =
        word.len() == 17 && word.split(':').all(|pair| pair.len() == 2 && u8::from_str_radix(pair, 16).is_ok());
    is_mac || uuid::Uuid::try_parse(word).is_ok()
}

impl Censor {
    fn pass<'a>(&self, word: &'a str, may_be_a_name: bool) -> &'a str {
        let is_strange = is_address_or_id(word) || (may_be_a_name && self.strangers.contains(word));
        if is_strange && !self.known.contains(&serde_json::json!(word).to_string()) { HIDDEN } else { word }
    }

    /// Glebe quotes the names in its own sentences. A platform's may have them anywhere.
    fn text(&self, text: &str, is_a_platforms: bool) -> String {
        let is_gap = |it: char| !it.is_alphanumeric() && !"._-:/".contains(it);
        let piece = |piece: &str| {
            let word = piece.trim_end_matches(is_gap).trim_end_matches(['.', ':']);
            format!("{}{}", self.pass(word, is_a_platforms), &piece[word.len()..])
        };
        let part = |(index, part): (usize, &str)| -> String {
            self.pass(part, index % 2 == 1).split_inclusive(is_gap).map(piece).collect()
        };
        text.split('`').enumerate().map(part).collect::<Vec<_>>().join("`")
    }

    fn failure(&self, failure: Failure) -> Failure {
        match failure {
            Failure::Rejected(problems) => {
                let problem = |it: Problem| Problem {
                    message: self.text(&it.message, false),
                    hint: self.text(&it.hint, false),
                    ..it
                };
                Failure::Rejected(problems.into_iter().map(problem).collect())
            }
            Failure::Step { activity, subject, cause, aftermath } => {
                let error = Error::new(cause.kind(), self.text(&cause.chain(), true));
                let cause = cause.hint().map(|hint| self.text(hint, false)).into_iter().fold(error, Error::with_hint);
                Failure::Step {
                    activity,
                    subject,
                    cause: cause.into(),
                    aftermath: aftermath.map(|it| self.text(&it, false)),
                }
            }
        }
    }
}

impl Zone {
    /// `failure` as `project` may hear it, if the caller is limited to that. `known` is what it asked, and its own VM.
    pub(super) async fn conceal(
        &self,
        failure: Failure,
        project: &str,
        is_limited: bool,
        known: &(impl Serialize + Sync),
    ) -> Failure {
        if !is_limited {
            return failure;
        }
        match self.strangers(project).await {
            Ok(strangers) => {
                Censor { strangers, known: serde_json::to_string(known).unwrap_or_default() }.failure(failure)
            }
            Err(refusal) => Failure::during("reading its zone's store")(refusal.into()),
        }
    }

    /// The same for the answer to a question about one VM.
    pub(super) async fn discreetly<T>(
        &self,
        caller: &Caller,
        home: &Home<'_>,
        known: &(impl Serialize + Sync),
        outcome: Outcome<T>,
    ) -> Reply<T> {
        match outcome {
            Ok(answer) => Ok(answer),
            Err(failure) => Err(self.conceal(failure, &home.record.project, caller.is_limited, known).await.into()),
        }
    }

    async fn strangers(&self, project: &str) -> Stored<HashSet<String>> {
        let mut all = HashSet::new();
        for vms in self.sites.iter().filter_map(|site| site.surveyed.lock().clone()) {
            all.extend(vms.iter().flat_map(|vm| [vm.id.clone(), vm.name.clone()]));
        }
        for id in self.store.volumes_outside(project).await? {
            all.extend([id.rsplit('/').next().unwrap_or_default().to_owned(), id]);
        }
        for record in self.store.residents().await? {
            let Place::Here(resident) = record.place else { continue };
            if record.project == project {
                all.remove(&resident.local_name)
            } else {
                all.insert(resident.local_name)
            };
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_foreign_and_was_not_said_is_hidden() {
        let strangers = ["payroll.a", "My Server", "disk", "tried.a"].map(String::from).into();
        let censor = Censor { strangers, known: r#"{"mac":"02:00:00:00:00:01","tags":["tried.a"]}"#.into() };
        let cases = [
            ("a platform's list", true, "in use by VM or snapshot: payroll.a.", "in use by VM or snapshot: (hidden)."),
            ("a quoted name", false, "it is attached to `My Server` now", "it is attached to `(hidden)` now"),
            ("an ordinary word of Glebe's", false, "the disk is full", "the disk is full"),
            ("what the caller tried", true, "no tag `tried.a`", "no tag `tried.a`"),
            ("its own address", true, "MAC 02:00:00:00:00:01 is taken", "MAC 02:00:00:00:00:01 is taken"),
            (
                "another's port",
                false,
                "by the port 6f1c1f0e-8a8e-4a53-9d0c-0c5a7e6f2b11 with the MAC address 56:6f:00:00:00:09. Choose",
                "by the port (hidden) with the MAC address (hidden). Choose",
            ),
        ];
        for (case, is_a_platforms, text, expected) in cases {
            assert_eq!(censor.text(text, is_a_platforms), expected, "{case}");
        }
    }
}
