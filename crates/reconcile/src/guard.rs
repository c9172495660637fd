//! The one guard: an apply writes only what its plan named, and never does more harm than that announced.
//! And it takes up only what its own state began.

use std::collections::HashMap;

use glebe_core::{Impact, Owner};

use crate::{Argument, Change, Failure, Outcome, Problem, reject_any};

/// What a run may do.
#[derive(Debug)]
pub enum Permission<'a, A> {
    /// Only what the user was shown.
    Announced(&'a [Change<A>]),
    /// Anything: the object is new and nothing uses it yet, or a person has ordered just this.
    Unlimited,
}

/// Refuses each of `changes` that goes beyond what was `announced` for its subject.
///
/// A live change that was not announced passes only if it `is_implied`: it follows from the run's own work.
pub fn guard<'a, A: Argument>(
    changes: impl IntoIterator<Item = &'a Change<A>>,
    announced: &[Change<A>],
    is_implied: impl Fn(&Change<A>) -> bool,
) -> Outcome<(), A> {
    let mut by_device = HashMap::<_, Vec<_>>::new();
    announced.iter().for_each(|known| by_device.entry(&known.subject.device).or_default().push(known));
    let problems = changes.into_iter().filter_map(|change| {
        let Change { subject, impact, sentence } = change;
        let known = by_device.get(&subject.device).into_iter().flatten();
        let allowed = known.filter(|known| known.subject == *subject).map(|known| known.impact).max();
        let surprise = match impact {
            _ if allowed >= Some(*impact) => return None,
            Impact::Live if is_implied(change) => return None,
            Impact::Live => "this would be needed too".to_owned(),
            _ => format!("this would now be {impact}"),
        };
        let message = format!("it changed after the plan was made, and {surprise}: {sentence}");
        Some(Problem::new(subject.clone(), message, "Plan again, with refresh, to see what it takes now."))
    });
    reject_any(problems.collect())
}

/// Refuses to take up the unfinished object `id` if its mark names another owner, or if `wanted` would lower its guard.
///
/// A mark without an owner is anybody's. A state's own runs never overlap, because the client locks the state.
pub fn check_resumption<A: Argument>(key: A, id: &str, marked: Option<Owner>, wanted: Option<Owner>) -> Outcome<(), A> {
    let Some(marked) = marked else { return Ok(()) };
    let (message, hint) = match wanted.filter(|wanted| wanted.is(marked)) {
        Some(wanted) if wanted.protects || !marked.protects => return Ok(()),
        Some(_) => (
            "it was begun with `delete_protected = true`",
            "Finish it with that setting. Then apply `delete_protected = false` as a change of its own.".to_owned(),
        ),
        None => (
            "another state or a zone is making it",
            format!(
                "Choose another `{}`. If it was this state, from another folder or backend, and that run has ended, take \
                 it over with an import and then an apply. Until that apply, the state that began it can still finish \
                 or replace it.\n  terraform import <resource address> {id}",
                key.name()
            ),
        ),
    };
    Err(Failure::at(key, format!("it already exists, with id {id}, and {message}"), hint))
}

#[cfg(test)]
mod tests {
    use Impact::{Destructive, Disruptive, Live, Staged};

    use super::*;

    #[test]
    fn only_its_owner_resumes_an_object_and_never_with_a_lower_guard() {
        let owner = |identity, protects| Some(Owner::new(identity, protects));
        let cases = [
            ("the same", owner("a", true), owner("a", true), None),
            ("a higher guard", owner("a", false), owner("a", true), None),
            ("a lower guard", owner("a", true), owner("a", false), Some("was begun with")),
            ("another state", owner("a", false), owner("b", true), Some("another state")),
            ("a run for nobody", owner("a", false), None, Some("another state")),
            ("a mark that names nobody", None, owner("b", false), None),
        ];
        for (case, marked, wanted, refusal) in cases {
            let reason = check_resumption("name", "1", marked, wanted).err().map(|failure| failure.reason());
            assert_eq!(reason.is_some(), refusal.is_some(), "{case}");
            assert!(reason.unwrap_or_default().contains(refusal.unwrap_or_default()), "{case}");
        }
    }

    #[test]
    fn only_what_was_announced_passes() {
        let announced = [Change::new("memory", Staged, ""), Change::new("ranges".of("a"), Live, "")];
        let cases = [
            ("the same", "memory".into(), Staged, false, None),
            ("less harm", "memory".into(), Live, false, None),
            ("more harm", "memory".into(), Disruptive, false, Some("now be disruptive")),
            ("another argument", "name".into(), Live, false, Some("needed too")),
            ("the same member", "ranges".of("a"), Live, false, None),
            ("another member", "ranges".of("b"), Live, false, Some("needed too")),
            ("the run's own doing", "name".into(), Live, true, None),
            ("harm is never implied", "name".into(), Destructive, true, Some("now be destructive")),
        ];
        for (case, subject, impact, is_implied, refusal) in cases {
            let outcome = guard([&Change { subject, impact, sentence: String::new() }], &announced, |_| is_implied);
            let reason = outcome.err().map(|failure| failure.reason());
            assert_eq!(reason.is_some(), refusal.is_some(), "{case}");
            assert!(reason.unwrap_or_default().contains(refusal.unwrap_or_default()), "{case}");
        }
    }
}
