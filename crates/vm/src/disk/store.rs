//! Makes, changes and deletes standalone disks on a site.

use glebe_core::text::quoted_list;
use glebe_core::{Error, ErrorKind, Run};

use super::{Spec, check, plan};
use crate::local::{bind_storage, catalog_of, default_storage};
use crate::plan::{Bindings, Change, check_size, reject_any};
use crate::{
    Argument, Backup, Disk, DiskFormat, DiskMark, Disks, Failure, Named, NewDisk, Outcome, Problem, Reference, Site,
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

    /// The disk with this id. `None` means that it certainly does not exist.
    pub async fn get(&self, id: &str) -> Outcome<Option<Disk>> {
        self.disks.get(self.run, id).await.map_err(Failure::during("reading it"))
    }

    /// The one disk with this id or alias.
    pub async fn find(&self, id_or_alias: &str) -> Outcome<Disk> {
        if let Some(disk) = self.get(id_or_alias).await? {
            return Ok(disk);
        }
        let found = self.disks.find(self.run, id_or_alias).await.map_err(Failure::during("looking for it"))?;
        let (message, hint) = match found.as_slice() {
            [only] => return Ok(only.clone()),
            [] => ("no disk has that alias or id".into(), "Check it on the platform.".into()),
            several => (
                format!("{} disks have that alias", several.len()),
                format!("Choose one by its id: {}.", quoted_list(several.iter().map(|disk| &disk.id))),
            ),
        };
        Err(Problem::new(Argument::DiskAlias, message, hint).into())
    }

    /// Checks as much of a new disk's spec as is given, and returns the disks that have its alias.
    pub async fn preview_creation(&self, spec: &Spec) -> Outcome<Vec<(Disk, Kinship)>> {
        let rules = self.site.rules();
        let mut problems = check(rules, spec);
        problems.extend(spec.size.and_then(|size| check_size(rules, size, Argument::DiskSize.into())));
        if spec.format == Some(DiskFormat::Raw) && spec.backup == Some(Backup::Incremental) {
            problems.push(Problem::new(
                Argument::DiskBackup,
                "incremental backup needs the `cow` format",
                "Leave `format` out.",
            ));
        }
        reject_any(problems)?;
        self.bind(spec, None).await?;
        let Some(alias) = &spec.alias else { return Ok(Vec::new()) };
        let checking = || Failure::during("checking its alias");
        let all = self.disks.find(self.run, alias).await.map_err(checking())?;
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let free = self.disks.find_unattached(self.run, alias).await.map_err(checking())?;
        let classify = |disk: Disk| {
            let is_free = free.iter().any(|other| other.id == disk.id);
            let kinship = match disk.mark {
                Some(DiskMark::Unfinished) if is_free => Kinship::EarlierTry,
                _ if is_free || disk.standalone => Kinship::Rival,
                _ => Kinship::Unrelated,
            };
            (disk, kinship)
        };
        Ok(all.into_iter().map(classify).collect())
    }

    /// The changes that bring `disk`, as observed earlier, to `spec`.
    pub async fn preview(&self, disk: &Disk, spec: &Spec) -> Outcome<Vec<Change>> {
        let edits = plan(self.site.rules(), disk, spec, &self.bind(spec, Some(disk)).await?)?;
        for (edit, change) in &edits {
            if let Some(reason) =
                self.disks.objection(self.run, &disk.id, edit).await.map_err(Failure::during("checking it"))?
            {
                return Err(change.refused(reason).into());
            }
        }
        Ok(edits.into_iter().map(|(_, change)| change).collect())
    }

    /// Makes a disk, or finishes the one that an earlier try left. `created` is told its id as early as possible.
    pub async fn create(&self, spec: &Spec, created: &(dyn for<'id> Fn(&'id str) + Sync)) -> Outcome<Disk> {
        let namesakes = self.preview_creation(spec).await?;
        refuse_rivals(&namesakes)?;
        if let Some((earlier_try, _)) = namesakes.iter().find(|(_, kinship)| *kinship == Kinship::EarlierTry) {
            created(&earlier_try.id);
            return self.converge(&earlier_try.id, spec).await;
        }
        let storage = self.storage_for(spec).await?;
        let (Some(alias), Some(size)) = (spec.alias.clone(), spec.size) else {
            return Err(Problem::new(Argument::DiskSize, "a new disk needs an alias and a size", "").into());
        };
        let (format, sparse, backup) = (spec.format, spec.sparse, spec.backup.unwrap_or(Backup::None));
        let disk = NewDisk {
            alias,
            description: String::new(),
            mark: DiskMark::Unfinished,
            size,
            storage,
            format,
            sparse,
            backup,
        };
        let id = self.disks.create(self.run, &disk, created).await.map_err(Failure::during("allocating it"))?;
        self.converge(&id, spec).await
    }

    /// Where a new disk goes.
    pub(crate) async fn storage_for(&self, spec: &Spec) -> Outcome<Named> {
        let storage = match self.bind(spec, None).await?.storage.into_values().next() {
            Some(storage) => Some(storage),
            None => default_storage(catalog_of(self.site)?, self.run, None).await?,
        };
        let message = "on a site with several data centers, a new disk needs a storage domain";
        storage.ok_or_else(|| Problem::new(Argument::DiskStorage, message, "Set `storage_domain`.").into())
    }

    /// Brings a disk to `spec`, reading it back after every edit.
    pub async fn converge(&self, id: &str, spec: &Spec) -> Outcome<Disk> {
        let mut done = Vec::new();
        loop {
            let gone = || Failure::during("reading it")(Error::new(ErrorKind::NotFound, "it no longer exists"));
            let disk = self.get(id).await?.ok_or_else(gone)?;
            let edits = plan(self.site.rules(), &disk, spec, &self.bind(spec, Some(&disk)).await?)?;
            let Some((edit, change)) = edits.into_iter().next() else { return Ok(disk) };
            let failure = |error| Failure::during(edit.activity())(error).about(Some(change.subject.argument.into()));
            if done.contains(&edit) {
                let message =
                    format!("the platform reported success, but the change is not there: {}", change.sentence);
                return Err(failure(Error::failed(message)));
            }
            self.run.check_cancelled().map_err(failure)?;
            self.disks.edit(self.run, id, &edit).await.map_err(failure)?;
            done.push(edit);
        }
    }

    /// The names of whatever holds the disk.
    pub async fn holders(&self, id: &str) -> Outcome<Vec<String>> {
        self.disks.holders(self.run, id).await.map_err(Failure::during("checking what holds it"))
    }

    /// Deletes a disk. One that is gone already is no error.
    pub async fn delete(&self, id: &str) -> Outcome<()> {
        if self.get(id).await?.is_none() {
            return Ok(());
        }
        let holders = self.holders(id).await?;
        if let Some(holder) = holders.first() {
            let hint = if self.site.find(self.run, holder).await.is_ok_and(|vm| vm.is_unfinished()) {
                "That VM's creation was interrupted, so the state may not have it: apply first, then destroy."
            } else {
                "Remove its `disk_attachment` block and apply that first, or detach it on the platform. If the state \
                 has lost that VM, import it."
            };
            return Err(Problem::new(
                Argument::DiskAlias,
                format!("it is still attached to {}", quoted_list(holders)),
                hint,
            )
            .into());
        }
        self.disks.delete(self.run, id).await.map_err(Failure::during("deleting it"))
    }

    async fn bind(&self, spec: &Spec, have: Option<&Disk>) -> Outcome<Bindings> {
        let mut bindings = Bindings::default();
        let is_there =
            |reference: &Reference| have.is_some_and(|disk| disk.storage.iter().any(|at| reference.matches(at)));
        if let Some(reference) = spec.storage.as_ref().filter(|reference| !is_there(reference)) {
            let storage =
                bind_storage(catalog_of(self.site)?, self.run, reference, None, Argument::DiskStorage.into()).await?;
            bindings.storage.insert(reference.clone(), storage);
        }
        Ok(bindings)
    }
}

/// A plan refuses rivals, so one that is there at the apply came since.
pub(crate) fn refuse_rivals(namesakes: &[(Disk, Kinship)]) -> Outcome<()> {
    let Some((rival, _)) = namesakes.iter().find(|(_, kinship)| *kinship == Kinship::Rival) else { return Ok(()) };
    let message = format!("a disk of that alias has appeared, with id {}", rival.id);
    Err(Problem::new(Argument::DiskAlias, message, "Plan again.").into())
}

/// What a disk or a template is to a new one of its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kinship {
    /// An interrupted run began it, and creation will finish it.
    EarlierTry,
    /// It may be the very disk that is wanted, made by a run that was killed before it could store the id. The
    /// platform would allow a second, but nothing may be made twice.
    Rival,
    /// It belongs to a VM or a template.
    Unrelated,
}
