//! Words the warnings for a template whose result may not be the one that Ansible gives.

use crate::{Diagnostic, Origin};

/// Filters whose result does not depend on the order of a list.
const ORDERLESS: [&str; 6] = ["sort", "length", "count", "min", "max", "sum"];

pub(super) enum Doubt<'a> {
    SetOrder,
    /// Text that is a number in Ansible, with its place if it has one.
    NumberAsText(Option<&'a Origin>),
    /// A pattern with `$` has met text that ends in a newline.
    FinalNewline,
    /// A list or a mapping has changed after it was put into another.
    SharedChange,
    /// A number has found a key that is text, or the reverse.
    KeyType,
}

impl Doubt<'_> {
    /// The warning, unless the template makes the difference harmless. It quotes no value, which might be secret.
    pub fn warning(self, template: &str, origin: &Origin) -> Option<Diagnostic> {
        let mut filters = template.split('|').skip(1).filter_map(|rest| {
            rest.trim_start()
                .trim_start_matches("ansible.builtin.")
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        });
        let (message, hint) = match self {
            Self::SetOrder if filters.any(|name| ORDERLESS.contains(&name)) => return None,
            Self::SetOrder => (
                "Ansible gives the result of this set operation in no fixed order",
                "Glebe keeps the order of the lists. Add `| sort` to get the same from both.",
            ),
            Self::NumberAsText(_) => (
                "a template uses this as text, where Ansible reads a number",
                "Put quotes around text such as `010`, `1.10` or `65000:10`, and write a number in plain decimal.",
            ),
            Self::FinalNewline => (
                "`$` does not match before the text's final newline, as it does in Ansible",
                "Pass the text through `| trim` first, or add `multiline=true`.",
            ),
            Self::KeyType => (
                "this template finds a key that Ansible would not: one of the two is a number, and the other text",
                "Put `| int` or `| string` after what is looked up.",
            ),
            Self::SharedChange => (
                "this template changes a list or a mapping after putting it into another",
                "The other sees the change here, but may not in ansible-core 2.19. Finish it before you add it.",
            ),
        };
        let place = if let Self::NumberAsText(Some(place)) = self { place } else { origin };
        Some(Diagnostic::warning(message).at(place).with_hint(hint))
    }
}
