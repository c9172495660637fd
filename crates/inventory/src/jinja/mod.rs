//! Evaluates the templates in a variable when the variable is asked for.
//!
//! Invariant: only what a template touches is evaluated or decrypted, and what it computes is never read as a template
//! again.

mod address;
mod dialect;
mod doubt;
mod environment;
mod evaluation;
mod filters;
mod ipaddr;
mod json_query;
mod lists;
mod lookups;
mod methods;
mod mutable;
mod network;
mod parsing;
mod predicates;
mod printing;
mod regex;
mod scope;
mod toolkit;
mod typing;
mod vlans;

use std::sync::Arc;

use crate::inventory::Contents;
use crate::value::Form;
use crate::{Diagnostic, Kind, Value};

/// `value` as `host` sees it. Most values hold no template, and are shared as they are.
pub(crate) fn resolve(contents: &Arc<Contents>, host: usize, value: &Value) -> Result<Value, Diagnostic> {
    if is_final(value) {
        return Ok(value.clone());
    }
    let value = evaluation::Evaluation::new(contents).resolve(host, value, 0).map_err(|failure| failure.diagnostic)?;
    Ok(if value.is_omitted() { Value { kind: Kind::Null, ..value } } else { value })
}

fn is_final(value: &Value) -> bool {
    match &value.kind {
        Kind::Null => true,
        Kind::Scalar(scalar) => matches!(scalar.form, Form::Bare | Form::Text),
        Kind::List(items) => items.iter().all(is_final),
        Kind::Map(entries) => entries.iter().all(|(_, value)| is_final(value)),
    }
}
