//! The work of resolving one variable: its chain of templates, their results, and their shared budget.
//!
//! The engine's callbacks cannot fail with a [`Diagnostic`] or say that they returned a secret. They note both in the
//! [`Frame`] of the template that is running.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use glebe_core::text::suggest;
use minijinja::value::ValueKind;
use minijinja::{ErrorKind, Value as Jinja};
use parking_lot::{Mutex, MutexGuard};

use super::doubt::Doubt;
use super::scope::{Container, HostScope, Omit};
use super::{environment, typing};
use crate::inventory::Contents;
use crate::value::Form;
use crate::{Diagnostic, Key, Kind, Origin, Scalar, Value, excerpt, file, limits, vault};

#[derive(Clone)]
pub(super) struct Failure {
    pub diagnostic: Diagnostic,
    /// Something was undefined, which a `default` further out may still make good.
    undefined: bool,
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, undefined: false }
    }
}

/// A host, and the address of a template's text, which the inventory keeps alive.
type TemplateId = (usize, usize);

/// A template that is running.
struct Frame {
    id: TemplateId,
    origin: Origin,
    text: Arc<str>,
    /// The secret texts that it has seen, its own among them.
    secrets: Vec<Arc<str>>,
    /// What went wrong in a variable that it used.
    failure: Option<Failure>,
}

#[derive(Default)]
struct Progress {
    frames: Vec<Frame>,
    results: HashMap<TemplateId, Result<Value, Failure>>,
    steps: u64,
}

pub(super) struct Evaluation {
    pub contents: Arc<Contents>,
    /// Only one thread uses it, but the engine demands objects that could be shared.
    progress: Mutex<Progress>,
}

impl Evaluation {
    pub fn new(contents: &Arc<Contents>) -> Arc<Self> {
        Arc::new(Self { contents: Arc::clone(contents), progress: Mutex::default() })
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock()
    }

    fn spend(&self, steps: u64, origin: &Origin) -> Result<(), Diagnostic> {
        let mut progress = self.progress();
        progress.steps += steps;
        if progress.steps > limits::TEMPLATE_STEPS { Err(runaway(origin)) } else { Ok(()) }
    }

    /// Resolves `value` throughout. Results are walked too, so that what templates multiply counts against the limits.
    pub fn resolve(self: &Arc<Self>, host: usize, value: &Value, depth: usize) -> Result<Value, Failure> {
        let Value { kind, origin } = self.resolve_top(host, value)?;
        self.spend(1, &origin)?;
        if depth > limits::NESTING {
            let message = format!("templates nest this value more than {} levels deep", limits::NESTING);
            return Err(Diagnostic::error(message).at(&origin).into());
        }
        let inner = |value| self.resolve(host, value, depth + 1);
        let kind = match &kind {
            Kind::List(items) => list(items.iter().map(inner))?,
            Kind::Map(entries) => map(entries.iter().map(|(key, value)| Ok((key.clone(), inner(value)?))))?,
            _ => kind,
        };
        Ok(Value { kind, origin })
    }

    /// Resolves `value` if it is a scalar, and leaves the contents of lists and mappings for later.
    fn resolve_top(self: &Arc<Self>, host: usize, value: &Value) -> Result<Value, Failure> {
        let origin = &value.origin;
        match value.as_scalar() {
            Some(scalar) if scalar.form == Form::Template => self.template(host, scalar, origin),
            Some(scalar) if scalar.form == Form::Encrypted => {
                let text =
                    self.contents.vault.open(&scalar.text).map_err(|fault| fault.explain("this value", origin))?;
                Ok(Value {
                    kind: Kind::Scalar(Scalar { text, form: Form::Text, secret: true, ingredients: None }),
                    origin: origin.clone(),
                })
            }
            _ => Ok(value.clone()),
        }
    }

    fn template(self: &Arc<Self>, host: usize, template: &Scalar, origin: &Origin) -> Result<Value, Failure> {
        let id = (host, template.text.as_ptr().addr());
        {
            let mut progress = self.progress();
            if let Some(result) = progress.results.get(&id) {
                return result.clone();
            }
            if let Some(start) = progress.frames.iter().position(|frame| frame.id == id) {
                let error = Diagnostic::error("this template depends on its own result").at(origin);
                let through = progress.frames[start + 1..].iter();
                return Err(through
                    .fold(error, |error, frame| error.with_related("it uses this", &frame.origin))
                    .into());
            }
            if progress.frames.len() == limits::TEMPLATE_CHAIN {
                let message = format!("more than {} templates depend on one another here", limits::TEMPLATE_CHAIN);
                return Err(Diagnostic::error(message).at(origin).into());
            }
            progress.frames.push(Frame {
                id,
                origin: origin.clone(),
                text: Arc::clone(&template.text),
                secrets: template.secret_parts().to_vec(),
                failure: None,
            });
        }
        let result = match self.plain_reference(host, template.text()) {
            Some(value) => self.resolve(host, value, 0).map(|value| Value { origin: origin.clone(), ..value }),
            None => self.render(host, template.text(), origin),
        };
        let mut progress = self.progress();
        progress.frames.pop();
        progress.results.insert(id, result.clone());
        result
    }

