//! Reads what users type into Glebe's values, and keeps their spelling of them.

use std::collections::BTreeSet;
use std::time::Duration;

use glebe_core::Size;
use glebe_core::text::{capitalised, parse_duration};
use glebe_tfplugin::{Attr, Diagnostic, Diagnostics, Path};
use glebe_vm::{Argument, ChargeType, Keyword, Named, Reference};

/// Reads a configuration, gathering all its faults and the arguments that are not known yet.
#[derive(Default)]
pub(crate) struct Reader {
    pub faults: Diagnostics,
    pub unknown: Vec<Argument>,
    /// The block being read, unless it is the resource itself.
    pub block: Option<Path>,
}

type Parsed<T> = Result<T, String>;

impl Reader {
    pub fn fault(&mut self, name: &str, message: &str) {
        let path = self.block.as_ref().map_or_else(|| Path::root(name), |block| block.attr(name));
        self.faults.push(Diagnostic::error(format!("Invalid `{name}`"), format!("{}.", capitalised(message))).at(path));
    }

    /// The value of the attribute `name`, if it is known and right.
    pub fn parse<T, U>(&mut self, name: &str, attr: &Attr<T>, parse: impl FnOnce(&T) -> Parsed<U>) -> Option<U> {
        parse(attr.known()?).map_err(|message| self.fault(name, &message)).ok()
    }

    /// The same for an argument that plans depend on.
    pub fn read<T, U>(&mut self, argument: Argument, attr: &Attr<T>, parse: impl FnOnce(&T) -> Parsed<U>) -> Option<U> {
        if attr.is_unknown() {
            self.unknown.push(argument);
        }
        self.parse(argument.name(), attr, parse)
    }

    pub fn plain<T: Clone>(&mut self, argument: Argument, attr: &Attr<T>) -> Option<T> {
        self.read(argument, attr, |value| Ok(value.clone()))
    }

    pub fn keyword<K: Keyword>(&mut self, argument: Argument, attr: &Attr<String>) -> Option<K> {
        self.read(argument, attr, |word| K::parse(word))
    }

    /// The known elements of a list.
    pub fn each<U>(&mut self, name: &str, list: &Attr<Vec<Attr<String>>>, parse: impl Fn(&str) -> Parsed<U>) -> Vec<U> {
        if list.items().iter().any(Attr::is_null) {
            self.fault(name, "the list holds a null");
        }
        list.items().iter().filter_map(|item| self.parse(name, item, |text| parse(text))).collect()
    }

    /// A list whose order means nothing, sorted, if all of it is known.
    pub fn members(&mut self, name: &str, list: &Attr<Vec<Attr<String>>>) -> Option<Vec<String>> {
        let mut members = self.each(name, list, |text| Ok(text.to_owned()));
        members.sort();
        members.dedup();
        list.known().filter(|items| !items.iter().any(Attr::is_unknown)).map(|_| members)
    }

    /// The same, noting the argument if it is not known yet.
    pub fn set(&mut self, argument: Argument, name: &str, list: &Attr<Vec<Attr<String>>>) -> Option<Vec<String>> {
        let members = self.members(name, list);
        if members.is_none() && !list.is_null() {
            self.unknown.push(argument);
        }
        members
    }

    pub fn reference(&mut self, argument: Argument, name: &Attr<String>, id: &Attr<String>) -> Option<Reference> {
        let reference = Reference { name: self.plain(argument, name), id: self.plain(argument, id) };
        (!name.is_unknown() && !id.is_unknown() && reference != Reference::default()).then_some(reference)
    }

    pub fn duration(&mut self, name: &str, attr: &Attr<String>) -> Option<Duration> {
        self.parse(name, attr, |text| parse_duration(text).map_err(|error| error.to_string()))
    }

    /// How something in a public cloud is paid for, and for how many months or years.
    pub fn terms(&mut self, charge_type: &Attr<String>, duration: &Attr<i64>) -> (Option<ChargeType>, Option<u32>) {
        let way = self.parse("charge_type", charge_type, |word| ChargeType::parse(word));
        if way.is_none() && !charge_type.is_null() {
            return (None, None);
        }
        let count = self.parse("duration", duration, |&count| {
            let count = u32::try_from(count).map_err(|_| format!("{count} is not from 1 to 9"))?;
            glebe_ucloud::network::check_duration(way, Some(count)).map_or(Ok(count), Err)
        });
        (way, count)
    }

    /// A bare number counts bytes, so a small one was surely meant in `likely_unit`.
    pub fn size(&mut self, argument: Argument, attr: &Attr<String>, likely_unit: &str) -> Option<Size> {
        self.read(argument, attr, |text| {
            let size: Size = text.parse().map_err(|error| format!("{error}"))?;
            let is_bare = text.trim().bytes().all(|byte| byte.is_ascii_digit());
            match size {
                Size(0) if argument == Argument::GuaranteedMemory => Ok(size),
                Size(0) => Err("a size must be more than zero".into()),
                Size(bytes) if is_bare && size <= Size::mib(1) => {
                    let unit = if bytes < 128 { "GiB" } else { likely_unit };
                    Err(format!("a bare number counts bytes, and {bytes} is too few; you may mean \"{bytes}{unit}\""))
                }
                _ => Ok(size),
            }
        })
    }

