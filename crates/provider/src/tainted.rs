//! Keeps a tainted object that is also renamed from being deleted without a word.
//!
//! The client plans its successor like any new object, and never plans the deletion. All that shows is an object which
//! was refreshed and then not planned.

use std::time::Duration;

use glebe_tfplugin::{Context, Diagnostic, Result};
use serde::{Deserialize, Serialize};

use crate::provider::Glebe;
use crate::registry::DeletionTerms;

/// The client plans a sound object right after its refresh. This is how long that may take on a busy machine.
const GRACE: Duration = Duration::from_secs(3);

/// The memo of a creation whose plan told of no deletion. The client hands it to the delete of a replacement.
#[derive(Serialize, Deserialize)]
struct PlainCreation {
    replaces_nothing: bool,
}

/// The objects of this type that a creation without a known forerunner may be replacing. It warns of each.
pub(crate) async fn possibly_replaced(cx: &Context<Glebe>, type_name: &'static str) -> Vec<DeletionTerms> {
    let (registry, deadline) = (&cx.provider().registry, tokio::time::Instant::now() + GRACE);
    let mut unplanned = registry.unplanned(type_name);
    while !unplanned.is_empty() && tokio::time::Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(10)).await;
        unplanned.retain(|(terms, _)| !registry.is_planned(&terms.id));
    }
    for (terms, title) in &unplanned {
        let detail = match terms.protected {
            true => "It is delete-protected, so the apply will stop there. Keep it with `terraform untaint`.",
            false => "It is then deleted, with all its data. Keep it with `terraform untaint`.",
        };
        cx.warn(Diagnostic::warning(format!("If {title} is tainted, this plan replaces it"), detail));
    }
    if unplanned.is_empty() {
        cx.remember(&PlainCreation { replaces_nothing: true });
    }
    unplanned.into_iter().map(|(terms, _)| terms).filter(|terms| !terms.protected).collect()
}

/// Whether an object of the state stays where a new one of its name would go, and so is not the one that it replaces.
pub(crate) async fn stays(cx: &Context<Glebe>, id: &str) -> bool {
    let (registry, deadline) = (&cx.provider().registry, tokio::time::Instant::now() + GRACE);
    while registry.is_refreshed(id) && !registry.is_planned(id) && tokio::time::Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    registry.is_staying(id)
}

/// Refuses a deletion that the plan did not tell of, as a plan without a refresh cannot.
pub(crate) fn check_announced(cx: &Context<Glebe>, title: &str) -> Result<()> {
    if cx.memo::<PlainCreation>().is_none() {
        return Ok(());
    }
    let summary = format!("Cannot destroy {title}: the plan did not say that its data would be deleted");
    Err(Diagnostic::error(summary, "Plan again, with refresh. Or keep it with `terraform untaint`.").into())
}
