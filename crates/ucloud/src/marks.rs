//! Where Glebe's marks live on UCloud. These spellings are a stored format.
//!
//! A create takes no remark, so a new host is stamped in its business group. All else is in front of its remark. A
//! disk has only a name that can change, so its mark ends that.

use glebe_core::{Owner, Run};
use glebe_vm::{DiskMark, Mark};

const STAMP: &str = "glebe-new";
/// The business group that stands for none.
pub(crate) const NO_GROUP: &str = "Default";

/// The business group of an object that is being made: `glebe-new`, a host's image, and the owner, parted by dots.
#[derive(Debug, PartialEq)]
pub(crate) struct Stamp<'a> {
    pub image: Option<&'a str>,
    pub owner: Option<Owner>,
}

impl<'a> Stamp<'a> {
    pub fn new(image: Option<&'a str>, run: &Run) -> Self {
        Self { image, owner: run.owner() }
    }

    pub fn of(tag: &'a str) -> Option<Self> {
        let mut parts = tag.split('.').peekable();
        parts.next().filter(|first| *first == STAMP)?;
        let image = parts.next_if(|part| Owner::parse(part).is_none());
        Some(Self { image, owner: parts.next().and_then(Owner::parse) })
    }

    pub fn tag(&self) -> String {
        let parts = [Some(STAMP.into()), self.image.map(String::from), self.owner.map(|owner| owner.to_string())];
        parts.into_iter().flatten().collect::<Vec<String>>().join(".")
    }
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
    /// It is unfinished, and this is who is making it.
    BegunBy(Owner),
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
            Self::BegunBy(owner) => &format!("glebe-{owner}"),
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
            Some((alias, ending)) => {
                let owner = ending.strip_prefix("glebe-").and_then(Owner::parse);
                owner.map_or((name, None), |owner| (alias, Some(Self::BegunBy(owner))))
            }
            None => (name, None),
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
            ("a--glebe-cbf43926p", "a", Origin::BegunBy(Owner::new("123456789", true))),
            ("a--glebe", "a", Origin::Standalone),
            ("a--glebe-kept", "a", Origin::Kept),
        ];
        for (name, alias, origin) in names {
            assert_eq!(origin.name(alias), name);
            assert_eq!(Origin::of(name), (alias, Some(origin)));
        }
        assert_eq!(Origin::of("theirs--2024"), ("theirs--2024", None));
        let owner = Owner::parse("cbf43926p");
        let stamps = [
            ("glebe-new", None, None),
            ("glebe-new.uimage-a", Some("uimage-a"), None),
            ("glebe-new.cbf43926p", None, owner),
            ("glebe-new.uimage-a.cbf43926p", Some("uimage-a"), owner),
        ];
        for (tag, image, owner) in stamps {
            let stamp = Stamp { image, owner };
            assert_eq!((stamp.tag().as_str(), Stamp::of(tag)), (tag, Some(stamp)));
        }
        assert_eq!(Stamp::of("glebe-newer"), None);
    }
}
