//! A VM's disks.
//!
//! Invariant: a disk that the spec neither declares nor removes gets no step.

use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Impact, Size};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Settings;
use crate::plan::{Bindings, Change, Draft, Proposal, check_size, unbound};
use crate::{
    Action, Argument, AttachedDisk, Attachment, Backup, Disk, DiskBus, DiskEdit, DiskFormat, DiskMark, DiskOptions,
    Needs, NewDisk, Problem, Reference, Rules, Vm,
};

/// How a disk is declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiskKey {
    /// It is on the VM under this alias already.
    Alias(String),
    /// The VM makes it under this alias, unless it has it.
    Create(String),
    /// It belongs to something else, and only its attachment is managed.
    Id(String),
}

impl DiskKey {
    /// The alias or the id.
    pub fn text(&self) -> &str {
        match self {
            Self::Alias(text) | Self::Create(text) | Self::Id(text) => text,
        }
    }

    /// The disks of `vm` that answer to this key. An alias may have several.
    pub fn find<'a>(&self, vm: &'a Vm) -> Vec<&'a AttachedDisk> {
        let answers = |attached: &&AttachedDisk| match self {
            Self::Alias(alias) | Self::Create(alias) => attached.disk.alias == *alias,
            Self::Id(id) => attached.disk.id == *id,
        };
        vm.disks.iter().filter(answers).collect()
    }
}

/// One managed disk.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiskSpec {
    /// Which disk.
    pub key: DiskKey,
    /// The id that a disk declared by alias must have.
    pub expected_id: Option<String>,
    /// The id of the disk that answered to this key last time, if the caller remembers.
    pub last_id: Option<String>,
    /// Its size, which can only grow.
    pub size: Option<Size>,
    /// Where it is stored.
    pub storage: Option<Reference>,
    /// Whether it tracks changed blocks.
    pub backup: Option<Backup>,
    /// How the guest sees it.
    pub bus: Option<DiskBus>,
    /// Whether the guest boots from it.
    pub bootable: Option<bool>,
    /// How the VM uses it.
    #[serde(default, skip_serializing_if = "DiskOptions::is_empty")]
    pub options: DiskOptions,
}

impl DiskSpec {
    pub(crate) fn settings(&mut self) -> Settings<'_> {
        let Self { key: _, expected_id: _, last_id: _, size, storage, backup, bus, bootable, options } = self;
        let mut settings: Settings = vec![
            (Argument::DiskSize, size),
            (Argument::DiskStorage, storage),
            (Argument::DiskBackup, backup),
            (Argument::DiskBus, bus),
            (Argument::DiskBootable, bootable),
        ];
        settings.extend(options.settings());
        settings
    }

    /// A disk that must be attached, with nothing else managed.
    pub fn new(key: DiskKey) -> Self {
        Self {
            key,
            expected_id: None,
            last_id: None,
            size: None,
            storage: None,
            backup: None,
            bus: None,
            bootable: None,
            options: DiskOptions::default(),
        }
    }
}

/// A disk that is no longer declared and leaves the VM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiskRemoval {
    /// Which disk.
    pub id: String,
    /// Whether its data is deleted too.
    pub delete: bool,
}

