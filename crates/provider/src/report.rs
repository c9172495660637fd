//! Turns failures into diagnostics that name the verb, the resource and its id, and point at the source line.

use glebe_core::text::capitalised;
use glebe_tfplugin::{Attr, Context, Diagnostic, Diagnostics, Path};
use glebe_vm::{Failure, Subject};

use crate::provider::Glebe;

pub(crate) const AT_CREATION_ONLY: &str =
    "It matters at creation only. The new value is recorded in the state, and nothing is written.";

/// A resource's configuration, as far as errors need it.
pub(crate) trait Located {
    /// What users call the kind of object.
    const KIND: &'static str;

    fn name(&self) -> &Attr<String>;

    fn id(&self) -> &Attr<String>;

    /// Where the subject is written.
    fn locate(&self, subject: &Subject) -> Option<Path>;

    /// Such as ``VM `db1` (id)``.
    fn title(&self) -> String {
        let name = self.name().known().map(|name| format!(" `{name}`")).unwrap_or_default();
        let id = self.id().known().map(|id| format!(" ({id})")).unwrap_or_default();
        format!("{}{name}{id}", Self::KIND)
    }

    /// The diagnostics for a failure to `verb` the object that `title` names.
    fn report(&self, verb: &str, title: &str, failure: &Failure) -> Diagnostics {
        diagnose(failure, &format!("{verb} {title}"), |subject| self.locate(subject))
    }

    /// For `map_err`, where this is both the object and the source.
    fn failed_to(&self, verb: &str) -> impl FnOnce(Failure) -> Diagnostics {
        move |failure| self.report(verb, &self.title(), &failure)
    }
}

/// The diagnostics for a failed `attempt`, such as ``update VM `db1` (id)``, each where `locate` puts it.
pub(crate) fn diagnose<A: glebe_reconcile::Argument>(
    failure: &glebe_reconcile::Failure<A>,
    attempt: &str,
    locate: impl Fn(&glebe_reconcile::Subject<A>) -> Option<Path>,
) -> Diagnostics {
    let diagnostic = |(subject, what, hint): (_, String, String)| Diagnostic {
        path: Option::and_then(subject, &locate),
        ..Diagnostic::error(capitalised(&what), hint)
    };
    failure.explain(attempt).into_iter().map(diagnostic).collect()
}

/// Warns that an argument has changed which matters only at creation.
pub(crate) fn warn_of_late_edit(cx: &Context<Glebe>, title: &str, argument: &str) {
    let summary = format!("{} is unaffected by the new `{argument}`", capitalised(title));
    cx.warn(Diagnostic::warning(summary, AT_CREATION_ONLY).at(Path::root(argument)));
}

/// The argument that holds a reference: `name`, or `name_id` if only that is written.
pub(crate) fn reference_argument(name: &str, by_name: &Attr<String>, by_id: &Attr<String>) -> String {
    if by_name.is_null() && !by_id.is_null() { format!("{name}_id") } else { name.to_owned() }
}

/// The error for a new object whose name belongs to a protected one in the state.
pub(crate) fn cannot_replace(title: &str, argument: &str) -> Diagnostics {
    let summary = format!("Cannot replace or duplicate {title}: it is in the state and delete-protected");
    let detail = format!(
        "If this is a second resource, choose another `{argument}`. If you renamed the resource, add a `moved` block.\n\
         If it is marked as tainted, keep it with:\n  terraform untaint <resource address>\n\
         To replace it, untaint it and apply `delete_protected = false` first."
    );
    Diagnostic::error(summary, detail).at(Path::root(argument)).into()
}

/// The error for a new object whose name belongs to one that is not known to be in the state.
///
/// Under `create_before_destroy` the client deposes the old object and plans again during apply, in a call that looks
/// like any other creation. So the error has to serve that case too.
pub(crate) fn already_exists(title: &str, id: &str, argument: &str) -> Diagnostics {
    let summary = format!("Cannot create {title}: it already exists, with id {id}");
    let detail = format!(
        "Choose another `{argument}`, add a `moved` block if you renamed the resource, or take it over:\n  \
         terraform import <resource address> {id}\n\
         If you are replacing it with `create_before_destroy`, it is in the state as a deposed object now. Another \
         `{argument}` finishes the replacement. To keep it instead, run this before the import:\n  \
         terraform state rm <resource address>"
    );
    Diagnostic::error(summary, detail).at(Path::root(argument)).into()
}

/// The error for a `glebe_disk` that a VM counts as its own.
pub(crate) fn owned_twice(disk: &str, vm: &str) -> Diagnostics {
    let summary = format!("The {disk} is a resource of its own, but {vm} would delete it");
    let detail =
        "Declare it in the VM with `disk_attachment { id = … }` and apply that. Then the VM no longer owns it.";
    Diagnostic::error(summary, detail).into()
}

/// The error for an object that was deleted since the last refresh.
pub(crate) fn no_longer_exists(title: &str) -> Diagnostics {
    Diagnostic::error(format!("The {title} no longer exists"), "Plan again, with refresh.").into()
}
