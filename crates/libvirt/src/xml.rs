//! A tree of XML that can be edited and written back.
//!
//! Invariant: what is not edited keeps its order, its prefixes and its text. Only comments and quoting may change.

use std::fmt::{self, Write};
use std::str::FromStr;

use glebe_core::{Error, Result};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// The limit of libvirt's own parser. It keeps a malformed reply from exhausting the stack.
const DEEPEST: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    content: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Element(Element),
    Text(String),
}

impl Element {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let root = loop {
            match reader.read_event() {
                Ok(Event::Start(start)) => break read_element(&mut reader, &start, 0),
                Ok(Event::Eof) | Err(_) => break None,
                Ok(_) => {}
            }
        };
        // The text is not quoted, since a definition may hold a console's password.
        root.ok_or_else(|| {
            Error::failed(format!("libvirt sent XML that is broken at byte {}", reader.buffer_position()))
        })
    }

    #[must_use]
    pub fn with(mut self, attribute: &str, value: impl ToString) -> Self {
        self.set(attribute, value);
        self
    }

    #[must_use]
    pub fn with_text(mut self, text: impl ToString) -> Self {
        self.set_text(text);
        self
    }

    #[must_use]
    pub fn containing(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.content.extend(children.into_iter().map(Node::Element));
        self
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn number<T: FromStr>(&self, attribute: &str) -> Option<T> {
        self.attribute(attribute)?.parse().ok()
    }

    pub fn is(&self, attribute: &str, value: &str) -> bool {
        self.attribute(attribute) == Some(value)
    }

    pub fn text(&self) -> &str {
        match self.content.first() {
            Some(Node::Text(text)) => text,
            _ => "",
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.content.iter().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.content.iter_mut().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children().filter(move |child| child.name == name)
    }

    /// The first element at a path such as `cpu/topology`.
    pub fn find(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.children().find(|child| child.name == name))
    }

    /// An attribute of the element at that path.
    pub fn get(&self, path: &str, attribute: &str) -> Option<&str> {
        self.find(path)?.attribute(attribute)
    }

    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.find(path).map(Self::text)
    }

    pub fn set(&mut self, attribute: &str, value: impl ToString) {
        match self.attributes.iter_mut().find(|(key, _)| key == attribute) {
            Some((_, old)) => *old = value.to_string(),
            None => self.attributes.push((attribute.into(), value.to_string())),
        }
    }

    pub fn unset(&mut self, attribute: &str) {
        self.attributes.retain(|(key, _)| key != attribute);
    }

    pub fn set_text(&mut self, text: impl ToString) {
        self.content = vec![Node::Text(text.to_string())];
    }

    pub fn push(&mut self, child: Self) {
        self.content.push(Node::Element(child));
    }

    pub fn push_front(&mut self, child: Self) {
        self.content.insert(0, Node::Element(child));
    }

    pub fn remove_if(&mut self, goes: impl Fn(&Self) -> bool) {
        self.content.retain(|node| !matches!(node, Node::Element(element) if goes(element)));
    }

    pub fn remove(&mut self, name: &str) {
        self.remove_if(|child| child.name == name);
    }

    /// Edits the first element at that path, which is made if there is none.
    pub fn edit(&mut self, path: &str, change: impl FnOnce(&mut Self)) {
        let (name, rest) = path.split_once('/').map_or((path, None), |(name, rest)| (name, Some(rest)));
        if self.find(name).is_none() {
            self.push(Self::new(name));
        }
        match (self.children_mut().find(|child| child.name == name), rest) {
            (Some(child), Some(rest)) => child.edit(rest, change),
            (Some(child), None) => change(child),
            (None, _) => {}
        }
    }

    /// Puts `child` in place of the first child of its name, or adds it.
    pub fn put(&mut self, child: Self) {
        self.edit(&child.name.clone(), |old| *old = child);
    }
}

fn read_element(reader: &mut Reader<&[u8]>, start: &BytesStart, depth: usize) -> Option<Element> {
    let mut element = Element::new(start.name().0);
    for attribute in start.attributes() {
        let attribute = attribute.ok()?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
        element.attributes.push((attribute.key.0.to_owned(), value.into()));
    }
    loop {
        // Line ends stay as they come: libvirt does not escape a carriage return that it was given.
        let text = match reader.read_event().ok()? {
            Event::Start(child) if depth < DEEPEST => {
                element.push(read_element(reader, &child, depth + 1)?);
                continue;
            }
            Event::Text(part) => String::from(&*part),
            Event::CData(part) => String::from(&*part),
            Event::GeneralRef(entity) => unescape(&format!("&{};", &*entity)).ok()?.into_owned(),
            Event::Comment(_) | Event::PI(_) => continue,
            Event::End(_) => return Some(element),
            _ => return None,
        };
        match element.content.last_mut() {
            Some(Node::Text(earlier)) => *earlier += &text,
            _ => element.content.push(Node::Text(text)),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}", self.name)?;
        for (key, value) in &self.attributes {
            write!(f, " {key}=\"")?;
            escape(f, value, &['"', '\n', '\t'])?;
            f.write_char('"')?;
        }
        if self.content.is_empty() {
            return f.write_str("/>");
        }
        f.write_char('>')?;
        for node in &self.content {
            match node {
                Node::Element(element) => element.fmt(f)?,
                Node::Text(text) => escape(f, text, &[])?,
            }
        }
        write!(f, "</{}>", self.name)
    }
}

fn escape(f: &mut fmt::Formatter<'_>, text: &str, also: &[char]) -> fmt::Result {
    text.chars().try_for_each(|c| {
        let is_special = matches!(c, '<' | '>' | '&' | '\r') || also.contains(&c);
        if is_special { write!(f, "&#{};", u32::from(c)) } else { f.write_char(c) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_stays_text() {
        let awkward = " <a b='c'>\"&amp;\r\n\t]]>é ";
        let written = Element::new("e").with("a", awkward).with_text(awkward).to_string();
        let read = Element::parse(&written).unwrap();
        assert_eq!((read.attribute("a"), read.text(), read.children().count()), (Some(awkward), awkward, 0));
    }

    #[test]
    fn an_edit_leaves_the_rest_alone() {
        let before = r#"<d xmlns:q="u"><q:arg v="1"/>one<m>2</m> <x><![CDATA[<]]></x></d>"#;
        let mut root = Element::parse(before).unwrap();
        root.edit("m", |memory| memory.set_text(3));
        root.edit("x/new", |new| new.set("k", "v"));
        assert_eq!(root.to_string(), r#"<d xmlns:q="u"><q:arg v="1"/>one<m>3</m> <x>&#60;<new k="v"/></x></d>"#);
    }

    #[test]
    fn broken_xml_is_an_error() {
        for text in ["", "<a>", "<a><b></a>", "<a b=c/>", "<a>&nope;</a>", &"<a>".repeat(100_000)] {
            assert!(Element::parse(text).is_err(), "{text:.20}");
        }
    }
}
