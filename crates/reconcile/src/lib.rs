//! Observe, plan, guard, perform, verify: written once, for every object on every platform.
//!
//! [`Reconcile`] is what the loop needs of an object, and [`Kind`] adds how one is found, made and deleted. Callers use
//! a kind through its [`Lifecycle`]. Nothing here knows any object, any platform or Terraform.

mod converge;
mod failure;
mod guard;
mod kind;
mod lifecycle;
mod mark;
mod plan;

pub use converge::{History, Reconcile, converge};
pub use failure::{Failure, Outcome, Problem, reject_any};
pub use guard::{Permission, check_resumption, guard};
pub use kind::{Created, Kind, Namesake, Relation, Stage, only_match};
pub use lifecycle::Lifecycle;
pub use mark::{Mark, looks_marked, owner_in};
pub use plan::{Argument, Change, Plan, Step, Subject};