impl Draft<'_> {
    pub(crate) fn disks(&mut self) {
        let (vm, spec) = (self.vm, self.spec);
        // Removals come first, and gaining the boot flag last, because only one disk may have it.
        for removal in &spec.removed_disks {
            self.remove_disk(removal);
        }
        let mut declared: Vec<_> = spec.disks.iter().collect();
        declared.sort_by_key(|want| (want.bootable == Some(true), want.key.text()));
        let mut seen = Vec::new();
        for want in declared {
            let key = want.key.text();
            let mut found = want.key.find(vm);
            found.retain(|have| !self.is_removed(have));
            match (found.as_slice(), &want.key) {
                ([have], _) if seen.contains(&&have.disk.id) => {
                    let message = format!("disk `{}` is declared twice, by alias and by id", have.disk.alias);
                    self.refuse(Argument::Disk.of(key), message, "Keep one of the two blocks.");
                }
                ([have], _) => {
                    seen.push(&have.disk.id);
                    self.edit_disk(have, want);
                }
                ([], DiskKey::Alias(alias)) => {
                    let near = suggest(alias, vm.disks.iter().map(|have| have.disk.alias.as_str()));
                    let hint = format!("{near} To make a new disk, add `create = true` and a `size`.");
                    self.refuse(Argument::DiskAlias.of(key), format!("{} has no disk `{alias}`", self.holder()), hint);
                }
                ([], DiskKey::Create(_)) => self.create_disk(want),
                ([], DiskKey::Id(_)) => self.attach_disk(want),
                (several, _) => {
                    let ids = quoted_list(several.iter().map(|have| &have.disk.id));
                    let message = format!("{} has {} disks with the alias `{key}`", self.holder(), several.len());
                    self.refuse(Argument::DiskAlias.of(key), message, format!("Rename all but one of {ids}."));
                }
            }
        }
        self.check_one_boot_disk();
    }

    /// Where the disks come from, for messages. A VM without an id stands in for one that is yet to be made.
    fn holder(&self) -> String {
        match &self.vm.template {
            Some(template) if self.vm.id.is_empty() => format!("template `{}`", template.name),
            _ => "the VM".into(),
        }
    }

    fn is_removed(&self, have: &AttachedDisk) -> bool {
        self.spec.removed_disks.iter().any(|removal| removal.id == have.disk.id)
    }

    fn plugging_needs(&self, bus: Option<DiskBus>) -> Needs {
        if bus.is_some_and(|bus| self.rules.hot_buses.contains(&bus)) {
            self.rules.needs(Argument::Disk)
        } else {
            Needs::Stop
        }
    }

    fn remove_disk(&mut self, removal: &DiskRemoval) {
        let Some(have) = self.vm.disk(&removal.id) else { return };
        let Disk { id, alias, .. } = &have.disk;
        let needs = if have.plugged { self.plugging_needs(have.bus) } else { Needs::Nothing };
        let (action, impact, sentence) = if removal.delete {
            (Action::DeleteDisk(id.clone()), Impact::Destructive, format!("delete disk `{alias}` and its data"))
        } else {
            let impact = if have.plugged { Impact::Disruptive } else { Impact::Live };
            (Action::DetachDisk(id.clone()), impact, format!("detach disk `{alias}`, and keep it"))
        };
        if !removal.delete && have.disk.mark == Some(DiskMark::MadeFor(self.vm.id.clone())) {
            // Without its mark, a later block of the same alias cannot take the kept disk for a half-made one.
            let edit = DiskEdit::Describe(have.disk.description.clone(), None);
            self.proposals.push(Proposal { action: Action::EditDisk { id: id.clone(), edit }, changes: Vec::new() });
        }
        self.propose(action, Change::new(Argument::Disk.of(id), impact, sentence), needs);
    }

    fn edit_disk(&mut self, have: &AttachedDisk, want: &DiskSpec) {
        let key = want.key.text();
        let Disk { id, alias, .. } = &have.disk;
        if let Some(expected) = want.expected_id.as_ref().filter(|expected| *expected != id) {
            let message = format!("disk `{alias}` does not have the id `{expected}`");
            return self.refuse(Argument::Disk.of(key), message, "Give `alias` or `id`, or make them agree.");
        }
        for edit in edits(self.rules, &have.disk, want, self.bindings) {
            match edit {
                Ok((edit, change)) => {
                    let needs = self.rules.needs(change.subject.argument);
                    self.propose(Action::EditDisk { id: id.clone(), edit }, change, needs);
                }
                Err(problem) => self.problems.push(problem),
            }
        }

        let bus = want.bus.filter(|&bus| Some(bus) != have.bus && self.check_bus(key, bus));
        let bootable = want.bootable.filter(|&flag| flag != have.bootable);
        let old_bus = have.bus.map_or("another".into(), |bus| bus.to_string());
        let sentences = [
            bus.map(|bus| (Argument::DiskBus, format!("disk `{alias}`: interface from {old_bus} to {bus}"))),
            bootable.map(|flag| (Argument::DiskBootable, format!("disk `{alias}`: bootable from {} to {flag}", !flag))),
        ];
        let options =
            want.options.differences(have.options).map(|(it, words)| (it, format!("disk `{alias}`: {words}")));
        self.check_sharing(want, have.disk.format);
        let changes = sentences.into_iter().flatten().chain(options).map(|(argument, sentence)| {
            let (change, needs) = self.ruled(argument.of(key), sentence);
            (change, if have.plugged { needs } else { Needs::Nothing })
        });
        let changes: Vec<_> = changes.collect();
        if !changes.is_empty() {
            let action = Action::Reconnect { id: id.clone(), bus, bootable, options: want.options };
            self.proposals.push(Proposal { action, changes });
        }
        if !have.plugged {
            let change = Change::live(Argument::Disk.of(key), format!("plug disk `{alias}`"));
            self.propose(Action::PlugDisk(id.clone()), change, self.plugging_needs(bus.or(have.bus)));
        }
    }

    /// Two writers would each keep their own idea of a `cow` disk's tables.
    fn check_sharing(&mut self, want: &DiskSpec, format: Option<DiskFormat>) {
        if want.options.shareable == Some(true) && format == Some(DiskFormat::Cow) {
            let (key, hint) = (want.key.text(), "Make it as a `glebe_disk` with `format = \"raw\"`.");
            self.refuse(Argument::DiskShareable.of(key), format!("disk `{key}` is `cow`, and cannot be shared"), hint);
        }
    }

    fn check_bus(&mut self, key: &str, bus: DiskBus) -> bool {
        // Other firmware may come with another chipset, and then the platform has the last word.
        let same_chipset = self.spec.hardware.firmware.is_none_or(|want| Some(want) == self.vm.hardware.firmware);
        let missing = same_chipset && self.vm.missing_buses.contains(&bus);
        if missing {
            let message = format!("the chipset of {} has no `{bus}` interface", self.holder());
            self.refuse(Argument::DiskBus.of(key), message, "Use `virtio` or `virtio_scsi`.");
        }
        !missing
    }

    /// A new attachment follows the boot disk, whose driver the guest is known to have.
    fn attachment(&mut self, want: &DiskSpec) -> Option<Attachment> {
        let followed = self.leading_disk().and_then(|have| have.bus).filter(|bus| self.rules.hot_buses.contains(bus));
        let bus = want.bus.or(followed).or(self.rules.hot_buses.first().copied()).unwrap_or(DiskBus::Virtio);
        let attachment = Attachment { bus, bootable: want.bootable.unwrap_or(false), options: want.options };
        self.check_bus(want.key.text(), bus).then_some(attachment)
    }

    fn leading_disk(&self) -> Option<&AttachedDisk> {
        self.vm.disks.iter().find(|have| have.bootable)
    }

    fn attach_disk(&mut self, want: &DiskSpec) {
        let id = want.key.text();
        let Some(attachment) = self.attachment(want) else { return };
        let change = crate::plan::attaching_disk(id);
        self.propose(
            Action::AttachDisk { id: id.into(), attachment },
            change,
            self.plugging_needs(Some(attachment.bus)),
        );
    }

    fn create_disk(&mut self, want: &DiskSpec) {
        let alias = want.key.text();
        if let Some(renamed) =
            want.last_id.as_ref().and_then(|id| self.vm.disk(id)).filter(|have| !self.is_removed(have))
        {
            let message = format!("disk `{alias}` was renamed to `{}` outside Glebe", renamed.disk.alias);
            return self.refuse(Argument::DiskAlias.of(alias), message, "Use the new alias here, or rename it back.");
        }
        if let Some(id) = self.bindings.loose_disks.get(alias) {
            let Some(attachment) = self.attachment(want) else { return };
            let change =
                Change::live(Argument::Disk.of(alias), format!("attach disk `{alias}`, which this VM made earlier"));
            let needs = self.plugging_needs(Some(attachment.bus));
            return self.propose(Action::AttachDisk { id: id.clone(), attachment }, change, needs);
        }
        let Some(size) = want.size else {
            return self.refuse(Argument::Disk.of(alias), format!("new disk `{alias}` has no `size`"), "Give it one.");
        };
        self.problems.extend(check_size(self.rules, size, Argument::DiskSize.of(alias)));
        let storage = match &want.storage {
            Some(reference) => self.bindings.storage.get(reference),
            None => self
                .leading_disk()
                .and_then(|have| have.disk.storage.first())
                .or(self.bindings.default_storage.as_ref()),
        };
        let Some(storage) = storage.cloned() else {
            let message = format!("nothing tells where to store the new disk `{alias}`");
            return self.refuse(Argument::DiskStorage.of(alias), message, "Give it a `storage_domain`.");
        };
        let Some(attachment) = self.attachment(want) else { return };
        let disk = NewDisk {
            alias: alias.into(),
            description: String::new(),
            mark: DiskMark::MadeFor(self.vm.id.clone()),
            size,
            storage,
            format: (want.options.shareable == Some(true)).then_some(DiskFormat::Raw),
            sparse: None,
            backup: want.backup.unwrap_or(Backup::None),
        };
        let change = crate::plan::creating_disk(alias, size);
        self.propose(Action::CreateDisk(disk, attachment), change, self.plugging_needs(Some(attachment.bus)));
    }

    fn check_one_boot_disk(&mut self) {
        let (vm, spec) = (self.vm, self.spec);
        let Some(want) = spec.disks.iter().find(|want| want.bootable == Some(true)) else { return };
        let is_declared = |have: &AttachedDisk| {
            spec.disks.iter().any(|other| other.bootable.is_some() && other.key.find(vm).contains(&have))
        };
        let kept = vm.disks.iter().find(|have| have.bootable && !self.is_removed(have) && !is_declared(have));
        let twin = spec.disks.iter().find(|other| other.bootable == Some(true) && other.key != want.key);
        if let Some(other) = twin.map(|twin| twin.key.text()).or(kept.map(|have| have.disk.alias.as_str())) {
            let message = format!("only one disk can be bootable, and `{other}` is too");
            self.refuse(Argument::DiskBootable.of(want.key.text()), message, "Set `bootable` on one disk only.");
        }
    }
}

