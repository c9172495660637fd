//! Reads inventory values into types, and describes those types.
//!
//! Invariant: reading, the JSON Schema and the reference page all come from one declaration, so they cannot disagree.
//! Reading goes on after a mistake, so that one run reports them all.

use std::ops::Deref;

use glebe_core::text::suggest;
use glebe_inventory::{Diagnostic, Key, Kind, Origin, Value};

use super::HostName;

/// What a variable may hold.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Text, described in words.
    Text(&'static str),
    /// A whole number in this range.
    Number(u64, u64),
    /// Yes or no.
    Flag,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A list of one shape.
    List(Box<Shape>),
    /// One value of a shape, or a list of them.
    OneOrList(Box<Shape>),
    /// A mapping from names that the user chooses to one shape.
    Named(Box<Shape>),
    /// A mapping with known keys.
    Section {
        /// The keys.
        entries: Vec<Entry>,
        /// Whether a lone value may stand for the first key.
        shorthand: bool,
    },
    /// Config DB's tables, keys and fields.
    Tables,
    /// Lines of FRR configuration.
    Lines,
}

/// One key of a section.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key as users type it.
    pub name: &'static str,
    /// What it is for.
    pub doc: &'static str,
    /// Whether it must be given.
    pub required: bool,
    /// What it may hold.
    pub shape: Shape,
}

/// A type that can be read from an inventory.
pub trait Variable: Sized {
    /// Returns nothing only after it has told `reader` why.
    fn read(value: &Value, reader: &mut Reader) -> Option<Self>;

    /// What the type accepts.
    fn shape() -> Shape;

    /// The value of a key that is left out or blank, if it may be.
    fn absent() -> Option<Self> {
        None
    }
}

/// A value, and where it was written.
#[derive(Clone, Debug)]
pub struct At<T> {
    /// The value.
    pub value: T,
    /// Where it was written.
    pub origin: Origin,
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Variable> Variable for At<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        Some(Self { value: T::read(value, reader)?, origin: value.origin.clone() })
    }

    fn shape() -> Shape {
        T::shape()
    }
}

impl<T: Variable> Variable for Option<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        // What is left out cannot hide the mistakes beside it.
        Some(T::read(value, reader))
    }

    fn shape() -> Shape {
        T::shape()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Variable> Variable for Vec<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let Kind::List(items) = &value.kind else {
            reader.wrong_kind(value, "a list", "Write it as `[a, b]` or `[]`, or in YAML start each item with `- `.");
            return Some(Self::new());
        };
        let mut read_item = |item| {
            reader.is_item = true;
            T::read(item, reader)
        };
        Some(items.iter().filter_map(&mut read_item).collect())
    }

    fn shape() -> Shape {
        Shape::List(Box::new(T::shape()))
    }

    fn absent() -> Option<Self> {
        Some(Self::new())
    }
}

/// A mapping whose keys are names that the user chooses.
#[derive(Clone, Debug)]
pub struct Named<T>(pub Vec<(At<HostName>, T)>);

impl<T: Variable> Variable for Named<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let Kind::Map(entries) = &value.kind else {
            reader.wrong_kind(value, "a mapping by name", "Write each as `NAME: VALUE`.");
            return Self::absent();
        };
        let mut read_entry = |(key, item): &(Key, Value)| {
            At::read(&Value::text(key.name.clone(), &key.origin), reader).zip(T::read(item, reader))
        };
        Some(Self(entries.iter().filter_map(&mut read_entry).collect()))
    }

    fn shape() -> Shape {
        Shape::Named(Box::new(T::shape()))
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

/// Collects what reading finds beside the values.
#[derive(Default)]
pub struct Reader {
    path: Vec<&'static str>,
    /// Whether the value at hand is in the list that `path` names.
    is_item: bool,
    pub(crate) problems: Vec<Diagnostic>,
    /// Text that came from a vault.
    pub(crate) secrets: Vec<String>,
}

impl Reader {
    /// Variables whose source lines may hold a secret.
    const HIDDEN: [&[&str]; 3] = [&["snmp", "communities"], &["config_db_extra"], &["frr_extra"]];

    pub(crate) fn name(&self) -> String {
        self.path.join(".")
    }

    pub(crate) fn within<T>(&mut self, key: &'static str, read: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(key);
        self.is_item = false;
        let value = read(self);
        self.path.pop();
        value
    }

    fn hides_source(&self) -> bool {
        matches!(self.path.last(), Some(&("password" | "passkey")))
            || Self::HIDDEN.iter().any(|hidden| self.path.starts_with(hidden))
    }

    pub(crate) fn error(&mut self, origin: &Origin, message: String, hint: impl Into<String>) {
        let problem = Diagnostic::error(message).at(origin).with_hint(hint);
        self.problems.push(if self.hides_source() { problem.without_excerpt() } else { problem });
    }

    pub(crate) fn wrong_kind(&mut self, value: &Value, wanted: &str, hint: impl Into<String>) {
        let item = if self.is_item { "each item of " } else { "" };
        let found = match value.kind {
            Kind::Null => "blank",
            Kind::Scalar(_) => "a single value",
            Kind::List(_) => "a list",
            Kind::Map(_) => "a mapping",
        };
        self.error(&value.origin, format!("{item}`{}` must be {wanted}, but is {found}", self.name()), hint);
    }

    /// Reads a single value with `parse`, which answers a mistake with a hint.
    pub(crate) fn scalar<T>(
        &mut self,
        value: &Value,
        wanted: &dyn std::fmt::Display,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let Kind::Scalar(scalar) = &value.kind else {
            self.wrong_kind(value, &wanted.to_string(), "Write one value here.");
            return None;
        };
        // A file that is encrypted whole makes every port and VLAN id a secret, and a plan without those says nothing.
        let is_free_text =
            self.hides_source() || self.path.first() == Some(&"snmp") || self.path.last() == Some(&"description");
        if scalar.is_secret() && is_free_text {
            // A diff shows a text line by line.
            let lines = scalar.secret_parts().iter().flat_map(|part| part.lines());
            self.secrets.extend(lines.chain([scalar.text()]).map(|line| line.trim().to_owned()));
        }
        match parse(scalar.text()) {
            Ok(parsed) => Some(parsed),
            Err(hint) if scalar.is_secret() || self.hides_source() => {
                let hint = if hint.contains(scalar.text().trim()) { "Correct the value.".into() } else { hint };
                self.error(&value.origin, format!("`{}` must be {wanted}", self.name()), hint);
                None
            }
            Err(hint) => {
                let shown: String = scalar.text().chars().take(60).flat_map(char::escape_debug).collect();
                self.error(&value.origin, format!("`{}` must be {wanted}, not `{shown}`", self.name()), hint);
                None
            }
        }
    }

    /// Checks that `value` is a mapping of `known` keys, or a lone value if `shorthand` allows one.
    pub(crate) fn section<'a>(
        &mut self,
        value: &'a Value,
        known: &[&'static str],
        shorthand: bool,
    ) -> Option<Keys<'a>> {
        match &value.kind {
            Kind::Map(entries) => {
                for (key, _) in entries.iter().filter(|(key, _)| !known.contains(&&*key.name)) {
                    let name = if self.hides_source() { "of this name".into() } else { format!("`{}`", key.name) };
                    let message = format!("`{}` has no key {name}", self.name());
                    self.error(&key.origin, message, suggest(&key.name, known.iter().copied()));
                    // It may be a secret's key, misspelt.
                    if known.iter().any(|name| ["password", "passkey"].contains(name)) {
                        let shown = self.problems.pop();
                        self.problems.extend(shown.map(Diagnostic::without_excerpt));
                    }
                }
                Some(Keys { whole: value, entries, lone: None })
            }
            Kind::Scalar(_) if shorthand => Some(Keys { whole: value, entries: &[], lone: known.first().copied() }),
            _ => {
                self.wrong_kind(value, "a mapping", format!("Its keys are `{}`.", known.join("`, `")));
                None
            }
        }
    }
}

