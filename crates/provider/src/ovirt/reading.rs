//! Reads the arguments that several of these resources have, and keeps their spelling.

use std::ops::RangeInclusive;

use glebe_ovirt::resources::Labels;
use glebe_tfplugin::Attr;
use glebe_vm::Reference;

use crate::values::Reader;

/// A list of names or ids, whose order means nothing.
pub(crate) type Names = Vec<Attr<String>>;

const STAMP: &str = "[glebe:";

fn unstamped(text: &str) -> Result<String, String> {
    if text.starts_with(STAMP) { Err(format!("it must not begin with `{STAMP}`")) } else { Ok(text.to_owned()) }
}

impl Reader {
    pub(crate) fn labels(&mut self, name: &Attr<String>, description: &Attr<String>) -> Labels {
        let name = self.parse("name", name, |name| match name.trim() {
            "" => Err("it must not be empty".into()),
            trimmed if trimmed != name => Err("it must not begin or end with a space".into()),
            name => unstamped(name),
        });
        Labels { name, description: self.parse("description", description, |text| unstamped(text)) }
    }

    /// For the kinds whose names the engine restricts.
    pub(crate) fn plain_name(&mut self, name: &Attr<String>, longest: usize) {
        self.parse("name", name, |name| {
            let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter));
            let fits = is_plain && name.chars().count() <= longest;
            fits.then_some(()).ok_or(format!("it can have up to {longest} letters, digits, `.`, `_` and `-`"))
        });
    }

    pub(crate) fn number(&mut self, name: &str, attr: &Attr<i64>, allowed: RangeInclusive<u64>) -> Option<u64> {
        self.parse(name, attr, |&number| {
            let fitting = u64::try_from(number).ok().filter(|number| allowed.contains(number));
            fitting.ok_or(format!("{number} is not between {} and {}", allowed.start(), allowed.end()))
        })
    }

    /// Requires one of `argument` and `argument_id`.
    pub(crate) fn required_reference(
        &mut self,
        argument: &str,
        name: &Attr<String>,
        id: &Attr<String>,
    ) -> Option<Reference> {
        if name.is_null() && id.is_null() {
            self.fault(argument, &format!("one of `{argument}` and `{argument}_id` is needed"));
        }
        reference(name, id)
    }
}

/// The object that a pair of arguments points at, if they are given and known.
pub(crate) fn reference(name: &Attr<String>, id: &Attr<String>) -> Option<Reference> {
    let reference = Reference { name: name.known().cloned(), id: id.known().cloned() };
    (!name.is_unknown() && !id.is_unknown() && reference != Reference::default()).then_some(reference)
}

/// `old` if `new` is left out or has the same members.
pub(crate) fn same_set(new: Attr<Names>, old: &Attr<Names>) -> Attr<Names> {
    let within =
        |these: &Attr<Names>, those: &Attr<Names>| these.items().iter().all(|item| those.items().contains(item));
    let is_same = new.is_known() && old.is_known() && within(&new, old) && within(old, &new);
    if new.is_null() || is_same { old.clone() } else { new }
}

/// The members as the state shows them, in the order of `spelled` if that has the same ones.
pub(crate) fn shown_set<'a>(members: impl IntoIterator<Item = &'a String>, spelled: &Attr<Names>) -> Attr<Names> {
    let mut members: Vec<_> = members.into_iter().cloned().collect();
    members.sort();
    same_set(Attr::Known(members.into_iter().map(Attr::Known).collect()), spelled)
}

pub(crate) fn shown_number(number: u64) -> Attr<i64> {
    i64::try_from(number).ok().into()
}

/// Whether the text has the form of the engine's and the SDN's ids.
pub(crate) fn is_id(text: &str) -> bool {
    let is_hex = text.chars().all(|letter| letter == '-' || letter.is_ascii_hexdigit());
    is_hex && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
