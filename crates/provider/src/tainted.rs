//! Keeps a tainted object that is also renamed from being deleted without a word.
//!
//! The client plans its successor like any new object, and never plans the deletion. All that shows is an object which
//! was refreshed and then not planned. With OpenTofu, one that a `removed` block forgets looks just the same.

use std::time::Duration;

use glebe_tfplugin::{Context, Diagnostic, Result};
use serde::{Deserialize, Serialize};

use crate::provider::Glebe;
use crate::registry::Refreshed;
use crate::report::already_exists;

/// The client plans a sound object right after its refresh. This is how long that may take on a busy machine.
const GRACE: Duration = Duration::from_secs(3);
/// Less for a namesake, since one that is planned later still fails the plan.
const NAMESAKE_GRACE: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_millis(10);

/// The memo of a creation that saw no forerunner being refreshed. The client hands it to the delete of a replacement.
#[derive(Serialize, Deserialize)]
struct Announced {
    /// The ids of the namesakes that it replaces.
    replaces_only: Vec<String>,
}

/// The objects of this type that a creation without a replace note may be replacing, with or without its `namesakes`.
///
/// The caller has to [`warn`] of each that it is the first to announce.
pub(crate) async fn possibly_replaced(cx: &Context<Glebe>, type_name: &str, namesakes: Vec<String>) -> Vec<Refreshed> {
    let registry = &cx.provider().registry;
    let mut unplanned = registry.unplanned(type_name);
    while unplanned.iter().any(|it| it.at.elapsed() < GRACE && !registry.is_announced(&it.terms.id)) {
        tokio::time::sleep(PAUSE).await;
        unplanned.retain(|it| !registry.is_planned(&it.terms.id));
    }
    // The plan that is repeated during apply loads objects too, and must not differ. So these get only a warning.
    for Refreshed { terms, title, .. } in unplanned.extract_if(.., |it| !it.is_read) {
        if !terms.protected && registry.announce(&terms.id) {
            warn(cx, &title, Some("Its data goes with it. Plan with refresh, or the apply may refuse to delete it."));
        }
    }
    if unplanned.is_empty() {
        cx.remember(&Announced { replaces_only: namesakes });
    }
    unplanned
}

/// Tells of an object that may be replaced. `loss` says what goes with it, unless its guard will stop the apply.
pub(crate) fn warn(cx: &Context<Glebe>, title: &str, loss: Option<&str>) {
    let outcome =
        if loss.is_some() { "It is then deleted." } else { "It is delete-protected, so the apply will stop there." };
    let detail = format!(
        "{outcome} Keep it with `terraform untaint`. If a `removed` block forgets it instead, nothing happens to it.\n{}",
        loss.unwrap_or_default()
    );
    let summary = format!("If {title} is tainted and still configured, this plan replaces it");
    cx.warn(Diagnostic::warning(summary, detail.trim_end()));
}

/// Refuses the new object `title` if the state keeps its namesake `id`, which it would otherwise replace or finish.
pub(crate) async fn claim_namesake(
    cx: &Context<Glebe>,
    id: &str,
    title: &str,
    import_id: &str,
    argument: &str,
) -> Result<()> {
    let registry = &cx.provider().registry;
    while registry.refreshed_at(id).is_some_and(|at| at.elapsed() < NAMESAKE_GRACE) && !registry.is_planned(id) {
        tokio::time::sleep(PAUSE).await;
    }
    registry.claim_namesake(id, already_exists(title, import_id, argument))
}

/// Drops the memo that a failed creation has left in the state. A destroy plan shows its deletion by itself.
pub(crate) fn note_destroy_plan(cx: &Context<Glebe>) {
    if cx.memo::<Announced>().is_some() {
        cx.remember(&());
    }
}

/// Whether a deletion must only drop the old record, because a creation of this run has finished that very object.
pub(crate) fn is_superseded(cx: &Context<Glebe>, id: &str, title: &str) -> bool {
    let registry = &cx.provider().registry;
    registry.note_planned(id);
    let is_created = registry.is_created(id);
    if is_created {
        let detail = "It was half made, and its successor has finished it. Only its old record leaves the state.";
        cx.warn(Diagnostic::warning(format!("The {title} is not deleted after all"), detail));
    }
    is_created
}

/// Refuses a deletion that the plan did not tell of, as a plan without a refresh cannot.
pub(crate) fn check_announced(cx: &Context<Glebe>, id: &str, title: &str) -> Result<()> {
    if cx.memo::<Announced>().is_none_or(|memo| memo.replaces_only.iter().any(|told| told == id)) {
        return Ok(());
    }
    let summary = format!("Cannot destroy {title}: the plan did not say that its data would be deleted");
    Err(Diagnostic::error(summary, "Plan again, with refresh. Or keep it with `terraform untaint`.").into())
}
