//! Builds a value from the events of a YAML or JSON file.
//!
//! An alias shares its anchor's value, but counts against the limits as a copy, since readers will walk it as one.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};
use indexmap::IndexMap;

use crate::source::Source;
use crate::value::Form;
use crate::{Diagnostic, Key, Kind, Origin, Value, limits};

const NO_BREAK_SPACE: char = '\u{a0}';

/// Reads the one document of a file. Problems that do not stop the reading are added to `warnings`.
pub(crate) fn parse(source: &Arc<Source>, warnings: &mut Vec<Diagnostic>) -> Result<Value, Diagnostic> {
    refuse_no_break_spaces(source)?;
    let mut options = granit_parser::Options::default();
    options.set_emit_comments(false);
    options.block_scalar_eof_without_line_feed = true;
    let parser = Parser::new_from_str_with_options(&source.text, options);
    Reader { source, parser, warnings, anchors: HashMap::new(), values: 0, deepest: 0 }.document()
}

/// Text copied from a web page has these where it seems to have spaces, and YAML would take them as part of a name.
fn refuse_no_break_spaces(source: &Arc<Source>) -> Result<(), Diagnostic> {
    if !source.text.contains(NO_BREAK_SPACE) {
        return Ok(());
    }
    for line in source.text.lines() {
        let Some((before, _)) = line.split_once(NO_BREAK_SPACE) else { continue };
        let lead = before.trim_matches([' ', '-']);
        if lead.is_empty() || (lead.ends_with(':') && !lead.contains(['#', '"', '\'']) && !lead.contains(": ")) {
            return Err(Diagnostic::error("this is a no-break space (U+00A0), which YAML does not read as a space")
                .at(&source.origin_of(&line[before.len()..][..NO_BREAK_SPACE.len_utf8()]))
                .with_hint("Replace each of them with an ordinary space."));
        }
    }
    Ok(())
}

struct Anchored {
    value: Value,
    values: usize,
    levels: usize,
}

/// Where in the tree a node is.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    /// At or below an `!unsafe` tag, where braces are only text.
    verbatim: bool,
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    warnings: &'a mut Vec<Diagnostic>,
    anchors: HashMap<usize, Anchored>,
    values: usize,
    /// The greatest depth reached within the node that is being read.
    deepest: usize,
}

