//! The values of variables: trees of text, each node with the place where it was written.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::Origin;

/// A value and where it was written. Cloning shares the contents.
#[derive(Clone, Debug)]
pub struct Value {
    /// The contents.
    pub kind: Kind,
    /// Where it was written; for a computed value, where its template was.
    pub origin: Origin,
}

/// The shapes that a value can have.
#[derive(Clone, Debug)]
pub enum Kind {
    /// Nothing: an empty value, `~` or `null`.
    Null,
    /// A string, a number or a boolean, as text.
    Scalar(Scalar),
    /// A list.
    List(Arc<[Value]>),
    /// A mapping in the order of its file, with no key twice.
    Map(Arc<[(Key, Value)]>),
}

/// The name of a variable, or a key in a mapping.
#[derive(Clone, Debug)]
pub struct Key {
    /// Its text.
    pub name: Arc<str>,
    /// Where it was written.
    pub origin: Origin,
}

/// The text of a string, a number or a boolean, as it was typed but without quotes.
#[derive(Clone)]
pub struct Scalar {
    pub(crate) text: Arc<str>,
    pub(crate) form: Form,
    pub(crate) secret: bool,
    /// The secret texts that the template which made it has used.
    pub(crate) ingredients: Option<Arc<Vec<Arc<str>>>>,
}

/// What is still to be done with a scalar's text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Unquoted, so a template may see a number or a boolean in it.
    Bare,
    /// A string, whatever it looks like.
    Text,
    /// Jinja that has not been evaluated.
    Template,
    /// A vault envelope that has not been opened.
    Encrypted,
    /// What `omit` gives. It is left out of the list or the mapping that holds it.
    Omitted,
}

impl Form {
    /// This form, unless `text` holds Jinja.
    pub fn or_template(self, text: &str) -> Self {
        let opens_jinja = text.as_bytes().windows(2).any(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#']));
        if opens_jinja { Self::Template } else { self }
    }
}

impl Value {
    /// A scalar, which is secret if its file is.
    pub(crate) fn scalar(text: impl Into<Arc<str>>, form: Form, origin: Origin) -> Self {
        let scalar = Scalar { text: text.into(), form, secret: origin.source().secret, ingredients: None };
        Self { kind: Kind::Scalar(scalar), origin }
    }

    /// A text that was worked out from what stands at `origin`.
    pub fn text(text: impl Into<Arc<str>>, origin: &Origin) -> Self {
        Self::scalar(text, Form::Text, origin.clone())
    }

    /// `stronger`, over what this has beside it. Only mappings merge, at any depth.
    pub(crate) fn merged(self, stronger: Self) -> Self {
        let (Kind::Map(old), Kind::Map(new)) = (&self.kind, &stronger.kind) else { return stronger };
        let mut entries: IndexMap<_, _> = old.iter().map(|entry| (&entry.0.name, entry.clone())).collect();
        for (key, value) in new.iter() {
            let value = match entries.get(&key.name) {
                Some((_, weaker)) => weaker.clone().merged(value.clone()),
                None => value.clone(),
            };
            entries.insert(&key.name, (key.clone(), value));
        }
        Self { kind: Kind::Map(entries.into_values().collect()), origin: stronger.origin.clone() }
    }

    pub(crate) fn is_omitted(&self) -> bool {
        self.as_scalar().is_some_and(|scalar| scalar.form == Form::Omitted)
    }

    /// The scalar, if this is one.
    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.kind {
            Kind::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The value under `key`, if this is a mapping that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let Kind::Map(entries) = &self.kind else { return None };
        entries.iter().find(|(candidate, _)| &*candidate.name == key).map(|(_, value)| value)
    }
}

impl Kind {
    /// The shape in words, for messages such as "expected a list, found a mapping".
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Scalar(_) => "a single value",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }
}

impl Scalar {
    /// The text. Check [`Scalar::is_secret`] before showing it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads `yes`, `on`, `true`, `no`, `off` and `false`, in any case, quoted or not.
    pub fn as_bool(&self) -> Option<bool> {
        let is_one_of = |words: [&str; 3]| words.iter().any(|word| self.text.eq_ignore_ascii_case(word));
        if is_one_of(["true", "yes", "on"]) { Some(true) } else { is_one_of(["false", "no", "off"]).then_some(false) }
    }

    /// Whether the text came from a vault, directly or through a template.
    pub fn is_secret(&self) -> bool {
        self.secret
    }

    /// The texts from a vault that went into this one, which may be all of it.
    pub fn secret_parts(&self) -> &[Arc<str>] {
        match &self.ingredients {
            Some(ingredients) => ingredients,
            None if self.secret => std::slice::from_ref(&self.text),
            None => &[],
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.secret { f.write_str("<secret>") } else { fmt::Debug::fmt(&self.text, f) }
    }
}
