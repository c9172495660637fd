//! The name, the business group and the remark that most objects have.

use serde::{Deserialize, Serialize};

use super::{Failure, Outcome, Step, Write};
use crate::api::types as wire;
use crate::marks::{NO_GROUP, Stamp};

/// What an object has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heading {
    /// UCloud's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its business group.
    pub tag: String,
    /// Its remark.
    pub remark: String,
}

/// What a user asks for.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Heading`")]
pub struct Labels {
    pub name: Option<String>,
    pub tag: Option<String>,
    pub remark: Option<String>,
}

impl Labels {
    /// For the request that makes the object.
    pub(super) fn stamped(&self, run: &glebe_core::Run) -> wire::Labels {
        wire::Labels { name: self.name.clone(), tag: Some(Stamp::new(None, run).tag()), remark: self.remark.clone() }
    }
}

impl Heading {
    pub(super) fn new(id: String, [name, tag, remark]: [Option<String>; 3]) -> Self {
        Self { id, name: name.unwrap_or_default(), tag: tag.unwrap_or_default(), remark: remark.unwrap_or_default() }
    }

    /// Present if Glebe began to make it, and has not finished.
    pub(super) fn stamp(&self) -> Option<Stamp<'_>> {
        Stamp::of(&self.tag)
    }

    pub(super) fn is_called(&self, labels: &Labels) -> bool {
        labels.name.as_ref() == Some(&self.name)
    }

    /// The one write that brings the labels to `want`, once for each label that it changes.
    pub(super) fn edit(&self, want: &Labels, write: fn(&str, &wire::Labels) -> Write) -> Outcome<Vec<Step>> {
        let tag = want.tag.clone().or(self.stamp().map(|_| NO_GROUP.into()));
        let new = wire::Labels {
            name: want.name.clone().filter(|name| *name != self.name),
            tag: tag.filter(|tag| *tag != self.tag),
            remark: want.remark.clone().filter(|remark| *remark != self.remark),
        };
        if new.remark.as_deref() == Some("") {
            return Err(Failure::at(
                "remark",
                "UCloud cannot empty a `remark`",
                "Give it other words, or leave it out.",
            ));
        }
        let sentences = [
            ("name", new.name.as_ref().map(|name| format!("name from `{}` to `{name}`", self.name))),
            ("tag", new.tag.as_ref().map(|tag| format!("tag from `{}` to `{tag}`", self.tag))),
            ("remark", new.remark.as_ref().map(|_| "change the remark".into())),
        ];
        let step = |(argument, sentence): (&'static str, Option<String>)| {
            Some(Step::live(argument, write(&self.id, &new), sentence?))
        };
        Ok(sentences.into_iter().filter_map(step).collect())
    }
}
