//! Where Glebe's marks live on UCloud. These spellings are a stored format.
//!
//! A create takes no remark, so a new host is stamped in its business group. All else is in front of its remark. A
//! disk has only a name that can change, so its mark ends that.

use glebe_vm::{DiskMark, Mark};

/// The business group of an object that is being made. A host's goes on with `.` and its image.
pub(crate) const STAMP: &str = "glebe-new";
/// The business group that stands for none.
pub(crate) const NO_GROUP: &str = "Default";

pub(crate) fn host_stamp(image: &str) -> String {
    format!("{STAMP}.{image}")
}

pub(crate) fn stamped_image(tag: &str) -> Option<&str> {
    tag.strip_prefix(STAMP)?.strip_prefix('.')
}

/// What UCloud has no field for.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Record {
    /// A host itself tells only of the public image beneath a custom one.
    pub image: Option<String>,
    /// A disk that is being deleted, for which it must be detached first.
    pub dropping: Option<String>,
    pub protected: bool,
    pub restarting: bool,
}

impl Mark for Record {
    /// The version also keeps the remark from being empty, which UCloud would take for no change.
    fn encode(&self) -> String {
        let words = [
            Some("1".into()),
            self.image.as_ref().map(|id| format!("image={id}")),
            self.dropping.as_ref().map(|id| format!("dropping={id}")),
            self.protected.then(|| "protected".into()),
            self.restarting.then(|| "restarting".into()),
        ];
        words.into_iter().flatten().collect::<Vec<String>>().join(" ")
    }

    fn decode(words: &[&str]) -> Option<Self> {
        let ["1", words @ ..] = words else { return None };
        let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key)).map(str::to_owned);
        let (protected, restarting) = (words.contains(&"protected"), words.contains(&"restarting"));
        Some(Self { image: value("image="), dropping: value("dropping="), protected, restarting })
    }
}

/// What the end of a disk's name says.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    Marked(DiskMark),
    /// It is a resource of its own.
    Standalone,
    /// A VM made it and has let go of it.
    Kept,
}

impl Origin {
    pub fn name(&self, alias: &str) -> String {
        let ending = match self {
            Self::Marked(DiskMark::MadeFor(host)) => host,
            Self::Marked(_) => STAMP,
            Self::Standalone => "glebe",
            Self::Kept => "glebe-kept",
        };
        format!("{alias}--{ending}")
    }

    /// The alias and the origin in a disk's name.
    pub fn of(name: &str) -> (&str, Option<Self>) {
        match name.rsplit_once("--") {
            Some((alias, STAMP)) => (alias, Some(Self::Marked(DiskMark::Unfinished))),
            Some((alias, "glebe")) => (alias, Some(Self::Standalone)),
            Some((alias, "glebe-kept")) => (alias, Some(Self::Kept)),
            Some((alias, host)) if host.starts_with("uhost-") => {
                (alias, Some(Self::Marked(DiskMark::MadeFor(host.into()))))
            }
            _ => (name, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_spellings_stay_as_they_are() {
        let whole = Record {
            image: Some("uimage-a".into()),
            dropping: Some("bsm-b".into()),
            protected: true,
            restarting: true,
        };
        let remarks = [
            ("[glebe:1 image=uimage-a dropping=bsm-b protected restarting] db]", whole, "db]"),
            ("[glebe:1]", Record::default(), ""),
        ];
        for (remark, record, text) in remarks {
            assert_eq!(Record::join(Some(&record), text), remark);
            assert_eq!(Record::split(remark), (Some(record), text));
        }
        let names = [
            ("a--b---uhost-x1", "a--b-", Origin::Marked(DiskMark::MadeFor("uhost-x1".into()))),
            ("a--glebe-new", "a", Origin::Marked(DiskMark::Unfinished)),
            ("a--glebe", "a", Origin::Standalone),
            ("a--glebe-kept", "a", Origin::Kept),
        ];
        for (name, alias, origin) in names {
            assert_eq!(origin.name(alias), name);
            assert_eq!(Origin::of(name), (alias, Some(origin)));
        }
        assert_eq!(Origin::of("theirs--2024"), ("theirs--2024", None));
        assert_eq!(stamped_image("glebe-new.uimage-a"), Some("uimage-a"));
    }
}
