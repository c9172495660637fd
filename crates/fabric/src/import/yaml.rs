//! A tree of variables, and its text.
//!
//! Invariant: Ansible's YAML 1.1 and Glebe both read every text back unchanged, and neither takes it for a template.
//! Each line knows the node that it came from, so a complaint about a line can be answered by removing that node.

use std::fmt::Write;
use std::net::Ipv4Addr;

/// Words that YAML 1.1 reads as something other than text.
const RESERVED: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "y", "n", "null"];

/// The positions that lead from the top of a tree to a node.
pub type Place = Vec<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Text(String),
    /// A number or a flag, which needs no quotes.
    Literal(String),
    /// Several lines of text.
    Lines(String),
    /// An Ansible Vault envelope.
    Vault(String),
    List(Vec<Node>),
    Map(Map),
    /// A short mapping of scalars on one line.
    Inline(Map),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map(Vec<Entry>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    key: String,
    value: Node,
    /// Without it the mapping means nothing, or something else.
    is_essential: bool,
}

/// A tree as text.
#[derive(Default)]
pub struct Document {
    pub text: String,
    /// For each line, what to remove if it is refused.
    pub places: Vec<Place>,
}

impl Node {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// A number, if `text` is the one way to write it.
    pub fn number(text: &str) -> Option<Self> {
        text.parse::<u32>().is_ok_and(|number| number.to_string() == text).then(|| Self::Literal(text.into()))
    }

    pub fn flag(is_set: bool) -> Self {
        Self::Literal(is_set.to_string())
    }

    /// A list, unless it would be empty.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Option<Self> {
        Some(Self::List(items.into_iter().collect())).filter(|list| !list.is_empty())
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.is_empty(),
            _ => false,
        }
    }

    fn remove(&mut self, place: &[usize]) {
        match (self, place) {
            (Self::Map(map), _) => map.remove_at(place),
            (Self::List(items), [index, rest @ ..]) if *index < items.len() => {
                items[*index].remove(rest);
                if rest.is_empty() || items[*index].is_empty() {
                    items.remove(*index);
                }
            }
            _ => {}
        }
    }

    fn remove_everywhere(&mut self, key: &str) {
        match self {
            Self::Map(map) => map.remove_everywhere(key),
            Self::List(items) => items.iter_mut().for_each(|item| item.remove_everywhere(key)),
            _ => {}
        }
    }

    /// The text of a node that fits on its key's line.
    fn on_one_line(&self) -> Option<String> {
        match self {
            Self::Literal(text) => Some(text.clone()),
            Self::Lines(text) if text.chars().all(|c| c == '\n' || is_printable(c)) => None,
            Self::Text(text) | Self::Lines(text) => Some(format!("{}{}", tag(text), quoted(text))),
            Self::Inline(map) => {
                let pair = |entry: &Entry| Some(format!("{}: {}", quoted(&entry.key), entry.value.on_one_line()?));
                Some(format!("{{{}}}", map.0.iter().map(pair).collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Self::Map(map) => map.is_empty().then(|| "{}".into()),
            Self::List(items) => items.is_empty().then(|| "[]".into()),
            Self::Vault(_) => None,
        }
    }
}

impl Map {
    /// Adds a key that the mapping can do without, if it has a value.
    pub fn with(mut self, key: &str, value: impl Into<Option<Node>>) -> Self {
        self.0.extend(value.into().map(|value| Entry { key: key.into(), value, is_essential: false }));
        self
    }

    /// Adds a key that takes the whole mapping with it when it is refused.
    pub fn needs(mut self, key: &str, value: impl Into<Option<Node>>) -> Self {
        self.0.extend(value.into().map(|value| Entry { key: key.into(), value, is_essential: true }));
        self
    }

    /// The mapping, unless it is empty.
    pub fn node(self) -> Option<Node> {
        (!self.is_empty()).then_some(Node::Map(self))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(|entry| entry.key.as_str())
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|entry| entry.key != key);
    }

    /// Removes a key at any depth.
    pub fn remove_everywhere(&mut self, key: &str) {
        self.remove(key);
        self.0.iter_mut().for_each(|entry| entry.value.remove_everywhere(key));
    }

    /// Adds an item to the list at `key` of the mapping at `section`.
    pub fn append(&mut self, section: &str, key: &str, item: Node) {
        let Some(Node::Map(section)) = self.get_mut(section) else { return };
        match section.get_mut(key) {
            Some(Node::List(items)) => items.push(item),
            _ => section.0.push(Entry { key: key.into(), value: Node::List(vec![item]), is_essential: false }),
        }
    }

    fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.0.iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.value)
    }

    /// Removes a node, and whatever that leaves empty: an empty section would claim its tables.
    pub fn remove_at(&mut self, place: &[usize]) {
        let Some((&index, rest)) = place.split_first().filter(|(index, _)| **index < self.0.len()) else { return };
        self.0[index].value.remove(rest);
        if rest.is_empty() || self.0[index].value.is_empty() {
            self.0.remove(index);
        }
    }

    pub fn document(&self) -> Document {
        let mut document = Document::default();
        document.map(self, "", &[]);
        document
    }
}

