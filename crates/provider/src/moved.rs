//! `moved` blocks that take a VM or a disk over from the oVirt provider.
//!
//! Only the id is taken, which means the same in that provider's v0 and v2. Its other values may be stale or in other
//! units, so the rest is read from the engine, as after an import.

use glebe_tfplugin::{Attr, Diagnostic, Foreign, Result};

/// The id in `source`, if that is one of the oVirt provider's `types`.
pub(crate) fn id_from(source: &Foreign, types: &[&str], target: &str) -> Result<String> {
    if !source.is_from("ovirt") || !types.contains(&source.type_name.as_str()) {
        let reason = format!("Only {} of the oVirt provider can be moved to it.", types.join(" or "));
        return Err(source.refusal(target, &reason));
    }
    let id = source.state.get("id").and_then(|id| id.as_str()).filter(|id| !id.trim().is_empty());
    id.map(str::to_owned).ok_or_else(|| source.refusal(target, "Its state has no id."))
}

/// For an object that was not found. One that has no `site` was never seen, and may well be on another engine.
pub(crate) fn confirm_arrived(site: &Attr<String>, title: &str) -> Result<()> {
    if site.is_known() {
        return Ok(());
    }
    let summary = format!("Cannot take over {title}: this site does not have it");
    let detail = "Check that the profile names the engine that the old provider used. If it is really gone, forget it \
                  with `terraform state rm`.";
    Err(Diagnostic::error(summary, detail).into())
}
