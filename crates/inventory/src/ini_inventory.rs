//! Reads groups and hosts from an inventory file in Ansible's INI dialect.

use std::collections::HashSet;
use std::sync::Arc;

use glebe_core::text::suggest;

use crate::roster::{self, Roster, UNGROUPED};
use crate::source::Source;
use crate::{Diagnostic, Key, python_literal};

/// Spares a file that is no inventory at all an error for each of its lines.
const MOST_ERRORS: usize = 50;

#[derive(Clone, Copy)]
enum Section {
    Hosts(usize),
    Children(usize),
    Variables(usize),
    /// Its header was wrong, so its lines cannot be judged.
    Unknown,
}

pub(crate) fn read(source: &Arc<Source>, roster: &mut Roster, problems: &mut Vec<Diagnostic>) {
    let declared = (0..roster.groups.len()).collect();
    let mut reader = Reader {
        source,
        roster,
        section: Section::Hosts(UNGROUPED),
        declared,
        mentions: Vec::new(),
        warnings: Vec::new(),
    };
    let lines = source.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    problems.extend(lines.filter_map(|line| reader.line(line).err()).take(MOST_ERRORS));

    let Reader { roster, declared, mentions, warnings, .. } = reader;
    problems.extend(warnings);
    for (group, name) in mentions.iter().filter(|(group, _)| !declared.contains(group)).take(MOST_ERRORS) {
        problems.push(
            Diagnostic::error(format!("the group `{}` has no section of hosts or children", roster.group_name(*group)))
                .at(&source.origin_of(name))
                .with_hint(suggest(name, declared.iter().map(|group| &**roster.group_name(*group)))),
        );
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    roster: &'a mut Roster,
    section: Section,
    declared: HashSet<usize>,
    /// Groups that were named as a child or given variables, which must be declared by the end of the file.
    mentions: Vec<(usize, &'a str)>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    fn error(&self, message: &str, part: &str) -> Diagnostic {
        Diagnostic::error(message).at(&self.source.origin_of(part))
    }

    fn line(&mut self, line: &'a str) -> Result<(), Diagnostic> {
        let uncommented = line.split('#').next().unwrap_or_default().trim_end();
        if let Some(header) = uncommented.strip_prefix('[') {
            // A host line may start with a bracket too, as in `[2001:db8::1]:22` or `[a:c].example.com`.
            if header.ends_with(']') && !header.contains('=') || !header.contains(']') {
                self.section = Section::Unknown;
                self.section = self.header(header)?;
                return Ok(());
            }
        }
        match self.section {
            Section::Hosts(group) => self.host(group, line),
            Section::Variables(group) => self.variable(group, line),
            Section::Children(_) if !is_group_name(uncommented) => Err(self
                .error("expected the name of one group", line)
                .with_hint("Hosts go in a section without `:children`.")),
            Section::Children(parent) => {
                let child = self.roster.add_group(uncommented);
                self.mentions.push((child, uncommented));
                self.roster.add_child(parent, child, Some(&self.source.origin_of(uncommented)));
                Ok(())
            }
            Section::Unknown => Ok(()),
        }
    }

    fn header(&mut self, header: &'a str) -> Result<Section, Diagnostic> {
        let inside = header.strip_suffix(']').ok_or_else(|| self.error("this section has no closing `]`", header))?;
        let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
        if !is_group_name(name) {
            return Err(self.error("a group needs a name without spaces or brackets", inside));
        }
        let group = self.roster.add_group(name);
        let section = match kind {
            "hosts" => Section::Hosts(group),
            "children" => Section::Children(group),
            "vars" => {
                self.mentions.push((group, name));
                return Ok(Section::Variables(group));
            }
            _ => {
                let message = format!("`{kind}` is not a kind of section");
                return Err(self.error(&message, kind).with_hint(suggest(kind, ["vars", "children"])));
            }
        };
        self.declared.insert(group);
        Ok(section)
    }

    fn variable(&mut self, group: usize, line: &str) -> Result<(), Diagnostic> {
        let Some((name, text)) = line.split_once('=').filter(|(name, _)| !name.is_empty()) else {
            return Err(self.not_an_assignment(line));
        };
        let (name, text) = (name.trim(), text.trim());
        let key = Key { name: name.into(), origin: self.source.origin_of(name) };
        let value = python_literal::read(text, &self.source.origin_of(text));
        if text.contains(" #") && value.as_scalar().is_some_and(|scalar| scalar.text() == text) {
            self.warnings.push(
                Diagnostic::warning(format!("`#` starts no comment here, and is part of the value of `{name}`"))
                    .at(&value.origin)
                    .with_hint("Move a comment to a line of its own, or put quotes around the value."),
            );
        }
        self.roster.add_group_variables(group, vec![(key, value)])
    }

    fn host(&mut self, group: usize, line: &str) -> Result<(), Diagnostic> {
        let words = shell_words(line).ok_or_else(|| self.error("a quote on this line is not closed", line))?;
        let Some(((name, typed), assignments)) = words.split_first() else { return Ok(()) };
        if name == "---" || (name.ends_with(':') && !name.ends_with("::")) {
            let hint = "Give a YAML inventory a name that ends in `.yml`.";
            return Err(self.error("this looks like YAML, but the file is read as INI", typed).with_hint(hint));
        }
        if name.contains('=') {
            let hint = "A group's variables go in a section such as `[all:vars]`.";
            return Err(self.error("expected the name of a host first", typed).with_hint(hint));
        }
        let mut entries = Vec::new();
        for (word, typed) in assignments {
            let (Some((name, text)), Some((typed_name, typed_text))) = (word.split_once('='), typed.split_once('='))
            else {
                return Err(self.not_an_assignment(typed));
            };
            let key = Key { name: name.into(), origin: self.source.origin_of(typed_name) };
            entries.push((key, python_literal::read(text, &self.source.origin_of(typed_text))));
        }
        let variables = (!entries.is_empty()).then(|| roster::layer(entries));
        let pattern = Key { name: name.as_str().into(), origin: self.source.origin_of(typed) };
        self.roster.add_hosts(group, &pattern, variables.as_ref())
    }

    /// The stray word may be the second half of a password with a space in it, so it is not shown.
    fn not_an_assignment(&self, part: &str) -> Diagnostic {
        self.error("expected `name=value`", part)
            .without_excerpt()
            .with_hint("On a host's line, leave no space around `=`, and put quotes around a value with spaces.")
    }
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || matches!(c, ':' | '[' | ']'))
}

/// Splits a line as Python's `shlex` does, into each word and the text that it was typed as.
///
/// That differs from a shell in one way: an unquoted `#` starts a comment even in the middle of a word.
fn shell_words(line: &str) -> Option<Vec<(String, &str)>> {
    let mut words = Vec::new();
    let mut rest = line;
    while !rest.is_empty() && !rest.starts_with('#') {
        let (mut word, mut quote, mut end) = (String::new(), None, rest.len());
        let mut characters = rest.char_indices();
        while let Some((at, c)) = characters.next() {
            match (quote, c) {
                (None, _) if c == '#' || c.is_whitespace() => {
                    end = at;
                    break;
                }
                (None, '"' | '\'') => quote = Some(c),
                (Some(open), _) if open == c => quote = None,
                (None | Some('"'), '\\') => {
                    let (_, escaped) = characters.next()?;
                    if quote.is_some() && !matches!(escaped, '"' | '\\') {
                        word.push(c);
                    }
                    word.push(escaped);
                }
                _ => word.push(c),
            }
        }
        if quote.is_some() {
            return None;
        }
        words.push((word, &rest[..end]));
        rest = rest[end..].trim_start();
    }
    Some(words)
}