/// The keys that a user gave to one section.
pub(crate) struct Keys<'a> {
    whole: &'a Value,
    entries: &'a [(Key, Value)],
    /// The key for which the whole value stands.
    lone: Option<&'static str>,
}

impl Keys<'_> {
    pub(crate) fn read<T: Variable>(&self, name: &'static str, reader: &mut Reader) -> Option<T> {
        let given = self.entries.iter().find(|(key, _)| &*key.name == name);
        let value = if self.lone == Some(name) { Some(self.whole) } else { given.map(|(_, value)| value) };
        match value {
            Some(value) if !matches!(value.kind, Kind::Null) => reader.within(name, |reader| T::read(value, reader)),
            _ => T::absent().or_else(|| {
                let (origin, state) = given.map_or((&self.whole.origin, "missing"), |(key, _)| (&key.origin, "blank"));
                let message = format!("`{}.{name}` is {state}", reader.name());
                reader.error(origin, message, format!("Give it {}.", T::shape()));
                None
            }),
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(what) => f.write_str(what),
            Self::Number(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::Flag => f.write_str("`true` or `false`"),
            Self::Choice(words) => write!(f, "one of `{}`", words.join("`, `")),
            Self::List(item) if matches!(**item, Self::Section { .. }) => f.write_str("a list"),
            Self::List(item) => write!(f, "a list, each {item}"),
            Self::Section { .. } => f.write_str("a mapping"),
            Self::OneOrList(item) => write!(f, "{item}, or a list of such"),
            Self::Named(_) => f.write_str("a mapping by name"),
            Self::Tables => f.write_str("a mapping of tables"),
            Self::Lines => f.write_str("a text of several lines, or a list of lines"),
        }
    }
}

/// Declares a mapping whose keys are the fields. With `shorthand`, a lone value stands for the first of them.
macro_rules! section {
    (@shorthand) => { false };
    (@shorthand shorthand) => { true };
    (@name $field:ident) => { stringify!($field) };
    (@name $field:ident $name:literal) => { $name };
    ($(
        $(#[doc = $doc:literal])+
        $section:ident $(($shorthand:ident))? {
            $($(#[doc = $field_doc:literal])+ $field:ident $(as $name:literal)?: $type:ty,)+
        }
    )+) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Debug)]
        pub struct $section {
            $($(#[doc = $field_doc])+ pub $field: $type,)+
        }

        impl $crate::intent::Variable for $section {
            fn read(value: &glebe_inventory::Value, reader: &mut $crate::intent::Reader) -> Option<Self> {
                let known = [$(section!(@name $field $($name)?)),+];
                let keys = reader.section(value, &known, section!(@shorthand $($shorthand)?))?;
                $(let $field = keys.read(section!(@name $field $($name)?), reader);)+
                Some(Self { $($field: $field?),+ })
            }

            fn shape() -> $crate::intent::Shape {
                let entries = vec![$($crate::intent::Entry {
                    name: section!(@name $field $($name)?),
                    doc: concat!($($field_doc),+).trim(),
                    required: <$type as $crate::intent::Variable>::absent().is_none(),
                    shape: <$type as $crate::intent::Variable>::shape(),
                }),+];
                $crate::intent::Shape::Section { entries, shorthand: section!(@shorthand $($shorthand)?) }
            }
        }
    )+};
}
pub(crate) use section;
