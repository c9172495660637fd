//! Standalone disks on a site, as a kind of object.

use async_trait::async_trait;
use glebe_core::Run;
use glebe_core::text::quoted_list;
use glebe_reconcile::{Created, Kind, Namesake, Reconcile, Relation, Stage, only_match};

use super::{Plan, Spec, check, plan};
use crate::catalog::{StorageDomain, pick};
use crate::plan::{Change, check_size, reject_any};
use crate::{
    Argument, Backup, Disk, DiskEdit, DiskFormat, DiskMark, Disks, Failure, Named, NewDisk, Outcome, Problem,
    Reference, Site,
};

/// The work on a site's disks.
pub struct Store<'a> {
    site: &'a dyn Site,
    disks: &'a dyn Disks,
    run: &'a Run,
}

impl<'a> Store<'a> {
    /// The disks of `site`, if it has any apart from its VMs.
    pub fn open(site: &'a dyn Site, run: &'a Run) -> Outcome<Self> {
        let lacking = || format!("the platform `{}` has no disks apart from its VMs", site.rules().platform);
        let disks =
            site.disks().ok_or_else(|| Problem::new(Argument::DiskAlias, lacking(), "Let the VM create it."))?;
        Ok(Self { site, disks, run })
    }

    async fn places(&self, afresh: bool) -> Outcome<Vec<StorageDomain>> {
        self.site.storage_domains(self.run, afresh).await.map_err(Failure::during("looking up its storage"))
    }

    /// A miss is confirmed against a fresh listing.
    async fn storage_called(&self, wanted: &Reference) -> Outcome<Named> {
        let subject = &Argument::DiskStorage.into();
        match pick(&self.places(false).await?, wanted, "", subject) {
            Ok(found) => Ok(found.named),
            Err(_) => Ok(pick(&self.places(true).await?, wanted, "", subject)?.named),
        }
    }

    /// Where a new disk of this resolved spec goes.
    pub(crate) async fn storage_for(&self, spec: &Spec) -> Outcome<Named> {
        if let Some(found) = &spec.found_storage {
            return Ok(found.clone());
        }
        let defaults: Vec<_> = self.places(false).await?.into_iter().filter(|domain| domain.is_default).collect();
        let message = "with several data centers or sites, a new disk needs a storage domain";
        let ambiguous = |_| Failure::at(Argument::DiskStorage, message, "Set `storage_domain`.");
        <[StorageDomain; 1]>::try_from(defaults).map(|[only]| only.named).map_err(ambiguous)
    }

    fn check_new(&self, spec: &Spec) -> Outcome<()> {
        let rules = self.site.rules_of_storage(spec.found_storage.as_ref());
        let mut problems = check(rules, spec);
        problems.extend(spec.size.and_then(|size| check_size(rules, size, Argument::DiskSize.into())));
        if spec.format == Some(DiskFormat::Raw) && spec.backup == Some(Backup::Incremental) {
            let message = "incremental backup needs the `cow` format";
            problems.push(Problem::new(Argument::DiskBackup, message, "Leave `format` out."));
        }
        reject_any(problems)
    }
}

#[async_trait]
impl Reconcile for Store<'_> {
    type Argument = Argument;
    type Spec = Spec;
    type Observed = Disk;
    type Action = DiskEdit;

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, _: Option<&Disk>) -> Outcome<Option<Disk>> {
        Ok(self.disks.get(self.run, id).await?)
    }

    fn plan(&self, have: &Disk, spec: &Spec) -> Outcome<Plan> {
        plan(self.site.rules_of_storage(have.storage.first()), have, spec)
    }

    async fn vet(&self, have: &Disk, _: &Spec, plan: &Plan, stage: Stage) -> Outcome<()> {
        // At apply the write itself tells.
        for step in plan.steps.iter().filter(|_| stage != Stage::Apply) {
            let objection = self.disks.objection(self.run, &have.id, &step.action).await?;
            if let Some((change, reason)) = step.changes.first().zip(objection) {
                return Err(Problem::refusing(change, reason).into());
            }
        }
        Ok(())
    }

    fn activity(&self, edit: &DiskEdit) -> Option<&'static str> {
        Some(edit.activity())
    }

    async fn perform(&self, have: &Disk, _: &Spec, edit: &DiskEdit) -> Outcome<()> {
        Ok(self.disks.edit(self.run, &have.id, edit).await?)
    }
}

