//! Which of the lab's ids and MAC addresses stands for which recorded one.

use std::collections::HashMap;

use serde_json::Value;

/// An `x` is a hexadecimal digit.
const SHAPES: [&str; 2] = ["xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", "xx:xx:xx:xx:xx:xx"];

/// The id or MAC address with which `text` begins.
fn leading(text: &str) -> Option<&str> {
    let fits = |(wanted, found): (char, char)| if wanted == 'x' { found.is_ascii_hexdigit() } else { wanted == found };
    SHAPES.iter().find_map(|shape| text.get(..shape.len()).filter(|head| shape.chars().zip(head.chars()).all(fits)))
}

pub fn is_id(text: &str) -> bool {
    leading(text) == Some(text)
}

pub fn ids_in(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().filter_map(|(at, _)| leading(&text[at..]))
}

#[derive(Default)]
pub struct Aliases {
    in_lab: HashMap<String, String>,
    recorded: HashMap<String, String>,
}

impl Aliases {
    pub fn bind(&mut self, recorded: &str, in_lab: &str) {
        self.in_lab.insert(recorded.to_owned(), in_lab.to_owned());
        self.recorded.insert(in_lab.to_owned(), recorded.to_owned());
    }

    pub fn knows(&self, recorded: &str) -> bool {
        self.in_lab.contains_key(recorded)
    }

    pub fn recorded(&self, in_lab: &str) -> Option<&str> {
        self.recorded.get(in_lab).map(String::as_str)
    }

    /// A recorded text with the lab's ids. One that a client chose stays as it is.
    pub fn text(&self, recorded: &str) -> String {
        if let Some(whole) = self.in_lab.get(recorded) {
            return whole.clone();
        }
        let (mut translated, mut rest) = (String::new(), recorded);
        while let Some(first) = rest.chars().next() {
            let piece = leading(rest).unwrap_or(&rest[..first.len_utf8()]);
            translated += self.in_lab.get(piece).map_or(piece, String::as_str);
            rest = &rest[piece.len()..];
        }
        translated
    }

    pub fn value(&self, recorded: &Value) -> Value {
        match recorded {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), self.value(field))).collect(),
            other => other.clone(),
        }
    }
}
