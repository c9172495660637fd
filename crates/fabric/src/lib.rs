//! SONiC switches from an Ansible inventory.
//!
//! [`design`], [`intent`], [`check`], [`render`] and [`plan`] are pure. Only [`remote`] touches a switch, for [`survey`], [`apply`],
//! [`history`] and [`traffic`].

pub mod apply;
pub mod check;
pub mod configdb;
pub mod design;
mod fabric;
pub mod frr;
pub mod history;
pub mod image;
pub mod import;
pub mod intent;
pub mod observed;
pub mod plan;
pub mod platform;
pub mod record;
pub mod remote;
pub mod render;
pub mod secrets;
mod sections;
pub mod status;
pub mod survey;
pub mod traffic;

use glebe_inventory::Diagnostic;

pub use self::fabric::{Equipment, Fabric, Selection, Switch};

/// An error in the form in which the inventory's problems are shown.
fn diagnose(error: &glebe_core::Error) -> Diagnostic {
    let problem = Diagnostic::error(error.chain());
    if let Some(hint) = error.hint() { problem.with_hint(hint) } else { problem }
}
