//! The marks that let a later run continue what an interrupted one began.
//!
//! A mark lives on the platform, since nothing else survives `kill -9`. Where the platform has only free text to hold
//! it, it stands in front of the user's own: `[glebe:restarting] primary database`. That spelling is a stored format.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const OPENING: &str = "[glebe:";

/// Work on a VM that Glebe began and has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum VmMark {
    /// The VM is being made.
    Unfinished {
        /// The template that it is made from.
        template_id: String,
        /// The aliases of the disks that it gets from the template.
        inherited: Vec<String>,
        /// Whether Glebe has gone on to start it.
        started: bool,
    },
    /// Glebe stops the VM to change it, and owes it a start.
    Restarting,
}

impl VmMark {
    /// The same mark, saying whether Glebe has gone on to start an unfinished VM.
    pub(crate) fn with_started(&self, is_started: bool) -> Self {
        let mut mark = self.clone();
        if let Self::Unfinished { started, .. } = &mut mark {
            *started = is_started;
        }
        mark
    }
}

/// Why Glebe made a disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum DiskMark {
    /// It is a resource of its own, and is being made.
    Unfinished,
    /// A block of the VM with this id made it.
    MadeFor(String),
    /// Glebe did not: it is a part of its VM, and cannot leave it.
    BuiltIn,
}

/// A mark that can share a text field with the user's words.
pub trait Mark: Sized {
    /// The text between `[glebe:` and `]`.
    fn encode(&self) -> String;

    /// The mark that those words stand for.
    fn decode(words: &[&str]) -> Option<Self>;

    /// The field's text for this mark and these words.
    fn join(mark: Option<&Self>, text: &str) -> String {
        match mark {
            None => text.to_owned(),
            Some(mark) if text.is_empty() => format!("{OPENING}{}]", mark.encode()),
            Some(mark) => format!("{OPENING}{}] {text}", mark.encode()),
        }
    }

    /// The mark and the words in a field's text. What is not understood stays text.
    fn split(field: &str) -> (Option<Self>, &str) {
        let marked = field.strip_prefix(OPENING).and_then(|rest| rest.split_once(']')).and_then(|(mark, text)| {
            let mark = Self::decode(&mark.split(' ').collect::<Vec<_>>())?;
            Some((Some(mark), text.strip_prefix(' ').unwrap_or(text)))
        });
        marked.unwrap_or((None, field))
    }
}

/// Whether a user's text could be taken for a mark.
pub(crate) fn looks_marked(text: &str) -> bool {
    text.starts_with(OPENING)
}

impl Mark for VmMark {
    fn encode(&self) -> String {
        match self {
            Self::Restarting => "restarting".into(),
            Self::Unfinished { template_id, inherited, started } => {
                // An alias that would break the mark is left out, so that its disk is kept rather than deleted.
                let plain = inherited.iter().filter(|alias| !alias.contains([' ', ',', ']']));
                let disks = plain.map(String::as_str).collect::<Vec<_>>().join(",");
                format!("unfinished template={template_id} disks={disks}{}", if *started { " started" } else { "" })
            }
        }
    }

    fn decode(words: &[&str]) -> Option<Self> {
        match words {
            ["restarting"] => Some(Self::Restarting),
            ["unfinished", template, disks, rest @ ..] => Some(Self::Unfinished {
                template_id: template.strip_prefix("template=")?.to_owned(),
                inherited: disks.strip_prefix("disks=")?.split_terminator(',').map(str::to_owned).collect(),
                started: !rest.is_empty(),
            }),
            _ => None,
        }
    }
}

impl Mark for DiskMark {
    fn encode(&self) -> String {
        match self {
            Self::Unfinished => "unfinished".into(),
            Self::MadeFor(vm) => format!("made-for {vm}"),
            Self::BuiltIn => "built-in".into(),
        }
    }

    fn decode(words: &[&str]) -> Option<Self> {
        match words {
            ["unfinished"] => Some(Self::Unfinished),
            ["made-for", vm] => Some(Self::MadeFor((*vm).to_owned())),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_spellings_stay_as_they_are() {
        let unfinished = |inherited: &[&str], started| {
            let inherited = inherited.iter().map(|&alias| alias.into()).collect();
            Some(VmMark::Unfinished { template_id: "t".into(), inherited, started })
        };
        let cases = [
            ("[glebe:unfinished template=t disks=]", unfinished(&[], false), ""),
            ("[glebe:unfinished template=t disks=a,b started]  x] y", unfinished(&["a", "b"], true), " x] y"),
            ("[glebe:restarting] db", Some(VmMark::Restarting), "db"),
            ("[glebe:other] db", None, "[glebe:other] db"),
            ("db [glebe:restarting]", None, "db [glebe:restarting]"),
        ];
        for (field, mark, text) in cases {
            assert_eq!(VmMark::join(mark.as_ref(), text), field);
            assert_eq!(VmMark::split(field), (mark, text));
        }
        assert_eq!(DiskMark::split("[glebe:made-for v]"), (Some(DiskMark::MadeFor("v".into())), ""));
        assert_eq!(DiskMark::split("[glebe:unfinished] logs"), (Some(DiskMark::Unfinished), "logs"));
    }
}
