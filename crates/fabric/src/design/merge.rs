//! Puts a switch's own variables on top of those that the design gives it.

use glebe_inventory::{Diagnostic, Key, Kind, Value};

use crate::intent::Shape;

/// Mappings merge by key, and the items of lists by their first key. Two different single values are an error.
pub(crate) fn merge(
    derived: &Value,
    own: Value,
    (path, shape): (&str, &Shape),
    problems: &mut Vec<Diagnostic>,
) -> Value {
    let kind = match (&derived.kind, &own.kind, shape) {
        (_, Kind::Null, _) => return derived.clone(),
        (Kind::List(theirs), Kind::List(ours), Shape::List(item)) => {
            let (mut items, mut unmatched): (_, Vec<_>) =
                (theirs.to_vec(), theirs.iter().map(|it| identity(it, item)).collect());
            for value in ours.iter() {
                let name = identity(value, item);
                // What the switch itself declares twice stays twice, for the checks to find.
                match unmatched.iter().position(|other| name.is_some() && *other == name) {
                    Some(index) => {
                        unmatched[index] = None;
                        items[index] = merge(&items[index], value.clone(), (path, item), problems);
                    }
                    None => items.push(value.clone()),
                }
            }
            Kind::List(items.into())
        }
        (Kind::Map(theirs), Kind::Map(ours), Shape::Section { entries, .. }) => {
            let mut merged: Vec<(Key, Value)> = theirs.to_vec();
            for (key, value) in ours.iter() {
                let known = entries.iter().find(|entry| entry.name == &*key.name);
                match merged.iter_mut().find(|(other, _)| other.name == key.name).zip(known) {
                    Some(((_, present), entry)) => {
                        *present =
                            merge(present, value.clone(), (&format!("{path}.{}", key.name), &entry.shape), problems);
                    }
                    None => merged.push((key.clone(), value.clone())),
                }
            }
            Kind::Map(merged.into())
        }
        // A lone value says no more than the mapping that it stands for.
        (Kind::Map(_), Kind::Scalar(_), Shape::Section { shorthand: true, .. }) => return derived.clone(),
        (Kind::Scalar(theirs), Kind::Scalar(ours), _) => {
            let is_same = ours.text().trim().eq_ignore_ascii_case(theirs.text())
                || (ours.as_bool().is_some() && ours.as_bool() == theirs.as_bool());
            if !is_same {
                let problem =
                    Diagnostic::error(format!("`{path}` contradicts the design, which makes it `{}`", theirs.text()));
                problems.push(
                    problem
                        .at(&own.origin)
                        .with_related("the design", &derived.origin)
                        .with_hint("Remove it here, or change the design."),
                );
            }
            return derived.clone();
        }
        // The reader says what is wrong with it, if anything is.
        _ => return own,
    };
    Value { kind, origin: derived.origin.clone() }
}

fn identity(item: &Value, shape: &Shape) -> Option<String> {
    let keyed = match shape {
        Shape::Section { entries, .. } => item.get(entries.first()?.name),
        _ => None,
    };
    Some(keyed.unwrap_or(item).as_scalar()?.text().trim().to_ascii_lowercase())
}
