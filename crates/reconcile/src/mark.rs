//! The marks that let a later run continue what an interrupted one began.
//!
//! A mark lives on the platform, since nothing else survives `kill -9`. Where the platform has only free text to hold
//! it, it stands in front of the user's own: `[glebe:restarting] primary database`. That spelling is a stored format.

use glebe_core::Owner;

const OPENING: &str = "[glebe:";
/// Begins the last word of a mark that names its owner.
const BY: &str = " by=";

/// A mark that can share a text field with the user's words.
pub trait Mark: Sized {
    /// The text between `[glebe:` and `]`.
    fn encode(&self) -> String;

    /// The mark that those words stand for.
    fn decode(words: &[&str]) -> Option<Self>;

    /// The field's text for this mark and these words.
    fn join(mark: Option<&Self>, text: &str) -> String {
        Self::join_owned(mark, None, text)
    }

    /// The same, for a mark that says who is making the object.
    fn join_owned(mark: Option<&Self>, owner: Option<Owner>, text: &str) -> String {
        let Some(mark) = mark else { return text.to_owned() };
        let owner = owner.map(|owner| format!("{BY}{owner}")).unwrap_or_default();
        format!("{OPENING}{}{owner}]{}{text}", mark.encode(), if text.is_empty() { "" } else { " " })
    }

    /// The mark and the words in a field's text. What is not understood stays text.
    fn split(field: &str) -> (Option<Self>, &str) {
        let marked = parts(field).and_then(|(mark, _, text)| {
            let mark = Self::decode(&mark.split(' ').collect::<Vec<_>>())?;
            Some((Some(mark), text.strip_prefix(' ').unwrap_or(text)))
        });
        marked.unwrap_or((None, field))
    }
}

fn parts(field: &str) -> Option<(&str, Option<Owner>, &str)> {
    let (mark, text) = field.strip_prefix(OPENING)?.split_once(']')?;
    let (mark, owner) = mark.rsplit_once(BY).unwrap_or((mark, ""));
    Some((mark, Owner::parse(owner), text))
}

/// The owner that the mark in a field's text names.
pub fn owner_in(field: &str) -> Option<Owner> {
    parts(field)?.1
}

/// Whether a user's text could be taken for a mark.
pub fn looks_marked(text: &str) -> bool {
    text.starts_with(OPENING)
}
