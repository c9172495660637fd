//! The one guard: an apply writes only what its plan named, and never does more harm than that announced.

use glebe_core::Impact;

use crate::{Argument, Change, Outcome, Problem, reject_any};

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
    let problems = changes.into_iter().filter_map(|change| {
        let Change { subject, impact, sentence } = change;
        let allowed = announced.iter().filter(|known| known.subject == *subject).map(|known| known.impact).max();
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

#[cfg(test)]
mod tests {
    use Impact::{Destructive, Disruptive, Live, Staged};

    use super::*;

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