impl<'a> Reader<'a> {
    fn document(mut self) -> Result<Value, Diagnostic> {
        let mut document = None;
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => {
                    return Ok(document.unwrap_or_else(|| Value { kind: Kind::Null, origin: self.source.origin(0..0) }));
                }
                (Event::DocumentStart { .. }, origin) if document.is_some() => {
                    return Err(Diagnostic::error("a second YAML document starts here")
                        .at(&origin)
                        .with_hint("A file holds one document: remove this `---`."));
                }
                (event, origin) if event.is_node() => document = Some(self.node(event, origin, Place::default())?),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Origin), Diagnostic> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.origin(&span))),
            Some(Err(error)) => Err(syntax_error(self.source, &error)),
            None => Err(Diagnostic::error("the file ends too soon").at(&self.source.origin(0..0))),
        }
    }

    fn origin(&self, span: &Span) -> Origin {
        self.source.origin(span.byte_range().unwrap_or_default())
    }

    fn count(&mut self, values: usize, depth: usize, origin: &Origin) -> Result<(), Diagnostic> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        if depth > limits::NESTING {
            return Err(too_deep(origin));
        }
        if self.values > limits::VALUES_PER_FILE {
            let message =
                format!("this file has more than {} values, with its aliases expanded", limits::VALUES_PER_FILE);
            return Err(Diagnostic::error(message).at(origin));
        }
        Ok(())
    }

    fn node(&mut self, event: Event<'a>, origin: Origin, mut place: Place) -> Result<Value, Diagnostic> {
        if let Some(id) = event.alias_id() {
            let Some(Anchored { value, values, levels }) = self.anchors.get(&id) else {
                return Err(Diagnostic::error("this alias is inside the value that it stands for").at(&origin));
            };
            let value = value.clone();
            self.count(*values, place.depth + levels, &origin)?;
            return Ok(value);
        }
        let (values_before, deepest_before) = (self.values, std::mem::take(&mut self.deepest));
        self.count(1, place.depth, &origin)?;
        let tag = event.tag().map(|tag| Meaning::of(tag, &origin)).transpose()?;
        place.verbatim |= tag == Some(Meaning::Verbatim);
        let inside = Place { depth: place.depth + 1, ..place };
        let value = match &event {
            Event::Scalar { value, style, .. } => scalar(value, *style, tag, place, origin),
            _ if tag == Some(Meaning::Vault) => {
                return Err(Diagnostic::error("`!vault` must be followed by encrypted text").at(&origin));
            }
            Event::SequenceStart { .. } => Value { kind: self.list(inside)?, origin },
            _ => self.map(inside, origin)?,
        };
        if let Some(id) = event.anchor_id() {
            let (values, levels) = (self.values - values_before, self.deepest - place.depth);
            self.anchors.insert(id, Anchored { value: value.clone(), values, levels });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn list(&mut self, place: Place) -> Result<Kind, Diagnostic> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Kind::List(items.into())),
                (event, origin) => items.push(self.node(event, origin, place)?),
            }
        }
    }

    fn map(&mut self, place: Place, mut origin: Origin) -> Result<Value, Diagnostic> {
        let mut entries: IndexMap<Arc<str>, (Key, Value)> = IndexMap::new();
        let mut merges = Vec::new();
        loop {
            let (event, key_origin) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            // The start of a block mapping has no width, so its first key stands for it.
            if origin.span().is_empty() {
                origin = key_origin.clone();
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, key_origin, place)?;
            let (event, value_origin) = self.next()?;
            let is_blank = value_origin.span().is_empty() && event.scalar().is_some();
            let value = self.node(event, if is_blank { key.origin.clone() } else { value_origin }, place)?;
            if is_merge {
                merges.push(value);
            } else if let Some((earlier, _)) = entries.insert(Arc::clone(&key.name), (key.clone(), value)) {
                self.warnings.push(
                    Diagnostic::warning(format!("the key `{}` is repeated, and only this value counts", key.name))
                        .at(&key.origin)
                        .with_related("this value is ignored", &earlier.origin),
                );
            }
        }
        if !merges.is_empty() {
            entries = merge(&merges, entries)?;
        }
        Ok(unwrap_json_tag(Value { kind: Kind::Map(entries.into_values().collect()), origin }))
    }

    fn key(&mut self, event: Event<'a>, origin: Origin, place: Place) -> Result<Key, Diagnostic> {
        if let (Some((name, _)), None) = (event.scalar(), event.anchor_id()) {
            return Ok(Key { name: name.into(), origin });
        }
        match self.node(event, origin.clone(), place)?.kind {
            Kind::Scalar(scalar) => Ok(Key { name: scalar.text, origin }),
            other => Err(Diagnostic::error(format!("a key must be a name, but this is {}", other.describe()))
                .at(&origin)
                .with_hint(QUOTE_TEMPLATES)),
        }
    }
}

/// What a tag asks for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Vault,
    Verbatim,
    Text,
    Nothing,
}

