//! Which unquoted text is a number or a boolean in a template.

use std::sync::LazyLock;

use minijinja::Value as Jinja;
use regex_lite::Regex;

use crate::value::Form;
use crate::{Key, Scalar};

/// The numbers of YAML 1.1: in base 2, 8, 10, 16 and 60, and with a fraction.
static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let whole = r"0b[01_]+|0[0-7_]*|0x[[:xdigit:]_]+|[1-9][\d_]*(:[0-5]?\d)*";
    Regex::new(&format!(r"^[-+]?({whole}|(\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?)$")).ok()
});

/// A bare scalar is a number only if printing that number gives the same text, so `010` and `1.10` stay strings.
pub(super) fn scalar(scalar: &Scalar) -> Jinja {
    let text = scalar.text();
    let number = || {
        let float = || text.parse::<f64>().ok().filter(|float| float.is_finite()).map(Jinja::from);
        text.parse::<i128>().ok().map(whole).or_else(float).filter(|number| number.to_string() == text)
    };
    let bare = (scalar.form == Form::Bare).then(|| scalar.as_bool().map(Jinja::from).or_else(number));
    bare.flatten().unwrap_or_else(|| Jinja::from(&scalar.text))
}

fn whole(number: i128) -> Jinja {
    i64::try_from(number).map_or_else(|_| number.into(), Jinja::from)
}

/// Whether Ansible reads the text as a number, if it has no quotes.
pub(super) fn is_number_in_ansible(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
        && NUMBER.as_ref().is_some_and(|number| number.is_match(text))
}

/// Keys are kept as text. One that spells a whole number is that number, unless it stands in quotes.
pub(super) fn key(key: &Key) -> Jinja {
    let number = key.name.parse::<i64>().ok().filter(|number| number.to_string() == *key.name);
    let is_quoted = || is_written(key) && key.origin.span().len() > key.name.len();
    number.filter(|_| !is_quoted()).map_or_else(|| Jinja::from(&key.name), Jinja::from)
}

/// Whether the key stands at its place as it is, rather than having been computed there.
pub(super) fn is_written(key: &Key) -> bool {
    key.origin.source().text[key.origin.span()].trim_matches(['"', '\'']) == &*key.name
}
