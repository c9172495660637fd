//! Notices that an image's file no longer is what was uploaded, without reading it at every plan.

use std::path::Path;

use glebe_core::Run;
use glebe_tfplugin::{Context, Diagnostic};
use glebe_vm::library::image::{Fingerprint, Spec, parse_sha256};
use glebe_vm::{Argument, Failure, Outcome, Problem};

use super::image::ImageModel;
use crate::object::{Model, text};
use crate::provider::Glebe;

const UPLOAD_ANEW: &str = "To upload the new file, declare another `glebe_image` with another `alias`.";

/// Compares `sha256` and the file with what was uploaded. Returns the file's fingerprint, as `earlier` if that holds.
pub(super) async fn check(
    cx: &Context<Glebe>,
    run: &Run,
    prior: &ImageModel,
    spec: &Spec,
    earlier: Option<Fingerprint>,
) -> Outcome<Option<Fingerprint>> {
    // Of an image that something else uploaded, nothing tells what it held.
    let Some(uploaded) = parse_sha256(text(&prior.sha256)) else { return Ok(None) };
    let is_pinned = spec.sha256.is_some();
    if spec.sha256.as_ref().is_some_and(|want| *want != uploaded) {
        let message = format!("it was uploaded from a file whose `sha256` is {uploaded}, and is never overwritten");
        return Err(Problem::new(Argument::ImageSha256, message, UPLOAD_ANEW).into());
    }
    // After an import the state has no path, so no refresh can keep a fingerprint. `sha256` then spares the reading.
    let is_imported = text(&prior.source).is_empty();
    let Some(path) = spec.source.as_ref().filter(|_| !(is_imported && is_pinned)) else { return Ok(earlier) };
    let reading = |error| Failure::during("reading its file")(error).about(Some(Argument::ImageSource.into()));
    let found = Fingerprint::of(run, path, earlier).await.map_err(reading)?;
    let fault = match &found {
        Some(file) if file.sha256 == uploaded => return Ok(found),
        Some(_) => "is not the file that was uploaded",
        None if is_imported || is_pinned || path == Path::new(text(&prior.source)) => return Ok(None),
        None => "does not exist",
    };
    let fault = format!("{} {fault}", path.display());
    if is_pinned {
        let detail = format!("{fault}. The image still matches `sha256`, and stays. {UPLOAD_ANEW}");
        let warning = Diagnostic::warning(format!("The file of {} has changed", prior.title()), detail);
        cx.warn(warning.at(glebe_tfplugin::Path::root("source")));
        return Ok(found);
    }
    let hint = format!(
        "{UPLOAD_ANEW} To keep this image as it is, or to go on and destroy it, add:\n  sha256 = \"{uploaded}\""
    );
    Err(Problem::new(Argument::ImageSource, format!("{fault}, and an image is never overwritten"), hint).into())
}
