//! What disks, images, templates and snapshots share: time limits, the guard, and arguments that are fixed at creation.

use glebe_core::Run;
use glebe_tfplugin::{Attr, Context, Diagnostic, Diagnostics, Path, Result, block};
use glebe_vm::disk::Kinship;
use glebe_vm::{Outcome, Problem};

use crate::ledger::Custody;
use crate::provider::Glebe;
use crate::report::{Located, already_exists, cannot_replace};
use crate::values::Reader;
use crate::vm::WORK_LIMIT;

block! {
    /// Time limits.
    pub struct Timeouts {
        /// For creating it. Defaults to 1 hour.
        optional create: String,
        /// For changing it. Defaults to 1 hour.
        optional update: String,
        /// For deleting it. Defaults to 1 hour.
        optional delete: String,
    }
}

/// Ends the reading of a configuration with its time limits. Returns whether all that was read is known.
pub(crate) fn finish_reading(mut reader: Reader, timeouts: &Attr<Timeouts>) -> Result<bool> {
    if let Some(limits) = timeouts.known() {
        reader.block = Some(Path::root("timeouts"));
        for (name, limit) in [("create", &limits.create), ("update", &limits.update), ("delete", &limits.delete)] {
            reader.duration(name, limit);
        }
    }
    Ok(reader.finish()?.is_empty())
}

pub(crate) fn working(cx: &Context<Glebe>, timeouts: &Attr<Timeouts>, limit: fn(&Timeouts) -> &Attr<String>) -> Run {
    let limit = timeouts.known().and_then(|limits| Reader::default().duration("", limit(limits)));
    Run::new(cx.stop().clone(), limit.unwrap_or(WORK_LIMIT))
}

pub(crate) fn text(attr: &Attr<String>) -> &str {
    attr.known().map_or("", String::as_str)
}

pub(crate) fn custody(id: &Attr<String>, delete_protected: Attr<bool>) -> Custody {
    Custody { id: text(id).into(), protected: delete_protected != Attr::Known(false), owned_disks: Vec::new() }
}

pub(crate) fn check_guard(custody: &Custody) -> Outcome<()> {
    if custody.protected { Err(Problem::delete_protected().into()) } else { Ok(()) }
}

/// An object that has the name of one that is to be made.
pub(crate) struct Namesake {
    pub id: String,
    pub import_id: String,
    pub kinship: Kinship,
}

/// Refuses a creation that would replace a protected object or repeat a stranger. Returns the ids of what it replaces.
pub(crate) fn check_namesakes(
    cx: &Context<Glebe>,
    config: &impl Located,
    argument: &str,
    replacing: Option<Custody>,
    namesakes: impl IntoIterator<Item = Namesake>,
) -> Result<Vec<String>> {
    replacing.iter().try_for_each(check_guard).map_err(config.failed_to("replace"))?;
    let mut replaced = Vec::from_iter(replacing.map(|old| old.id));
    for Namesake { id, import_id, kinship } in namesakes {
        // A tainted object is replaced without a note, and shows only as a namesake that is in the state.
        match (cx.provider().ledger.stored(&id), kinship) {
            _ if replaced.contains(&id) => {}
            (_, Kinship::Unrelated) | (None, Kinship::EarlierTry) => {}
            (Some(old), _) if old.protected => {
                return Err(cannot_replace(&format!("{} ({id})", config.title()), argument));
            }
            (Some(_), _) => replaced.push(id),
            (None, Kinship::Rival) => return Err(already_exists(&config.title(), &import_id, argument)),
        }
    }
    Ok(replaced)
}

/// Plans the arguments that cannot change after creation, and gathers the attempts to change one.
pub(crate) struct Fixed<'a> {
    cx: &'a Context<Glebe>,
    title: String,
    remedy: &'static str,
    faults: Diagnostics,
}

impl<'a> Fixed<'a> {
    pub fn new(cx: &'a Context<Glebe>, prior: &impl Located, remedy: &'static str) -> Self {
        Self { cx, title: prior.title(), remedy, faults: Diagnostics::default() }
    }

    /// An argument that is left out keeps its value. One that is not known yet is judged during the apply.
    pub fn plan<T: Clone + PartialEq>(&mut self, name: &str, planned: &mut Attr<T>, prior: &Attr<T>) {
        let (title, remedy) = (&self.title, self.remedy);
        if planned.is_null() {
            planned.clone_from(prior);
        } else if planned.is_unknown() {
            let summary = format!("The `{name}` of {title} is not known yet, and cannot change");
            let detail = format!("If it turns out to differ, the apply stops here. {remedy}");
            self.cx.warn(Diagnostic::warning(summary, detail).at(Path::root(name)));
        } else if planned != prior {
            let summary = format!("Cannot update {title}: `{name}` is fixed when it is made");
            self.faults.push(Diagnostic::error(summary, remedy).at(Path::root(name)));
        }
    }

    pub fn finish(self) -> Result<()> {
        if self.faults.has_errors() { Err(self.faults) } else { Ok(()) }
    }
}
