//! Writes HCL as `terraform fmt` lays it out.
//!
//! Invariant: text stays text. No string becomes a template, and no comment ends early.

use std::fmt::{self, Display, Write};

/// The value of an attribute.
#[derive(Clone)]
pub enum Expression {
    Text(String),
    Number(u32),
    Flag(bool),
    List(Vec<Expression>),
    /// An object with one member.
    Object(&'static str, Box<Expression>),
    /// An address made of identifiers, which is written as it is.
    Reference(String),
}

impl Expression {
    pub fn text(value: impl Display) -> Self {
        Self::Text(value.to_string())
    }

    pub fn texts(values: impl IntoIterator<Item = impl Display>) -> Self {
        Self::List(values.into_iter().map(Self::text).collect())
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Expression {
    fn from(text: &T) -> Self {
        Self::Text(text.as_ref().into())
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write_quoted(f, text),
            Self::Number(number) => number.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Object(key, value) => write!(f, "{{ {key} = {value} }}"),
            Self::Reference(address) => f.write_str(address),
        }
    }
}

/// Whether an editor would hide the character, or let it disturb its neighbours.
fn is_invisible(c: char) -> bool {
    c.is_control() || (!c.is_ascii() && c.escape_debug().len() > 1)
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    let (mut chars, mut follows_sigil) = (text.chars().peekable(), false);
    while let Some(c) = chars.next() {
        let is_sigil = matches!(c, '$' | '%');
        let opens_template = is_sigil && chars.peek() == Some(&'{');
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default())?,
            // In a run of sigils, the clients would pair the wrong two.
            _ if opens_template && !follows_sigil => write!(f, "{c}{c}")?,
            _ if opens_template || is_invisible(c) => match u16::try_from(u32::from(c)) {
                Ok(short) => write!(f, "\\u{short:04x}")?,
                Err(_) => write!(f, "\\U{:08x}", u32::from(c))?,
            },
            _ => f.write_char(c)?,
        }
        follows_sigil = is_sigil;
    }
    f.write_char('"')
}

#[derive(Clone)]
enum Item {
    Attribute(&'static str, Expression),
    Block { header: String, body: Body },
    Comment(String),
    MissingVlan,
}

/// A file, or the inside of a block.
#[derive(Clone, Default)]
pub struct Body(Vec<Item>);

impl Body {
    pub fn with(name: &'static str, value: impl Into<Expression>) -> Self {
        Self(vec![Item::Attribute(name, value.into())])
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<Expression>) {
        self.0.push(Item::Attribute(name, value.into()));
    }

    /// Sets the attribute to the text of `value`, if there is one.
    pub fn set_any(&mut self, name: &'static str, value: Option<impl Display>) {
        self.0.extend(value.map(|value| Item::Attribute(name, Expression::text(value))));
    }

    /// Adds a block with an empty line on each side, except towards a comment above it.
    pub fn block(&mut self, kind: &str, labels: &[&str], body: Self) {
        if !matches!(self.0.last(), Some(Item::Comment(_))) {
            self.blank_line();
        }
        let header =
            labels.iter().fold(kind.to_owned(), |header, label| format!("{header} {}", Expression::from(label)));
        self.0.extend([Item::Block { header, body }, Item::MissingVlan]);
    }

    pub fn comment(&mut self, text: &str) {
        let line = text.chars().map(|c| if is_invisible(c) { char::REPLACEMENT_CHARACTER } else { c });
        self.0.push(Item::Comment(line.collect()));
    }

    /// Adds an empty line, unless it would be the first, the last or the second in a row.
    pub fn blank_line(&mut self) {
        if !matches!(self.0.last(), None | Some(Item::MissingVlan)) {
            self.0.push(Item::MissingVlan);
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        let items = match self.0.as_slice() {
            [items @ .., Item::MissingVlan] | items => items,
        };
        let name_width = |item: &Item| if let Item::Attribute(name, _) = item { Some(name.len()) } else { None };
        // Attributes on adjacent lines share the column of their `=`.
        for run in items.chunk_by(|a, b| name_width(a).is_some() && name_width(b).is_some()) {
            let width = run.iter().filter_map(name_width).max().unwrap_or_default();
            for item in run {
                match item {
                    Item::Attribute(name, value) => writeln!(f, "{indent}{name:width$} = {value}")?,
                    Item::Comment(text) => writeln!(f, "{indent}# {text}")?,
                    Item::MissingVlan => writeln!(f)?,
                    Item::Block { header, body } => {
                        writeln!(f, "{indent}{header} {{")?;
                        body.write(f, depth + 1)?;
                        writeln!(f, "{indent}}}")?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let cases = [
            ("quotes", "a \"b\" \\n", r#""a \"b\" \\n""#),
            ("lines", "a\r\n\tb", r#""a\r\n\tb""#),
            ("templates", "${a} %{ if b }", r#""$${a} %%{ if b }""#),
            ("lone sigils", "5$ 100% {}", r#""5$ 100% {}""#),
            ("a run of sigils", "$${a}", r#""$\u0024{a}""#),
            ("hidden", "\u{1b}\u{202e}\u{e0001}", r#""\u001b\u202e\U000e0001""#),
            ("letters", "база é", "\"база é\""),
        ];
        for (case, text, written) in cases {
            assert_eq!(Expression::from(text).to_string(), written, "{case}");
        }
    }

    #[test]
    fn adjacent_attributes_align_and_a_comment_keeps_to_its_line() {
        let mut body = Body::with("a", Expression::Number(1));
        body.set("long", Expression::texts(["x", "y"]));
        body.comment("one\ntwo");
        body.set("b", Expression::Flag(true));
        body.block("inner", &["it"], Body::with("c", "d"));
        let expected =
            "a    = 1\nlong = [\"x\", \"y\"]\n# one\u{fffd}two\nb = true\n\ninner \"it\" {\n  c = \"d\"\n}\n";
        assert_eq!(body.to_string(), expected);
    }
}
