//! Reads and plans many switches at once.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use glebe_inventory::{Diagnostic, Host};
use glebe_ssh::Session;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::fabric::Switch;
use crate::observed::Observed;
use crate::plan::{Goal, Plan};
use crate::{diagnose, remote};

/// Logins under way at one time.
const AT_ONCE: usize = 128;

/// Why a switch has no plan.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// No SSH connection could be made.
    Unreachable(Diagnostic),
    /// It could not be read, or its intent cannot be carried out.
    Failed(Vec<Diagnostic>),
}

impl Trouble {
    pub(crate) fn of(error: &glebe_core::Error) -> Self {
        if error.kind().is_transport() {
            Self::Unreachable(diagnose(error))
        } else {
            Self::Failed(vec![diagnose(error)])
        }
    }

    /// What to tell the user.
    pub fn problems(&self) -> &[Diagnostic] {
        match self {
            Self::Unreachable(problem) => std::slice::from_ref(problem),
            Self::Failed(problems) => problems,
        }
    }
}

/// One switch, read and planned.
pub struct Survey<'a> {
    /// The switch.
    pub switch: &'a Switch<'a>,
    /// Its state, if it could be read.
    pub observed: Option<Observed>,
    /// What is to be done.
    pub plan: Result<Plan, Trouble>,
    /// The connection over which it was read. Only a switch with something to do keeps one.
    pub(crate) session: Option<Arc<Session>>,
}

pub(crate) async fn connect(host: Host<'_>) -> Result<Session, Trouble> {
    let target = remote::target(host).map_err(Trouble::Failed)?;
    Session::connect(&target).await.map_err(|error| Trouble::Unreachable(diagnose(&error)))
}

/// Logs in to a host and reads it.
pub async fn read(host: Host<'_>) -> Result<(Session, Observed), Trouble> {
    let session = connect(host).await?;
    let observed = remote::observe(&session).await.map_err(|error| Trouble::of(&error))?;
    Ok((session, observed))
}

/// Reads a switch, and its LLDP neighbours too if a cable is declared.
pub async fn read_with_cables(switch: &Switch<'_>) -> Result<Observed, Trouble> {
    let (session, mut observed) = read(switch.host).await?;
    if switch.intent.ports.iter().flatten().any(|port| port.peer.is_some()) {
        observed.lldp = remote::lldp(&session).await.ok();
    }
    Ok(observed)
}

/// Runs `work` for each item, many at a time, and keeps their order.
pub async fn each<T, R>(items: impl IntoIterator<Item = T>, work: impl AsyncFn(T) -> R) -> Vec<R> {
    let numbered = stream::iter(items.into_iter().enumerate()).map(async |(index, item)| (index, work(item).await));
    let mut results: Vec<_> = numbered.buffer_unordered(AT_ONCE).collect().await;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Reads and plans every switch. Nothing is written.
pub async fn survey<'a>(switches: &'a [Switch<'a>]) -> Vec<Survey<'a>> {
    survey_towards(switches.iter().map(|switch| (switch, Goal::Inventory))).await
}

/// As [`survey`], with a goal for each switch.
pub async fn survey_towards<'a>(switches: impl IntoIterator<Item = (&'a Switch<'a>, Goal)>) -> Vec<Survey<'a>> {
    // Each switch with something to do keeps its connection, and the usual limit is 1,024 descriptors.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });

    each(switches, async |(switch, goal): (&'a Switch<'a>, Goal)| match read(switch.host).await {
        Ok((session, observed)) => {
            let plan = goal.plan(switch, &observed).map_err(Trouble::Failed);
            let session = plan.as_ref().is_ok_and(|plan| !plan.steps.is_empty()).then(|| Arc::new(session));
            Survey { switch, observed: Some(observed), plan, session }
        }
        Err(trouble) => Survey { switch, observed: None, plan: Err(trouble), session: None },
    })
    .await
}