    pub fn finish(self) -> glebe_tfplugin::Result<Vec<Argument>> {
        if self.faults.has_errors() { Err(self.faults) } else { Ok(self.unknown) }
    }
}

/// A MAC address in lower case with colons.
pub(crate) fn parse_mac(text: &str) -> Parsed<String> {
    let octets: Vec<_> = text.trim().split([':', '-']).collect();
    let is_octet = |octet: &&str| octet.len() == 2 && octet.bytes().all(|byte| byte.is_ascii_hexdigit());
    if octets.len() != 6 || !octets.iter().all(is_octet) {
        Err(format!("`{text}` is not a MAC address such as \"56:6f:00:12:34:56\""))
    } else if u8::from_str_radix(octets[0], 16).is_ok_and(|first| first % 2 == 1) {
        Err(format!("`{text}` is a multicast address: its first number must be even"))
    } else {
        Ok(octets.join(":").to_lowercase())
    }
}

pub(crate) fn parse_size(text: &str) -> Parsed<Size> {
    text.parse().map_err(|error| format!("{error}"))
}

/// `old` if it means the same as `new`, so that another spelling of one value is no change.
pub(crate) fn respell<T: PartialEq>(
    new: Attr<String>,
    old: &Attr<String>,
    parse: fn(&str) -> Parsed<T>,
) -> Attr<String> {
    let meaning = |attr: &Attr<String>| attr.known().and_then(|text| parse(text).ok());
    if meaning(&new).is_some_and(|meant| Some(meant) == meaning(old)) { old.clone() } else { new }
}

/// A disk's size as the state shows it: `old`, if that is what the platform made this size of.
pub(crate) fn disk_size(rules: &glebe_vm::Rules, have: Option<Size>, old: &Attr<String>) -> Attr<String> {
    let asked = old.known().and_then(|text| parse_size(text).ok());
    if asked.is_some_and(|asked| rules.is_disk_size(have, asked)) { old.clone() } else { shown(have) }
}

/// `old` if it has the same members as `new`, so that another order is no change.
pub(crate) fn reorder(new: Attr<Vec<Attr<String>>>, old: &Attr<Vec<Attr<String>>>) -> Attr<Vec<Attr<String>>> {
    let members = |list: &Attr<Vec<Attr<String>>>| {
        list.known()?.iter().map(|item| item.known().cloned()).collect::<Option<BTreeSet<_>>>()
    };
    if members(&new).is_some_and(|meant| Some(meant) == members(old)) { old.clone() } else { new }
}

/// A list of texts as the state shows it.
pub(crate) fn words<'a>(texts: impl IntoIterator<Item = &'a String>) -> Attr<Vec<Attr<String>>> {
    Attr::Known(texts.into_iter().map(|text| text.clone().into()).collect())
}

/// A value as the state shows it.
pub(crate) fn shown(value: Option<impl ToString>) -> Attr<String> {
    value.map(|value| value.to_string()).into()
}

pub(crate) fn name_and_id(object: Option<&Named>) -> (Attr<String>, Attr<String>) {
    (shown(object.map(|object| &object.name)), shown(object.map(|object| &object.id)))
}

/// The plan for an object that may be given by name, by id or both: the half that is left out follows the other.
pub(crate) fn plan_reference(
    (name, id): (Attr<String>, Attr<String>),
    (old_name, old_id): (&Attr<String>, &Attr<String>),
) -> (Attr<String>, Attr<String>) {
    let stays = |new: &Attr<String>, old| new.is_null() || new == old;
    if stays(&name, old_name) && stays(&id, old_id) {
        (old_name.clone(), old_id.clone())
    } else {
        (name.or(Attr::Unknown), id.or(Attr::Unknown))
    }
}

/// Gives each field of `$model` that the user left out the value that `$base` has.
macro_rules! inherit {
    ($model:expr, $base:expr, [$($field:ident),+ $(,)?]) => {{$(
        $model.$field = std::mem::take(&mut $model.$field).or($base.$field.clone());
    )+}};
}

/// Makes each field of `$model` that has no value unknown.
macro_rules! leave_open {
    ($model:expr, [$($field:ident),+ $(,)?]) => {{$(
        $model.$field = std::mem::take(&mut $model.$field).or(glebe_tfplugin::Attr::Unknown);
    )+}};
}

pub(crate) use {inherit, leave_open};

/// The value, or null if the platform lacks the argument, since a generated configuration would hand it back.
pub(crate) fn offered<T>(rules: &glebe_vm::Rules, argument: Argument, value: Attr<T>) -> Attr<T> {
    if rules.has(argument) { value } else { Attr::Null }
}
