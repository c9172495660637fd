//! The marks that let a later run continue what an interrupted one began.
//!
//! A mark lives on the platform, since nothing else survives `kill -9`. Where the platform has only free text to hold
//! it, it stands in front of the user's own: `[glebe:restarting] primary database`. That spelling is a stored format.

const OPENING: &str = "[glebe:";

/// A mark that can share a text field with the user's words.
pub trait Mark: Sized {
    /// The text between `[glebe:` and `]`.
    fn encode(&self) -> String;

    /// The mark that those words stand for.
    fn decode(words: &[&str]) -> Option<Self>;

    /// The field's text for this mark and these words.
    fn join(mark: Option<&Self>, text: &str) -> String {
        match mark {
            None => text.to_owned(),
            Some(mark) if text.is_empty() => format!("{OPENING}{}]", mark.encode()),
            Some(mark) => format!("{OPENING}{}] {text}", mark.encode()),
        }
    }

    /// The mark and the words in a field's text. What is not understood stays text.
    fn split(field: &str) -> (Option<Self>, &str) {
        let marked = field.strip_prefix(OPENING).and_then(|rest| rest.split_once(']')).and_then(|(mark, text)| {
            let mark = Self::decode(&mark.split(' ').collect::<Vec<_>>())?;
            Some((Some(mark), text.strip_prefix(' ').unwrap_or(text)))
        });
        marked.unwrap_or((None, field))
    }
}

/// Whether a user's text could be taken for a mark.
pub fn looks_marked(text: &str) -> bool {
    text.starts_with(OPENING)
}
