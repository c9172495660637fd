//! What a run is for. Every goal is planned, guarded, carried out and verified in the same way.

use std::sync::Arc;

use glebe_inventory::Diagnostic;

use super::{Plan, WayBack, drain, rollback};
use crate::Switch;
use crate::observed::Observed;
use crate::record::{Author, Kind};

/// Where a switch is to be brought.
#[derive(Clone, Debug, Default)]
pub enum Goal {
    /// To what the inventory declares.
    #[default]
    Inventory,
    /// Out of the traffic's way, on this person's word.
    Drain(Author),
    /// Back into it.
    Undrain,
    /// To where it was at an earlier checkpoint.
    Rollback(Arc<WayBack>),
}

impl Goal {
    /// Plans one switch. A refusal is at least one error, among any warnings.
    pub fn plan(&self, switch: &Switch<'_>, observed: &Observed) -> Result<Plan, Vec<Diagnostic>> {
        let intent = &switch.intent;
        let plan = match self {
            Self::Inventory => super::plan(intent, switch.platform.as_deref(), observed),
            Self::Drain(author) => drain::plan(intent, observed, Some(author)),
            Self::Undrain => drain::plan(intent, observed, None),
            Self::Rollback(way) => rollback::plan(intent, observed, way),
        };
        plan.map(|plan| Plan { goal: self.clone(), ..plan })
    }

    /// Its name in the history.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Inventory => Kind::Apply,
            Self::Drain(_) => Kind::Drain,
            Self::Undrain => Kind::Undrain,
            Self::Rollback(_) => Kind::Rollback,
        }
    }

    /// Whether the peers are meant to choose other paths, and so to announce other prefixes.
    pub(crate) fn moves_traffic(&self) -> bool {
        matches!(self, Self::Drain(_) | Self::Undrain)
    }
}