impl FromIterator<(String, Node)> for Map {
    fn from_iter<I: IntoIterator<Item = (String, Node)>>(entries: I) -> Self {
        entries.into_iter().fold(Self::default(), |map, (key, value)| map.with(&key, value))
    }
}

impl Document {
    fn line(&mut self, text: &str, place: &[usize]) {
        let _ = writeln!(self.text, "{text}");
        self.places.push(place.to_vec());
    }

    /// `lead` starts the first line, and may hold a list's dash.
    fn map(&mut self, map: &Map, lead: &str, place: &[usize]) {
        let indent = " ".repeat(lead.len());
        for (index, entry) in map.0.iter().enumerate() {
            let own = [place, &[index]].concat();
            let start = format!("{}{}:", if index == 0 { lead } else { &indent }, quoted(&entry.key));
            let first_line = self.places.len();
            self.value(&entry.value, &start, &format!("{indent}  "), &own);
            if entry.is_essential {
                self.places[first_line..].fill(place.to_vec());
            }
        }
    }

    fn value(&mut self, node: &Node, start: &str, indent: &str, place: &[usize]) {
        if let Some(text) = node.on_one_line() {
            return self.line(&format!("{start} {text}"), place);
        }
        match node {
            Node::Map(map) if start.ends_with('-') => self.map(map, &format!("{start} "), place),
            Node::Map(map) => {
                self.line(start, place);
                self.map(map, indent, place);
            }
            Node::List(items) => {
                self.line(start, place);
                for (index, item) in items.iter().enumerate() {
                    self.value(item, &format!("{indent}-"), &format!("{indent}  "), &[place, &[index]].concat());
                }
            }
            Node::Lines(text) | Node::Vault(text) => {
                let tag = if matches!(node, Node::Vault(_)) { "!vault " } else { tag(text) };
                self.line(&format!("{start} {tag}|"), place);
                text.lines().for_each(|line| self.line(&format!("{indent}{line}"), place));
            }
            Node::Text(_) | Node::Literal(_) | Node::Inline(_) => {}
        }
    }
}

fn tag(text: &str) -> &'static str {
    if ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening)) { "!unsafe " } else { "" }
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !"\u{a0}\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c)
}

/// Nothing that starts with a letter is a number or a date, and neither is an IPv4 address.
fn is_plain(text: &str) -> bool {
    let address = text.split('/').next().is_some_and(|address| address.parse::<Ipv4Addr>().is_ok());
    (address || text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./|: ".contains(c))
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn quoted(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if is_printable(c) => c.into(),
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use glebe_inventory::Inventory;

    use super::*;

    #[test]
    fn text_is_quoted_where_either_reader_would_change_it() {
        let cases = [
            ("Ethernet0", "Ethernet0"),
            ("10.0.0.1/24", "10.0.0.1/24"),
            ("to rack 7", "to rack 7"),
            ("52:54:00:12:34:56", r#""52:54:00:12:34:56""#),
            ("Off", r#""Off""#),
            ("010", r#""010""#),
            ("65000.10", r#""65000.10""#),
            ("2026-01-01", r#""2026-01-01""#),
            ("", r#""""#),
            ("~", r#""~""#),
            ("a: b # c", r#""a: b # c""#),
            ("fc00::", r#""fc00::""#),
            ("東京 \"1\"\\", r#""東京 \"1\"\\""#),
            ("a\nb\u{85}\u{a0}", r#""a\nb\u0085\u00a0""#),
            ("{{ 7 * 7 }}", r#"!unsafe "{{ 7 * 7 }}""#),
            ("a {# b", r#"!unsafe "a {# b""#),
        ];
        for (text, expected) in cases {
            let written = Map::default().with("key", Node::text(text)).document().text;
            assert_eq!(written, format!("key: {expected}\n"));
            let inventory = Inventory::of_host("host", "host.yml".as_ref(), &written).unwrap();
            let read = inventory.hosts()[0].get("key").unwrap().unwrap();
            assert_eq!(read.as_scalar().unwrap().text(), text);
        }
    }

    #[test]
    fn a_refused_line_takes_with_it_what_depends_on_it() {
        let vlan = Map::default().needs("vid", Node::number("1")).with("mtu", Node::number("2"));
        let tree = Map::default().with("name", Node::text("a")).with("vlans", Node::list(vlan.node()));
        let without_line = |line: usize| {
            let mut rest = tree.clone();
            rest.remove_at(&tree.document().places[line - 1]);
            rest.document().text
        };
        assert_eq!(without_line(4), "name: a\nvlans:\n  - vid: 1\n");
        assert_eq!(without_line(3), "name: a\n");
    }
}
