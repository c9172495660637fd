//! A plan as a value: steps, each with the changes that a user is told of.

use std::fmt::Debug;

use glebe_core::Impact;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One thing that a spec can say.
pub trait Argument: Copy + Debug + PartialEq + Send + Sync + 'static {
    /// The name under which users write it.
    fn name(self) -> &'static str;

    /// This argument of the device or the member that has this key.
    fn of(self, device: &str) -> Subject<Self> {
        Subject { argument: self, device: Some(device.to_owned()) }
    }
}

impl Argument for &'static str {
    fn name(self) -> &'static str {
        self
    }
}

/// The place in a spec that a change or a problem is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Subject<A> {
    /// Which argument.
    pub argument: A,
    /// For a device's argument, the key under which the device is declared. For a list, the member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
}

impl<A: Argument> From<A> for Subject<A> {
    fn from(argument: A) -> Self {
        Self { argument, device: None }
    }
}

impl<A: Argument> Subject<A> {
    pub(crate) fn by_name(self) -> Subject<&'static str> {
        Subject { argument: self.argument.name(), device: self.device }
    }
}

/// One sentence of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change<A> {
    /// The part of the spec that asks for it.
    #[schema(inline)]
    pub subject: Subject<A>,
    /// The harm that it does.
    pub impact: Impact,
    /// What happens, in words.
    pub sentence: String,
}

impl<A> Change<A> {
    /// A change of any impact.
    pub fn new(subject: impl Into<Subject<A>>, impact: Impact, sentence: impl Into<String>) -> Self {
        Self { subject: subject.into(), impact, sentence: sentence.into() }
    }

    /// A change that is known to interrupt nothing.
    pub fn live(subject: impl Into<Subject<A>>, sentence: impl Into<String>) -> Self {
        Self::new(subject, Impact::Live, sentence)
    }
}

/// One write and what it means to the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step<Action, A> {
    /// What the platform does.
    pub action: Action,
    /// Empty for a step that only serves others, such as setting a mark.
    pub changes: Vec<Change<A>>,
}

impl<Action, A> Step<Action, A> {
    /// A step that makes one change.
    pub fn new(subject: impl Into<Subject<A>>, impact: Impact, action: Action, sentence: impl Into<String>) -> Self {
        Self { action, changes: vec![Change::new(subject, impact, sentence)] }
    }

    /// A step that makes one live change.
    pub fn live(subject: impl Into<Subject<A>>, action: Action, sentence: impl Into<String>) -> Self {
        Self::new(subject, Impact::Live, action, sentence)
    }
}

/// The steps that bring an object to its spec, in an order that works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan<Action, A> {
    /// Empty if the object matches.
    pub steps: Vec<Step<Action, A>>,
}

impl<Action, A> Default for Plan<Action, A> {
    fn default() -> Self {
        Self { steps: Vec::new() }
    }
}

impl<Action, A> Plan<Action, A> {
    /// Every change, in order.
    pub fn changes(&self) -> impl Iterator<Item = &Change<A>> {
        self.steps.iter().flat_map(|step| &step.changes)
    }

    /// The steps that wait for no earlier one, by `waits_for(later, earlier)`. The first is always among them.
    pub fn ready(&self, waits_for: impl Fn(&Action, &Action) -> bool) -> Vec<&Step<Action, A>> {
        let is_ready = |&(index, step): &(usize, &Step<Action, A>)| {
            !self.steps[..index].iter().any(|earlier| waits_for(&step.action, &earlier.action))
        };
        self.steps.iter().enumerate().filter(is_ready).map(|(_, step)| step).collect()
    }
}

/// Steps with the same action become one, at the place of the first.
impl<Action: PartialEq, A> FromIterator<Step<Action, A>> for Plan<Action, A> {
    fn from_iter<Steps: IntoIterator<Item = Step<Action, A>>>(steps: Steps) -> Self {
        let mut plan = Self::default();
        for step in steps {
            match plan.steps.iter_mut().find(|earlier| earlier.action == step.action) {
                Some(earlier) => earlier.changes.extend(step.changes),
                None => plan.steps.push(step),
            }
        }
        plan
    }
}
