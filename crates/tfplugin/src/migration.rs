//! Brings state that an earlier release stored up to today's schema.
//!
//! Invariant: a value leaves a state only because a migration removed it.

use serde_json::{Map, Value as Json};

use crate::codec::{self, Target, Value, view_json};
use crate::macro_support::Members;
use crate::{Block, Diagnostic, Diagnostics, Path, Result};

/// Rewrites the attributes of a stored state from one schema version to the next, or says why it cannot.
///
/// A member that was added during the old version may be missing, and one missing from the result is null.
pub type Migration = fn(&mut Map<String, Json>) -> std::result::Result<(), String>;

/// Runs the `migrations` that a state of `version` has not been through. The first one starts from version 1.
pub(crate) fn migrate(name: &str, migrations: &[Migration], version: i64, stored: Json) -> Result<Json> {
    let done = usize::try_from(version).ok().and_then(|version| version.checked_sub(1));
    let Some(due) = done.and_then(|done| migrations.get(done..)) else {
        let detail = format!(
            "It has schema version {version}, which this provider never wrote. Remove the resource from the state and \
             import it again."
        );
        return Err(unreadable(name, detail));
    };
    let Json::Object(mut attributes) = stored else { return Err(unreadable(name, "It is not an object.")) };
    for (from, migration) in (version..).zip(due) {
        migration(&mut attributes).map_err(|reason| {
            unreadable(name, format!("It cannot be upgraded from schema version {from} to {}: {reason}.", from + 1))
        })?;
    }
    Ok(Json::Object(attributes))
}

/// Decodes a migrated state, unless the model would drop or change some of it.
pub(crate) fn decode_whole<B: Block>(name: &str, migrated: &Json) -> Result<B> {
    let model: B = codec::from_json(migrated)?;
    let mut lost = Vec::new();
    find_losses(&view_json(migrated), &model.encode(Target::State), &Path(Vec::new()), &mut lost);
    if lost.is_empty() {
        return Ok(model);
    }
    let detail =
        format!("The schema has no place for {}, and no migration says what becomes of that.", lost.join(", "));
    Err(unreadable(name, detail))
}

fn find_losses(stored: &Value<'_>, kept: &Value<'_>, path: &Path, lost: &mut Vec<String>) {
    match (stored, kept, Members::of(kept)) {
        (Value::Nil, ..) => {}
        (Value::Map(members), _, Ok(kept)) => {
            for (name, member) in members.iter().filter_map(|(key, member)| Some((codec::text(key)?, member))) {
                find_losses(member, kept.get(name), &path.attr(name), lost);
            }
        }
        (Value::Array(elements), Value::Array(kept), _) => {
            for (index, element) in elements.iter().enumerate() {
                find_losses(element, kept.get(index).unwrap_or(&Value::Nil), &path.index(index), lost);
            }
        }
        _ if stored == kept => {}
        _ => lost.push(format!("`{path}`")),
    }
}

pub(crate) fn parse(name: &str, stored: &[u8]) -> Result<Json> {
    serde_json::from_slice(stored).map_err(|error| unreadable(name, format!("It is not valid JSON: {error}.")))
}

pub(crate) fn unreadable(name: &str, detail: impl Into<String>) -> Diagnostics {
    Diagnostic::error(format!("Cannot read the state of {name}"), detail).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    crate::block! {
        struct Outer {
            optional count: i64,
            write_only secret: String,
            blocks many: Inner,
        }

        struct Inner {
            optional name: String,
        }
    }

    fn complaint(stored: &Json) -> Option<String> {
        decode_whole::<Outer>("outer", stored)
            .err()
            .map(|errors| errors.into_iter().map(|error| error.detail).collect())
    }

    #[test]
    fn a_state_may_lack_members_and_hold_surplus_nulls() {
        assert_eq!(complaint(&json!({"count": 1, "gone": null, "many": [{}]})), None);
    }

    #[test]
    fn a_value_that_would_be_dropped_or_changed_is_named() {
        let cases = [
            (json!({"gone": false}), "`gone`"),
            (json!({"many": [{}, {"title": "x"}]}), "`many[1].title`"),
            (json!({"count": "1"}), "`count`"),
            (json!({"many": [{"name": 1}]}), "`many[0].name`"),
            (json!({"many": {"name": "x"}}), "`many`"),
            (json!({"secret": "x"}), "`secret`"),
        ];
        for (stored, path) in cases {
            assert!(complaint(&stored).is_some_and(|detail| detail.contains(path)), "{stored}");
        }
    }

    #[test]
    fn a_version_outside_the_history_is_refused() {
        for version in [i64::MIN, 0, 2, i64::MAX] {
            assert!(migrate("outer", &[], version, json!({})).is_err(), "{version}");
        }
    }
}
