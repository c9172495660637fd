//! The marks on VMs and disks. Their spellings are a stored format.

use glebe_reconcile::Mark;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    use glebe_core::Owner;
    use glebe_reconcile::owner_in;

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
        let (field, owner) = ("[glebe:unfinished template=t disks= by=cbf43926p] db", Owner::parse("cbf43926p"));
        assert_eq!(VmMark::join_owned(unfinished(&[], false).as_ref(), owner, "db"), field);
        assert_eq!((VmMark::split(field), owner_in(field)), ((unfinished(&[], false), "db"), owner));
        assert_eq!(DiskMark::split("[glebe:made-for v]"), (Some(DiskMark::MadeFor("v".into())), ""));
        assert_eq!(DiskMark::split("[glebe:unfinished] logs"), (Some(DiskMark::Unfinished), "logs"));
    }
}