    /// What `{{ name }}` or `{{ name.key }}` refers to. Going round the engine is faster, and keeps `on` as `on`.
    fn plain_reference(&self, host: usize, template: &str) -> Option<&Value> {
        let path = template.strip_prefix("{{")?.strip_suffix("}}")?.trim();
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let mut names = path.split('.');
        let first = names.next().filter(|first| path.split('.').all(is_name) && !HostScope::provides(first))?;
        names.try_fold(self.contents.roster.variable(host, first)?, Value::get)
    }

    fn render(self: &Arc<Self>, host: usize, template: &str, origin: &Origin) -> Result<Value, Failure> {
        refuse_if_oversized(template, origin)?;
        self.spend(1, origin)?;
        let (rendered, steps) = environment::render(template, &HostScope::value(self, host));
        let (secrets, inner) = match self.progress().frames.last_mut() {
            Some(frame) => (std::mem::take(&mut frame.secrets), frame.failure.take()),
            None => (Vec::new(), None),
        };
        let within_budget = self.spend(steps, origin);
        match (rendered, inner) {
            (_, Some(inner)) if !inner.undefined => Err(inner),
            (Err(error), Some(inner)) if error.kind() == ErrorKind::UndefinedError && !self.lacks(host, &error) => {
                Err(inner)
            }
            (Err(error), _) => {
                // A password with braces in it fails as a template, and the details would quote a piece of it.
                let is_literal_password = !template.starts_with("{{ ") && excerpt::is_masked(origin);
                let discreet = !secrets.is_empty() || is_literal_password;
                let undefined = error.kind() == ErrorKind::UndefinedError;
                Err(Failure { diagnostic: self.explain(host, &error, discreet, origin), undefined })
            }
            (Ok(result), _) => {
                within_budget?;
                self.import(&result, (!secrets.is_empty()).then(|| Arc::new(secrets)).as_ref(), origin)
            }
        }
    }

    /// Whether the error is about a variable that the host does not have at all.
    fn lacks(&self, host: usize, error: &minijinja::Error) -> bool {
        undefined_name(error).is_some_and(|name| self.contents.roster.variable(host, name).is_none())
    }

    /// If `discreet`, the engine's details are left out, since they may quote the values that it worked on.
    fn explain(&self, host: usize, error: &minijinja::Error, discreet: bool, origin: &Origin) -> Diagnostic {
        let detail = error.detail().filter(|_| !discreet);
        let cause = match (error.kind(), detail) {
            (ErrorKind::OutOfFuel, _) => return runaway(origin),
            (ErrorKind::UndefinedError, Some(detail)) => detail.to_string(),
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        };
        let diagnostic = Diagnostic::error(format!("cannot evaluate this template: {cause}")).at(origin);
        match undefined_name(error).filter(|_| !discreet) {
            Some(name) => {
                let known = self.contents.roster.variable_names(host).into_iter().map(|key| &*key.name);
                diagnostic.with_hint(suggest(name, known.chain(HostScope::PROVIDED)))
            }
            None if error.kind() == ErrorKind::SyntaxError
                && origin.source().text[origin.span()].contains('\u{a0}') =>
            {
                diagnostic.with_hint("The template has a no-break space (U+00A0). Use an ordinary space.")
            }
            None if discreet || error.kind() == ErrorKind::SyntaxError => {
                diagnostic.with_hint("If the braces are meant as text, put `!unsafe` before the value.")
            }
            None if detail.is_some_and(|detail| detail.contains("% operator")) => {
                diagnostic.with_hint("Write `'%02d' | format(n)` instead of `'%02d' % n`.")
            }
            None => diagnostic,
        }
    }

    /// Hands a value to the running template.
    pub fn export(self: &Arc<Self>, host: usize, value: &Value) -> Jinja {
        let resolved = self.resolve_top(host, value);
        let mut progress = self.progress();
        let Some(frame) = progress.frames.last_mut() else { return Jinja::UNDEFINED };
        match resolved {
            Ok(Value { kind: Kind::Null, .. }) => Jinja::from(()),
            Ok(value) if value.is_omitted() => Omit::value(),
            Ok(Value { kind: Kind::Scalar(scalar), origin }) => {
                frame.secrets.extend_from_slice(scalar.secret_parts());
                drop(progress);
                self.typed(&scalar, Some(&origin))
            }
            Ok(value) => Jinja::from_object(Container { evaluation: Arc::clone(self), host, value }),
            Err(failure) => {
                let stand_in = if failure.undefined {
                    Jinja::UNDEFINED
                } else {
                    minijinja::Error::from(ErrorKind::InvalidOperation).into()
                };
                if frame.failure.as_ref().is_none_or(|earlier| earlier.undefined) {
                    frame.failure = Some(failure);
                }
                stand_in
            }
        }
    }

