//! Settings as data. The profile file, the `provider` block and the flags of `glebe profile add` all come from keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Password;
use crate::Size;

/// One setting.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// As the profile file spells it.
    pub name: &'static str,
    /// What it holds.
    pub kind: Kind,
    /// Its help.
    pub doc: &'static str,
}

/// Which variant of [`Value`] a setting holds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each is what it says")]
pub enum Kind {
    Text,
    Path,
    Flag,
    Count,
    Size,
    Secret,
    Table,
}

/// What a setting is set to.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each is what it says")]
pub enum Value {
    Text(String),
    Path(PathBuf),
    Flag(bool),
    Count(u64),
    Size(Size),
    Secret(Password),
    Table(BTreeMap<String, String>),
}

/// The settings that are set, by name.
pub type Values = BTreeMap<&'static str, Value>;

/// Declares a struct of optional settings, each written as its variant of [`Value`], with its keys and its conversions
/// from and to [`Values`]. A last `..name` is a field for all other values.
#[macro_export]
macro_rules! settings {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[doc = $doc:literal])+ $key:ident: $kind:ident($type:ty),)+ $(..$rest:ident)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default)]
        $vis struct $name {
            $($(#[doc = $doc])+ pub $key: Option<$type>,)+
            $(#[doc = "The settings that others declare."] pub $rest: $crate::profile::Values,)?
        }

        impl $name {
            /// Its settings.
            pub const KEYS: &[$crate::profile::Key] = &[$($crate::profile::Key {
                name: stringify!($key),
                kind: $crate::profile::Kind::$kind,
                doc: concat!($($doc),+).trim_ascii(),
            }),+];

            /// Its part of `values`.
            pub fn of(values: &$crate::profile::Values) -> Self {
                let mut values = values.clone();
                Self {
                    $($key: match values.remove(stringify!($key)) {
                        Some($crate::profile::Value::$kind(value)) => Some(value),
                        _ => None,
                    },)+
                    $($rest: values,)?
                }
            }
        }

        impl From<$name> for $crate::profile::Values {
            fn from(settings: $name) -> Self {
                let set = [$(settings.$key.map(|value| (stringify!($key), $crate::profile::Value::$kind(value)))),+];
                set.into_iter().flatten()$(.chain(settings.$rest))?.collect()
            }
        }
    };
}
