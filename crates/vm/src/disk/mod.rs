//! A disk that is a resource of its own: its spec and its plan.
//!
//! Invariant: such a disk never shrinks, is never replaced, and is not deleted while anything holds it.

mod store;

use glebe_core::Size;

pub use self::store::Store;
use crate::plan::{Bindings, Change, check_description, disk_edits, reject_any, same_text};
use crate::{
    Argument, Backup, Disk, DiskEdit, DiskFormat, DiskKey, DiskMark, DiskSpec, Named, Outcome, Problem, Reference,
    Rules,
};

/// The edits that bring a disk to its spec.
pub(crate) type Plan = glebe_reconcile::Plan<DiskEdit, Argument>;

/// What a user asks of a disk. Whatever is `None` is not managed.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Disk`")]
pub struct Spec {
    pub alias: Option<String>,
    pub description: Option<String>,
    pub size: Option<Size>,
    pub storage: Option<Reference>,
    pub backup: Option<Backup>,
    pub format: Option<DiskFormat>,
    pub sparse: Option<bool>,
    /// What `storage` stands for, once that is looked up.
    pub found_storage: Option<Named>,
}

impl Spec {
    /// A snapshot lays a sparse `cow` layer over any disk. This is the disk with the form that it was made in.
    pub fn beneath_snapshots(&self, disk: Disk) -> Disk {
        if (disk.format, disk.sparse) != (Some(DiskFormat::Cow), Some(true)) {
            return disk;
        }
        Disk { format: self.format.or(disk.format), sparse: self.sparse.or(disk.sparse), ..disk }
    }

    /// Keeps the part that the `announced` changes serve. What matched when they were planned is left alone.
    pub(crate) fn narrow(&mut self, announced: &[Change]) {
        let lacks = |argument| announced.iter().all(|change| change.subject.argument != argument);
        self.alias.take_if(|_| lacks(Argument::DiskAlias));
        self.description.take_if(|_| lacks(Argument::DiskDescription));
        self.size.take_if(|_| lacks(Argument::DiskSize));
        self.storage.take_if(|_| lacks(Argument::DiskStorage));
        self.backup.take_if(|_| lacks(Argument::DiskBackup));
        (self.format, self.sparse) = (None, None);
    }
}

/// The edits that bring a disk to its spec. All of them are live.
fn plan(rules: &Rules, have: &Disk, spec: &Spec) -> Outcome<Plan> {
    let storage = spec.storage.clone().zip(spec.found_storage.clone()).into_iter().collect();
    let bindings = &Bindings { storage, ..Bindings::default() };
    let mut problems = check(rules, spec);
    let fixed = [
        (Argument::DiskFormat, spec.format.is_some_and(|format| Some(format) != have.format)),
        (Argument::DiskSparse, spec.sparse.is_some_and(|sparse| Some(sparse) != have.sparse)),
    ];
    for (argument, _) in fixed.into_iter().filter(|&(_, differs)| differs) {
        let message = format!("`{}` is fixed when a disk is made", argument.name());
        problems.push(Problem::new(argument, message, "Remove the argument, or make another disk and copy the data."));
    }
    let as_on_a_vm = DiskSpec {
        size: spec.size,
        storage: spec.storage.clone(),
        backup: spec.backup,
        ..DiskSpec::new(DiskKey::Alias(have.alias.clone()))
    };
    let mut edits = Vec::new();
    for edit in disk_edits(rules, have, &as_on_a_vm, bindings) {
        edit.map_or_else(|problem| problems.push(problem), |edit| edits.push(edit));
    }
    if let Some(alias) = spec.alias.as_ref().filter(|alias| !same_text(alias, &have.alias)) {
        let sentence = format!("alias from `{}` to `{alias}`", have.alias);
        edits.push((DiskEdit::Rename(alias.clone()), Change::live(Argument::DiskAlias, sentence)));
    }
    problems.extend(edits.iter().filter_map(|(_, change)| rules.fixity_of(&change.subject, &change.sentence)));
    let description = spec.description.as_ref().unwrap_or(&have.description);
    let sentence = if have.mark == Some(DiskMark::Unfinished) {
        Some("finish creating the disk")
    } else {
        (!same_text(description, &have.description)).then_some("change the description")
    };
    let describe =
        |sentence| (DiskEdit::Describe(description.clone(), None), Change::live(Argument::DiskDescription, sentence));
    edits.extend(sentence.map(describe));
    let step = |(action, change)| glebe_reconcile::Step { action, changes: vec![change] };
    reject_any(problems).map(|()| edits.into_iter().map(step).collect())
}

fn check(rules: &Rules, spec: &Spec) -> Vec<Problem> {
    let objection = spec.alias.as_ref().and_then(|alias| rules.disk_alias.objection(alias));
    let alias = objection.map(|message| Problem::new(Argument::DiskAlias, message, "Choose another alias."));
    let description =
        spec.description.as_ref().and_then(|text| check_description(rules, text, Argument::DiskDescription));
    let used = [
        (Argument::DiskDescription, spec.description.is_some()),
        (Argument::DiskBackup, spec.backup.is_some()),
        (Argument::DiskFormat, spec.format.is_some()),
        (Argument::DiskSparse, spec.sparse.is_some()),
    ];
    let lacking = used.into_iter().filter(|&(_, used)| used).filter_map(|(argument, _)| rules.lack_of(argument.into()));
    alias.into_iter().chain(description).chain(lacking).collect()
}
