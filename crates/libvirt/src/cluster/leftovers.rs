//! Clears up after a move of a VM or a disk, however far it got.
//!
//! Invariant: a copy is in the domain's record before it is made, and the domain alone says which of the pair holds the
//! data: the copy if it uses that, and else the original. The other is deleted only while that one exists.

use glebe_core::{Error, Result, Run, retry};

use crate::Libvirt;
use crate::domain::Domain;
use crate::domain::disks::{data_disks, target};
use crate::domain::record::{Pair, Place};
use crate::host::Host;
use crate::rpc::{flag, if_found};
use crate::shared::Age;

impl Libvirt {
    pub(super) async fn clear_all_leftovers(&self, run: &Run) -> Result<()> {
        for (_, domains) in self.ask(run, |host| host.domains(run, Age::Fresh)).await?.given {
            for domain in domains.iter().filter(|domain| domain.record.migration.is_some()) {
                let (host, domain) = self.locate_existing(run, &domain.id(), flag::XML_SECURE).await?;
                if !host.is_migrating(run, &domain).await? {
                    host.clear_leftovers(run, domain).await?;
                }
            }
        }
        Ok(())
    }
}

impl<'a> Host<'a> {
    /// Whether the daemon is at work on a migration that Glebe has ordered, perhaps in a run that was killed.
    pub(crate) async fn is_migrating(self, run: &Run, domain: &Domain) -> Result<bool> {
        if domain.record.migration.is_none() || !domain.is_active() {
            return Ok(false);
        }
        match self.client.job(run, &domain.handle).await {
            Err(error) if error.kind().is_transport() => Err(error),
            // It refuses to tell of a job on a guest that is arriving, or has just left.
            answer => Ok(answer.ok().is_none_or(|job| job.kind != 0)),
        }
    }

    /// `domain` must have been read with its secrets. Returns it without a record of any move.
    pub(crate) async fn clear_leftovers(self, run: &Run, mut domain: Domain) -> Result<Domain> {
        if !domain.record.has_leftovers() {
            return Ok(domain);
        }
        if self.is_migrating(run, &domain).await? {
            return Err(Error::refused("it is migrating").with_hint("Run again when that has ended."));
        }
        if let Some(migration) = domain.record.migration.clone() {
            for other in self.site.each_host().filter(|it| *it != self && migration.involves(it.name())) {
                other.check_answers(run).await?;
                other.forget_definition(run, &domain).await?;
            }
            // It does not travel with the definition.
            self.client.set_autostart(run, &domain.handle, migration.autostarts).await?;
        }
        for pair in domain.record.copies.clone() {
            // A copy that the daemon is still making may be in use once it is whole, so each try decides anew.
            let settle = || async {
                let now = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
                Box::pin(self.settle_pair(run, now, &pair)).await
            };
            domain = retry::safe(run, settle).await?;
        }
        (domain.record.migration, domain.record.copies) = (None, Vec::new());
        let domain = self.store(run, domain).await;
        self.site.each_host().for_each(|host| host.readings.domains.outdate());
        domain
    }

    /// Removes what a migration has left here of a domain that is elsewhere.
    async fn forget_definition(self, run: &Run, real: &Domain) -> Result<()> {
        match self.domain(run, &real.id(), 0).await? {
            None => Ok(()),
            Some(twin) if twin.status.has_guest() || !real.is_active() => {
                Err(Error::refused(format!("host `{}` has it too", self.name())).with_hint("Run again in a moment."))
            }
            Some(twin) => self.undefine(run, &twin, true).await,
        }
    }

    async fn settle_pair(self, run: &Run, mut domain: Domain, Pair { original, copy }: &Pair) -> Result<Domain> {
        let is_mirrored = |disk: &&crate::xml::Element| {
            disk.find("mirror").and_then(|mirror| domain.source(mirror)).is_some_and(|path| path == copy.path)
        };
        let mirrored = data_disks(domain.current()).find(is_mirrored).map(|disk| target(disk).to_owned());
        if let Some(name) = mirrored {
            self.client.end_block_job(run, &domain.handle, &name, 0).await?;
            domain = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
        }
        let host_of =
            |place: &Place| if place.host.is_empty() { Some(self) } else { self.site.host_named(&place.host).ok() };
        // A disk that was fetched from another host is stored in the definition before it is plugged.
        let is_fetched = host_of(original) != Some(self) && domain.uses(&copy.path);
        let uses_copy = host_of(copy) == Some(self) && (is_fetched || domain.has_open(&copy.path));
        let (kept, spare) = if uses_copy { (copy, original) } else { (original, copy) };
        if uses_copy && original.path != copy.path {
            // Or the next boot would have the original.
            domain.follow_running_source(&copy.path);
            domain = self.store(run, domain).await?;
        }
        // A host that has left the profile keeps what it has.
        let (Some(keeper), Some(holder)) = (host_of(kept), host_of(spare)) else { return Ok(domain) };
        holder.check_answers(run).await?;
        let Some(volume) = holder.volume(run, &spare.path).await? else { return Ok(domain) };
        if keeper.volume(run, &kept.path).await?.is_none()
            || (keeper != holder && keeper.shares_with(run, holder, &spare.path).await?)
        {
            return Ok(domain);
        }
        let is_own = (keeper != holder).then_some(&domain);
        let users = holder.holders_here(run, &spare.path, is_own, Age::Fresh).await?;
        if !users.is_empty() {
            let (path, host, users) = (&spare.path, holder.name(), glebe_core::text::quoted_list(users));
            run.warn(&format!(
                "the stale copy {path} stays on host `{host}`, since {users} uses it; delete it by hand"
            ));
        } else {
            if_found(holder.client.delete_idle_volume(run, &volume.handle).await)?;
            holder.delete_disk(run, &spare.path).await?;
        }
        Ok(domain)
    }
}
