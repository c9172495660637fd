//! The one loop: plan, guard, perform the steps that are ready, observe, and again until the plan is empty.
//!
//! Invariant: every step is judged against the object as it is just before it, and every write is read back, because a
//! step that did nothing shows up in the next plan. Resuming after a crash is therefore the ordinary path.

use std::borrow::Cow;

use async_trait::async_trait;
use futures_util::future::join_all;
use glebe_core::{Error, Run};

use crate::failure::TRYING_TO;
use crate::{Argument, Change, Failure, Outcome, Permission, Plan, Stage, Step, guard};

/// How objects of one sort are read, compared and written, on one site and for the length of one run.
#[async_trait]
pub trait Reconcile: Send + Sync {
    /// The parts of a spec.
    type Argument: Argument;
    /// What the user asks for. Whatever is absent is not managed.
    type Spec: Send + Sync;
    /// An object as it was read.
    type Observed: Clone + Send + Sync;
    /// One write.
    type Action: Clone + PartialEq + Send + Sync;

    /// The limits of the work.
    fn run(&self) -> &Run;

    /// The object with this id. `None` means that it certainly does not exist.
    ///
    /// `earlier` is how it was last seen, which may help to find its parts.
    async fn observe(
        &self,
        id: &str,
        earlier: Option<&Self::Observed>,
    ) -> Outcome<Option<Self::Observed>, Self::Argument>;

    /// What it takes to meet the spec, from any state that an interrupted run can leave. This does no I/O.
    fn plan(
        &self,
        have: &Self::Observed,
        spec: &Self::Spec,
    ) -> Outcome<Plan<Self::Action, Self::Argument>, Self::Argument>;

    /// Whether `later` must not run beside `earlier`.
    fn waits_for(&self, _have: &Self::Observed, _later: &Self::Action, _earlier: &Self::Action) -> bool {
        true
    }

    /// Whether a live change that no plan named follows from the run's own work. See [`guard`].
    fn is_implied(&self, _change: &Change<Self::Argument>, _has_begun: bool) -> bool {
        false
    }

    /// Waits for what the platform is doing by itself. Returns whether the object must be read again.
    async fn settle(
        &self,
        _have: &Self::Observed,
        _done: &[Self::Action],
        _has_work: bool,
    ) -> Outcome<bool, Self::Argument> {
        Ok(false)
    }

    /// Asks the platform about every step before the first is taken. It writes nothing.
    async fn vet(
        &self,
        _have: &Self::Observed,
        _spec: &Self::Spec,
        _plan: &Plan<Self::Action, Self::Argument>,
        _stage: Stage,
    ) -> Outcome<(), Self::Argument> {
        Ok(())
    }

    /// Does what must come just before these steps. Returns whether the object must be read again.
    async fn prepare(
        &self,
        _have: &Self::Observed,
        _steps: &[&Step<Self::Action, Self::Argument>],
    ) -> Outcome<bool, Self::Argument> {
        Ok(false)
    }

    /// Completes the words "failed while". By default the plan's own sentence does.
    fn activity(&self, _action: &Self::Action) -> Option<&'static str> {
        None
    }

    /// Makes one write, and returns when its work has ended.
    async fn perform(
        &self,
        have: &Self::Observed,
        spec: &Self::Spec,
        action: &Self::Action,
    ) -> Outcome<(), Self::Argument>;
}

/// What one run has done to an object so far.
#[derive(Debug)]
pub struct History<Action> {
    /// The writes that the platform called a success.
    pub done: Vec<Action>,
    /// The others.
    pub failed: Vec<Action>,
}

impl<Action> Default for History<Action> {
    fn default() -> Self {
        Self { done: Vec::new(), failed: Vec::new() }
    }
}

/// Brings the object with this id, just observed as `have`, to `spec`. Returns it, or `None` once it is gone.
pub async fn converge<R: Reconcile + ?Sized>(
    objects: &R,
    (id, mut have): (&str, R::Observed),
    spec: &R::Spec,
    permission: Permission<'_, R::Argument>,
    history: &mut History<R::Action>,
) -> Outcome<Option<R::Observed>, R::Argument> {
    let mut has_begun = false;
    loop {
        let plan = objects.plan(&have, spec)?;
        let ready = plan.ready(|later, earlier| objects.waits_for(&have, later, earlier));
        if !objects.settle(&have, &history.done, !ready.is_empty()).await? {
            if ready.is_empty() {
                return Ok(Some(have));
            }
            if let Permission::Announced(announced) = permission {
                guard(plan.changes(), announced, |change| objects.is_implied(change, has_begun))?;
            }
            if !std::mem::replace(&mut has_begun, true) {
                objects.vet(&have, spec, &plan, Stage::Apply).await?;
            }
            if !objects.prepare(&have, &ready).await? {
                perform_together(objects, &have, spec, &ready, history).await?;
            }
        }
        let Some(now) = objects.observe(id, Some(&have)).await? else { return Ok(None) };
        have = now;
    }
}

/// Performs steps that do not depend on each other. If one fails the others are seen to their end, so that nothing is
/// under way when the run ends.
async fn perform_together<R: Reconcile + ?Sized>(
    objects: &R,
    have: &R::Observed,
    spec: &R::Spec,
    steps: &[&Step<R::Action, R::Argument>],
    history: &mut History<R::Action>,
) -> Outcome<(), R::Argument> {
    for step in steps {
        if history.done.contains(&step.action) {
            let missing: String = step.changes.iter().map(|change| format!(": {}", change.sentence)).collect();
            let error = Error::failed(format!("the platform reported success, but the change is not there{missing}"))
                .with_hint("Look at the platform's log, and at whatever else manages it.");
            return Err(failure_of(objects, step, error.into()));
        }
        objects.run().check_cancelled().map_err(|error| failure_of(objects, step, error.into()))?;
    }
    let mut writes = Vec::new();
    for step in steps {
        objects.run().report(&activity_of(objects, step));
        writes.push(objects.perform(have, spec, &step.action));
    }
    let mut first: Option<Failure<R::Argument>> = None;
    for (step, outcome) in steps.iter().zip(join_all(writes).await) {
        let Err(failure) = outcome else {
            history.done.push(step.action.clone());
            continue;
        };
        history.failed.push(step.action.clone());
        first = Some(match first {
            None => failure_of(objects, step, failure),
            Some(first) if failure.is_cancellation() => first,
            Some(first) => {
                let what = step.changes.first().map_or(activity_of(objects, step), |it| it.sentence.clone().into());
                first.with_aftermath(format!("\"{what}\" failed too: {}", failure.reason()))
            }
        });
    }
    first.map_or(Ok(()), Err)
}

fn activity_of<R: Reconcile + ?Sized>(objects: &R, step: &Step<R::Action, R::Argument>) -> Cow<'static, str> {
    let sentence = step.changes.first().map_or("change it", |change| &change.sentence);
    objects.activity(&step.action).map_or_else(|| format!("{TRYING_TO}{sentence}").into(), Cow::Borrowed)
}

fn failure_of<R: Reconcile + ?Sized>(
    objects: &R,
    step: &Step<R::Action, R::Argument>,
    failure: Failure<R::Argument>,
) -> Failure<R::Argument> {
    failure.or_during(activity_of(objects, step)).about(step.changes.first().map(|change| change.subject.clone()))
}
