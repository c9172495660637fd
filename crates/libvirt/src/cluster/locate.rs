//! Finds the host of a VM, and lists the VMs of all hosts. A VM is its UUID, wherever it runs.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use glebe_core::text::quoted_list;
use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::{Filter, OutOfReach, Status, Summary};

use crate::Libvirt;
use crate::domain::Domain;
use crate::host::Host;

pub(crate) type Located<'a> = (Host<'a>, Domain);

/// Whether no other host can have a better claim to it.
fn is_beyond_doubt(domain: &Domain) -> bool {
    (domain.status == Status::Running && domain.record.migration.is_none()) || domain.is_latched()
}

/// The one that counts among the domains of one UUID. A migration has two for a while, and may leave a definition behind.
fn choose(mut found: Vec<Located<'_>>) -> Result<Option<Located<'_>>> {
    if found.iter().any(|(_, domain)| domain.status.has_guest()) {
        found.retain(|(_, domain)| domain.status.has_guest());
    }
    if found.len() > 1 && found.iter().any(|(_, domain)| domain.status.is_passing()) {
        found.sort_by_key(|(_, domain)| domain.status.is_passing());
        found.truncate(1);
        found.iter_mut().for_each(|(_, domain)| domain.status = Status::Migrating);
    }
    let [(_, domain), _, ..] = found.as_slice() else { return Ok(found.pop()) };
    let (name, hosts) = (domain.name(), quoted_list(found.iter().map(|(host, _)| host.name())));
    let how = if domain.status.has_guest() { "runs" } else { "is defined" };
    Err(Error::failed(format!("VM `{name}` {how} on each of the hosts {hosts}")).with_hint(format!(
        "Glebe cannot tell which has its data. On the other, stop it and run `virsh undefine --keep-nvram {name}`."
    )))
}

impl Libvirt {
    /// The domain with this id, and its host. `None` means that it certainly does not exist.
    pub(crate) async fn locate(&self, run: &Run, id: &str, flags: u32) -> Result<Option<Located<'_>>> {
        let Ok(uuid) = id.parse() else { return Ok(None) };
        if let [daemon] = self.daemons.as_slice() {
            let host = Host { site: self, daemon };
            return Ok(host.domain(run, id, flags).await?.map(|domain| (host, domain)));
        }
        let last = self.notes.lock().whereabouts.get(&uuid).and_then(|name| self.host_named(name).ok());
        if let Some(host) = last
            && let Ok(Some(domain)) = host.ask(run, host.domain(run, id, flags)).await
            && is_beyond_doubt(&domain)
        {
            return Ok(Some((host, domain)));
        }
        // The hosts do not answer at one instant, so a VM that migrates may show on both or on neither.
        let found = match Box::pin(self.search(run, id, flags)).await {
            Ok(Some(found)) => Some(found),
            _ => Box::pin(self.search(run, id, flags)).await?,
        };
        self.notes.lock().whereabouts.extend(found.iter().map(|(host, _)| (uuid, host.name().to_owned())));
        Ok(found)
    }

    pub(crate) async fn locate_existing(&self, run: &Run, id: &str, flags: u32) -> Result<Located<'_>> {
        self.locate(run, id, flags).await?.ok_or_else(|| Error::new(ErrorKind::NotFound, "the VM no longer exists"))
    }

    async fn search(&self, run: &Run, id: &str, flags: u32) -> Result<Option<Located<'_>>> {
        let (mut asked, mut found, mut silence) = (FuturesUnordered::new(), Vec::new(), None);
        for host in self.each_host() {
            asked.push(async move { (host, host.ask(run, host.domain(run, id, flags)).await) });
        }
        while let Some((host, answer)) = asked.next().await {
            match answer {
                Ok(Some(domain)) if is_beyond_doubt(&domain) => return Ok(Some((host, domain))),
                Ok(domain) => found.extend(domain.map(|domain| (host, domain))),
                Err(error) if error.kind().is_transport() => silence = Some(error),
                Err(error) => return Err(error),
            }
        }
        let may_be_elsewhere = |(_, domain): &Located| {
            !domain.status.has_guest() && (domain.has_left || domain.record.migration.is_some())
        };
        match silence {
            Some(error) if found.iter().all(may_be_elsewhere) => Err(error),
            _ => choose(found),
        }
    }

    /// A name is on one host only, so one that is found leaves no doubt about the silent ones.
    pub(crate) async fn list_vms(
        &self,
        run: &Run,
        filter: &Filter,
    ) -> Result<(Vec<Summary>, Vec<(OutOfReach, Error)>)> {
        let answers = self.ask(run, |host| host.domains_with_status(run, filter.name.as_deref())).await?;
        let mut all: Vec<Located> = Vec::new();
        for (host, domains) in answers.given {
            all.extend(domains.into_iter().map(|domain| (host, domain)));
        }
        all.retain(|(_, domain)| filter.tag.as_ref().is_none_or(|tag| domain.record.tags.contains(tag)));
        // Of two with one UUID, the one that runs counts.
        all.sort_by_cached_key(|(_, it)| (it.name().to_owned(), it.handle.uuid, it.status != Status::Running));
        all.dedup_by_key(|(_, domain)| domain.handle.uuid);
        let doubts =
            answers.silent.into_iter().filter(|_| filter.name.is_none() || all.is_empty()).map(|(host, error)| {
                let reason = error.chain();
                (OutOfReach { id: String::new(), name: String::new(), zone: host.name().into(), reason }, error)
            });
        Ok((all.iter().map(|(host, domain)| host.summary(domain)).collect::<Result<_>>()?, doubts.collect()))
    }
}