    /// A scalar as the running template sees it.
    pub fn typed(&self, scalar: &Scalar, origin: Option<&Origin>) -> Jinja {
        let typed = typing::scalar(scalar);
        if scalar.form == Form::Bare && typed.as_str().is_some_and(typing::is_number_in_ansible) {
            self.doubt(Doubt::NumberAsText(origin));
        }
        typed
    }

    /// Warns about the running template.
    pub fn doubt(&self, doubt: Doubt<'_>) {
        let warning = self.progress().frames.last().and_then(|frame| doubt.warning(&frame.text, &frame.origin));
        self.contents.doubts.lock().extend(warning);
    }

    /// Reads a file for the running template. If it is a vault, its text is a secret that the template has seen.
    pub fn read_file(&self, path: &Path) -> Result<Arc<str>, minijinja::Error> {
        let read = || {
            let source = file::read_plain(path)?;
            let text = Arc::from(source.text.as_str());
            if !source.text.starts_with(vault::HEADER) {
                return Ok((text, false));
            }
            let opened = self.contents.vault.open(&text);
            opened.map(|text| (text, true)).map_err(|fault| fault.explain("this file", &source.origin(0..0)))
        };
        let outcome: Result<_, Diagnostic> = read();
        let mut progress = self.progress();
        let frame = progress.frames.last_mut().ok_or(ErrorKind::InvalidOperation)?;
        match outcome {
            Ok((text, is_secret)) => {
                frame.secrets.extend(is_secret.then(|| Arc::clone(&text)));
                Ok(text)
            }
            Err(problem) => {
                frame.failure = Some(problem.with_related("this template reads it", &frame.origin).into());
                Err(ErrorKind::InvalidOperation.into())
            }
        }
    }

    /// Takes a result back. Lists and mappings that passed through whole keep their places and their text.
    ///
    /// The result has been printed once already, which bounded its size and its depth.
    fn import(
        self: &Arc<Self>,
        result: &Jinja,
        secrets: Option<&Arc<Vec<Arc<str>>>>,
        origin: &Origin,
    ) -> Result<Value, Failure> {
        if let Some(container) = result.downcast_object_ref::<Container>() {
            return self.resolve(container.host, &container.value, 0);
        }
        let scalar = |text: String, form| {
            Kind::Scalar(Scalar { text: text.into(), form, secret: secrets.is_some(), ingredients: secrets.cloned() })
        };
        let items = || result.try_iter().into_iter().flatten();
        let kind = match result.kind() {
            ValueKind::None | ValueKind::Undefined => Kind::Null,
            ValueKind::Bool => scalar(result.is_true().to_string(), Form::Bare),
            ValueKind::Number => scalar(result.to_string(), Form::Bare),
            ValueKind::Seq | ValueKind::Iterable => list(items().map(|item| self.import(&item, secrets, origin)))?,
            ValueKind::Map => {
                let entry = |name: Jinja| {
                    let value = self.import(&result.get_item(&name).unwrap_or_default(), secrets, origin)?;
                    Ok((Key { name: name.to_string().into(), origin: origin.clone() }, value))
                };
                map(items().map(entry))?
            }
            _ if result.downcast_object_ref::<Omit>().is_some() => scalar(String::new(), Form::Omitted),
            _ => scalar(result.to_string(), Form::Text),
        };
        Ok(Value { kind, origin: origin.clone() })
    }
}

fn list(items: impl Iterator<Item = Result<Value, Failure>>) -> Result<Kind, Failure> {
    items.filter(|item| !item.as_ref().is_ok_and(Value::is_omitted)).collect::<Result<_, _>>().map(Kind::List)
}

fn map(entries: impl Iterator<Item = Result<(Key, Value), Failure>>) -> Result<Kind, Failure> {
    let kept = entries.filter(|entry| !entry.as_ref().is_ok_and(|(_, value)| value.is_omitted()));
    kept.collect::<Result<_, _>>().map(Kind::Map)
}

/// The variable, if the error is about a whole variable rather than a key in one.
fn undefined_name(error: &minijinja::Error) -> Option<&str> {
    let detail = error.detail().filter(|_| error.kind() == ErrorKind::UndefinedError)?;
    detail.split('`').nth(1).filter(|name| !name.contains(['.', '[']))
}

fn refuse_if_oversized(template: &str, origin: &Origin) -> Result<(), Diagnostic> {
    let has_long_tag = |(open, close)| {
        template
            .split(close)
            .filter_map(|part| part.split_once(open))
            .any(|(_, tag)| tag.len() > limits::TEMPLATE_TAG_BYTES)
    };
    let (what, limit) = if template.len() > limits::TEMPLATE_BYTES {
        ("this template", limits::TEMPLATE_BYTES)
    } else if [("{{", "}}"), ("{%", "%}")].into_iter().any(has_long_tag) {
        ("an expression in this template", limits::TEMPLATE_TAG_BYTES)
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("{what} is longer than {} KiB", limit >> 10)).at(origin))
}

fn runaway(origin: &Origin) -> Diagnostic {
    Diagnostic::error(format!("this template takes more than {} steps", limits::TEMPLATE_STEPS)).at(origin)
}