#[async_trait]
impl Kind for Store<'_> {
    fn key(&self) -> Argument {
        Argument::DiskAlias
    }

    fn id<'a>(&self, have: &'a Disk) -> &'a str {
        &have.id
    }

    async fn find(&self, id_or_alias: &str) -> Outcome<Disk> {
        match self.observe(id_or_alias, None).await? {
            Some(disk) => Ok(disk),
            None => only_match(
                ("disk", self.key()),
                id_or_alias,
                self.disks.find(self.run, id_or_alias).await?,
                |it| &it.id,
                [],
            ),
        }
    }

    async fn resolve(&self, spec: &mut Spec, have: Option<&Disk>, _: Stage) -> Outcome<()> {
        let places = have.map_or(&[][..], |disk| &disk.storage);
        if let Some(wanted) = spec.storage.as_ref().filter(|wanted| !places.iter().any(|at| wanted.matches(at))) {
            spec.found_storage = Some(self.storage_called(wanted).await?);
        }
        if have.is_none() { self.check_new(spec) } else { Ok(()) }
    }

    fn narrow(&self, spec: &mut Spec, announced: &[Change]) {
        spec.narrow(announced);
    }

    async fn namesakes(&self, spec: &Spec) -> Outcome<Vec<Namesake>> {
        let Some(alias) = &spec.alias else { return Ok(Vec::new()) };
        let all = self.disks.find(self.run, alias).await?;
        let free = if all.is_empty() { Vec::new() } else { self.disks.find_unattached(self.run, alias).await? };
        let classify = |disk: Disk| {
            let is_free = free.iter().any(|other| other.id == disk.id);
            let relation = match disk.mark {
                Some(DiskMark::Unfinished) if is_free => Relation::Resumable(disk.owner),
                _ if is_free || disk.standalone => Relation::Conflicting,
                _ => Relation::Unrelated,
            };
            Namesake { id: disk.id, relation }
        };
        Ok(all.into_iter().map(classify).collect())
    }

    async fn add(&self, spec: &Spec, created: Created<'_>) -> Outcome<String> {
        let (Some(alias), Some(size)) = (spec.alias.clone(), spec.size) else {
            return Err(Failure::at(Argument::DiskSize, "a new disk needs an alias and a size", ""));
        };
        let disk = NewDisk {
            alias,
            description: String::new(),
            mark: DiskMark::Unfinished,
            size,
            storage: self.storage_for(spec).await?,
            format: spec.format,
            sparse: spec.sparse,
            backup: spec.backup.unwrap_or(Backup::None),
        };
        self.disks.create(self.run, &disk, created).await.map_err(Failure::during("allocating it"))
    }

    async fn remove(&self, have: &Disk) -> Outcome<()> {
        let holders =
            self.disks.holders(self.run, &have.id).await.map_err(Failure::during("checking what holds it"))?;
        let Some(holder) = holders.first() else { return Ok(self.disks.delete(self.run, &have.id).await?) };
        let hint = if self.site.find(self.run, holder).await.is_ok_and(|vm| vm.is_unfinished()) {
            "That VM's creation was interrupted, so the state may not have it: apply first, then destroy."
        } else {
            "Remove its `disk_attachment` block and apply that first, or detach it on the platform. If the state has \
             lost that VM, import it."
        };
        Err(Failure::at(Argument::DiskAlias, format!("it is still attached to {}", quoted_list(holders)), hint))
    }
}