/// The changes to a disk itself, whether or not it is on a VM.
pub(crate) fn edits(
    rules: &Rules,
    have: &Disk,
    want: &DiskSpec,
    bindings: &Bindings,
) -> impl Iterator<Item = Result<(DiskEdit, Change), Problem>> + use<> {
    let (key, alias) = (want.key.text(), &have.alias);
    let moving = want.storage.as_ref().filter(|to| !have.storage.iter().any(|at| to.matches(at))).map(|reference| {
        let subject = Argument::DiskStorage.of(key);
        let to = bindings.storage.get(reference).ok_or_else(|| unbound(subject.clone(), reference))?;
        let from = have.storage.first().ok_or_else(|| directly_mapped(have, subject.clone()))?;
        let sentence = format!("move disk `{alias}` from `{}` to `{}`", from.name, to.name);
        Ok((DiskEdit::Move(to.id.clone()), Change::live(subject, sentence)))
    });
    let growing =
        want.size.filter(|&size| !rules.is_disk_size(have.size, size)).map(|size| grow(rules, have, size, key));
    let tracking = want.backup.filter(|&backup| backup != have.backup).map(|backup| {
        let subject = Argument::DiskBackup.of(key);
        if backup == Backup::Incremental && have.format != Some(DiskFormat::Cow) {
            let message = format!("incremental backup needs the `cow` format, which disk `{alias}` does not have");
            return Err(Problem::new(subject, message, "Convert the disk on the platform, or leave `backup` out."));
        }
        let sentence = format!("disk `{alias}`: backup from {} to {backup}", have.backup);
        Ok((DiskEdit::SetBackup(backup), Change::live(subject, sentence)))
    });
    // Moving comes before growing: there is less to copy, and the old place may be full.
    [moving, growing, tracking].into_iter().flatten()
}

fn grow(rules: &Rules, have: &Disk, size: Size, key: &str) -> Result<(DiskEdit, Change), Problem> {
    let (subject, alias) = (Argument::DiskSize.of(key), &have.alias);
    let old = have.size.ok_or_else(|| directly_mapped(have, subject.clone()))?;
    if size < old {
        let message = format!("disk `{alias}` cannot shrink from {old} to {size}");
        return Err(Problem::new(
            subject,
            message,
            format!("That would cut off data. Set `size` to \"{old}\" or more."),
        ));
    }
    match check_size(rules, size, subject.clone()) {
        Some(problem) => Err(problem),
        None => Ok((DiskEdit::Grow(size), Change::live(subject, format!("grow disk `{alias}` from {old} to {size}")))),
    }
}

fn directly_mapped(have: &Disk, subject: crate::Subject) -> Problem {
    let message =
        format!("disk `{}` is a directly mapped volume, which has no `{}`", have.alias, subject.argument.name());
    Problem::new(subject, message, "Remove the argument.")
}