impl Meaning {
    fn of(tag: &Tag, origin: &Origin) -> Result<Self, Diagnostic> {
        match (tag.core_suffix(), tag.original().as_str()) {
            (Some("str"), _) | (_, "!") => Ok(Self::Text),
            (Some(_), _) => Ok(Self::Nothing),
            (_, "!vault" | "!vault-encrypted") => Ok(Self::Vault),
            (_, "!unsafe") => Ok(Self::Verbatim),
            // The tag is not named, because it is often a password that starts with `!`.
            _ => Err(Diagnostic::error("this value has an unknown YAML tag")
                .at(origin)
                .with_hint("The tags are `!vault` and `!unsafe`. Put quotes around a value that starts with `!`.")),
        }
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<Meaning>, place: Place, origin: Origin) -> Value {
    let form = match tag {
        Some(Meaning::Vault) => return Value::scalar(text, Form::Encrypted, origin),
        None | Some(Meaning::Nothing) if matches!(style, ScalarStyle::Plain { .. }) => Form::Bare,
        _ => Form::Text,
    };
    if form == Form::Bare && matches!(text, "" | "~" | "null" | "Null" | "NULL") {
        return Value { kind: Kind::Null, origin };
    }
    Value::scalar(text, if place.verbatim { form } else { form.or_template(text) }, origin)
}

/// JSON has no tags, so Ansible writes them as mappings with one special key.
fn unwrap_json_tag(map: Value) -> Value {
    let Kind::Map(entries) = &map.kind else { return map };
    let [(key, Value { kind: Kind::Scalar(scalar), origin })] = &entries[..] else { return map };
    match &*key.name {
        "__ansible_vault" => Value::scalar(scalar.text(), Form::Encrypted, origin.clone()),
        "__ansible_unsafe" => Value::scalar(scalar.text(), Form::Text, origin.clone()),
        _ => map,
    }
}

/// Applies `<<`: a mapping's own keys win, and within a list of merged mappings the earlier one does.
fn merge(
    merges: &[Value],
    own: IndexMap<Arc<str>, (Key, Value)>,
) -> Result<IndexMap<Arc<str>, (Key, Value)>, Diagnostic> {
    let mut merged = IndexMap::new();
    for value in merges {
        let maps = if let Kind::List(items) = &value.kind { items } else { std::slice::from_ref(value) };
        for map in maps.iter().rev() {
            let Kind::Map(entries) = &map.kind else {
                let message = format!("`<<` merges mappings, but this is {}", map.kind.describe());
                return Err(Diagnostic::error(message).at(&map.origin));
            };
            merged.extend(entries.iter().map(|entry| (Arc::clone(&entry.0.name), entry.clone())));
        }
    }
    merged.extend(own);
    Ok(merged)
}

const QUOTE_TEMPLATES: &str = "A value that starts with `{{` needs quotes around all of it.";

fn too_deep(origin: &Origin) -> Diagnostic {
    Diagnostic::error(format!("this value is nested more than {} levels deep", limits::NESTING)).at(origin)
}

fn is_indented_with_tabs(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('\t')
}

/// Words the parser's complaint, with a hint for the mistakes that people make most.
fn syntax_error(source: &Arc<Source>, error: &ScanError) -> Diagnostic {
    let at = error.marker().byte_offset().unwrap_or_default();
    // The parser blames the value before a tab, and people need the line that has it.
    let in_scalar = matches!(error.kind(), ErrorKind::TabInPlainScalar);
    let tab = source.text.get(at..).filter(|_| in_scalar).and_then(|rest| {
        let line = rest.lines().skip(1).find(|line| is_indented_with_tabs(line))?;
        Some(source.origin_of(&line[..0]))
    });
    let origin = tab.unwrap_or_else(|| source.origin(at..at));
    let line = source.text[origin.line_start()..].lines().next().unwrap_or_default();
    let hint = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(&origin),
        _ if is_indented_with_tabs(line) => "Indent with spaces: YAML does not allow tabs.",
        _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| source.text.lines().any(|l| l.starts_with(mark))) => {
            "The file has the marks of an unfinished merge."
        }
        _ if line.starts_with("```") => "Remove the Markdown fence around the text.",
        _ if line.contains(": {{") || line.contains("- {{") => QUOTE_TEMPLATES,
        ErrorKind::UnknownAnchor => "An anchor must come first, in the same file. Quote a value that starts with `*`.",
        ErrorKind::ExpectedFlowMappingSeparator | ErrorKind::ExpectedFlowSequenceSeparator => {
            "Inside `{ }` and `[ ]`, put quotes around a value that has a bracket or a comma."
        }
        ErrorKind::UnclosedQuotedScalar | ErrorKind::InvalidQuotedScalarIndent => "Look for a missing closing quote.",
        _ => "Check the indentation here and on the line above, and put quotes around a value that has `: ` in it.",
    };
    // The parser quotes the character that it stumbled on, which may belong to a password.
    let cause = match error.kind() {
        ErrorKind::UnexpectedCharacter { .. } => "a value cannot start with this character unless it is quoted".into(),
        _ => error.info(),
    };
    Diagnostic::error(format!("invalid YAML: {cause}")).at(&origin).with_hint(hint)
}
