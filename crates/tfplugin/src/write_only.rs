//! Write-only arguments, whose values are in the configuration and never in a plan or a state.

use crate::codec::{self, Value};
use crate::macro_support::Members;
use crate::schema::{BlockSchema, Mode};
use crate::{Diagnostic, Diagnostics, Path};

/// `public` is `written` without its write-only values. In a nested block that was planned otherwise than it is written,
/// these belong to other arguments than the ones beside them, so they become unknown.
pub fn restore_write_only<'a>(
    schema: &BlockSchema,
    body: &mut Value<'a>,
    (written, public): (&Value<'a>, &Value<'a>),
    is_root: bool,
) {
    let fits = is_root || body == public;
    match (body, written, public) {
        (Value::Array(bodies), Value::Array(written), Value::Array(public)) => {
            for (body, sources) in bodies.iter_mut().zip(written.iter().zip(public)) {
                restore_write_only(schema, body, sources, false);
            }
        }
        (Value::Map(members), Value::Map(written), Value::Map(public)) => {
            for (key, value) in members {
                let [source, public] = [written, public].map(|members| members.iter().find(|(other, _)| other == key));
                let Some(((_, source), (_, public))) = source.zip(public) else { continue };
                let is_named = |name: &str| *key == Value::from(name);
                if schema
                    .attributes
                    .iter()
                    .any(|attribute| attribute.mode == Mode::WriteOnly && is_named(attribute.name))
                {
                    *value = if fits || *source == Value::Nil { source.clone() } else { codec::UNKNOWN };
                } else if let Some(nested) = schema.blocks.iter().find(|nested| is_named(nested.name)) {
                    restore_write_only(&nested.block, value, (source, public), false);
                }
            }
        }
        _ => {}
    }
}

/// A client that predates write-only arguments would save their values in its plan, then reject ours as invalid.
pub fn refuse_write_only(schema: &BlockSchema, body: &Value<'_>, path: &Path, diagnostics: &mut Diagnostics) {
    let Ok(members) = Members::of(body) else { return };
    for attribute in &schema.attributes {
        if attribute.mode == Mode::WriteOnly && *members.get(attribute.name) != Value::Nil {
            let path = path.attr(attribute.name);
            let detail = format!("`{path}` needs Terraform or OpenTofu 1.11 or later.");
            diagnostics.push(Diagnostic::error("This client has no write-only arguments", detail).at(path));
        }
    }
    for nested in &schema.blocks {
        let path = path.attr(nested.name);
        match members.get(nested.name) {
            Value::Array(bodies) => {
                for (index, body) in bodies.iter().enumerate() {
                    refuse_write_only(&nested.block, body, &path.index(index), diagnostics);
                }
            }
            body => refuse_write_only(&nested.block, body, &path, diagnostics),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Block;

    crate::block! {
        struct Outer {
            write_only unset: String,
            block one: Inner,
            blocks many: Inner,
        }

        struct Inner {
            write_only secret: String,
        }
    }

    #[test]
    fn an_old_client_is_told_of_each_write_only_argument_in_use() {
        let inner = |secret| Value::Map(vec![("secret".into(), secret)]);
        let config = Value::Map(vec![
            ("one".into(), inner("x".into())),
            ("many".into(), Value::Array(vec![inner(Value::Nil), inner("y".into())])),
        ]);
        let mut diagnostics = Diagnostics::default();
        refuse_write_only(&Outer::schema(), &config, &Path(Vec::new()), &mut diagnostics);
        let paths: Vec<_> = diagnostics.into_iter().map(|found| found.path.unwrap().to_string()).collect();
        assert_eq!(paths, ["one.secret", "many[1].secret"]);
    }
}
