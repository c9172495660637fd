//! Work on a zone's own sites that is about no VM of its index: drains, disks and images. A parent only passes it along the caller's way.

use std::sync::Arc;

use glebe_core::text::quoted_list;
use glebe_core::{Error, Run};
use glebe_reconcile::Stage;
use glebe_vm::{Departure, HostSummary, LocalSite, Outcome, Site};

use super::disk_work::DiskWorker;
use super::jobs::task;
use super::work::not_repeated;
use super::{Caller, Zone, reading};
use crate::api::{Code, DrainCheck, Fault, Job, JobOutcome, JobQuery, Operation, OperationRequest, Reply};
use crate::store::{Task, Work};

/// Stands where a job has its VM. No VM's id begins with a dot.
fn subject(caller: &Caller, job: &str) -> String {
    // Work on hosts names other projects' VMs, so a limited token must not find it.
    format!(".{}/{}/{job}", caller.home(), caller.is_limited)
}

impl Zone {
    /// The site that has `host`, and its name there.
    async fn site_with<'a>(&self, host: &'a str) -> Outcome<(&LocalSite, &'a str)> {
        let (own, name) = match (host.rsplit_once('/'), self.sites.as_slice()) {
            (Some((site, name)), _) => (self.own_site(site)?, name),
            (None, [only]) => (only, host),
            (None, _) => return Err(Error::invalid(format!("write the host as SITE/{host}")).into()),
        };
        Ok((own.connected().await?, name))
    }

    pub async fn site_hosts(&self, caller: &Caller) -> Reply<Vec<HostSummary>> {
        caller.check_is_unlimited("list the sites' hosts")?;
        if let Some(peer) = self.toward(caller).await? {
            return peer.client.site_hosts().await.map_err(|fault| peer.relay(fault));
        }
        let mut all = Vec::new();
        for own in &self.sites {
            let site = own.connected().await?;
            site.catalog()?.refresh();
            let prefix = if self.sites.len() > 1 { format!("{}/", own.name()) } else { String::new() };
            all.extend(
                site.hosts(&reading())
                    .await?
                    .into_iter()
                    .map(|it| HostSummary { name: format!("{prefix}{}", it.name), ..it }),
            );
        }
        Ok(all)
    }

    pub async fn plan_drain(&self, caller: &Caller, check: &DrainCheck) -> Reply<Vec<Departure>> {
        caller.check_is_unlimited("drain hosts")?;
        if let Some(peer) = self.toward(caller).await? {
            return peer.client.plan_drain(check).await.map_err(|fault| peer.relay(fault));
        }
        let (site, host) = self.site_with(&check.host).await?;
        let (mut departures, roster) = (site.preview_drain(&reading(), host).await?, self.roster().await?);
        for departure in &mut departures {
            let Some(needs) = roster.host_needs_of(&departure.vm.id) else { continue };
            if departure.target.as_ref().is_some_and(|target| !needs.hosts.contains(&target.name)) {
                let hosts = site.catalog()?.hosts(&reading()).await?;
                let suited = hosts
                    .into_iter()
                    .find(|it| it.is_up() && it.named.name != host && needs.hosts.contains(&it.named.name));
                departure.target = suited.map(|it| it.named);
                departure.obstacle = if departure.target.is_some() {
                    String::new()
                } else {
                    format!("No other host meets {}.", quoted_list(&needs.requires))
                };
            }
        }
        Ok(departures)
    }

    pub async fn put_operation(self: &Arc<Self>, caller: &Caller, id: &str, request: OperationRequest) -> Reply<Job> {
        if !matches!(request.operation, Operation::PutDisk(_) | Operation::DeleteDisk(_)) {
            caller.check_is_unlimited("drain hosts, upload images or adopt disks")?;
        }
        if let Some(peer) = self.toward(caller).await? {
            return peer.relayed(peer.client.put_operation(id, &request).await);
        }
        let task = task(
            caller,
            &subject(caller, id),
            id,
            request.timeout,
            Work::Operate { project: caller.home().into(), operation: request.operation },
        )?;
        Ok(Job { vm: String::new(), ..self.submit(task).await? })
    }

    pub async fn operation(&self, caller: &Caller, id: &str, query: &JobQuery, cancel: bool) -> Reply<Job> {
        if let Some(peer) = self.toward(caller).await? {
            return match if cancel { peer.client.cancel("", id).await } else { peer.client.job("", id, query).await } {
                Err(fault) if fault.code == Code::Unknown => Err(fault),
                reply => peer.relayed(reply),
            };
        }
        let job = self.own_job(&subject(caller, id), id, query, cancel).await?;
        Ok(Job {
            vm: String::new(),
            ..job.ok_or_else(|| Fault::new(Code::Unknown, format!("there is no operation {id}")))?
        })
    }

    pub(super) async fn operate(
        &self,
        run: &Run,
        task: &Task,
        (project, operation): (&str, &Operation),
        is_resumed: bool,
    ) -> JobOutcome {
        let disks = DiskWorker { zone: self, run, project, is_limited: task.is_discreet };
        let work = async {
            match operation {
                _ if is_resumed => Err(not_repeated()),
                Operation::Drain { host, drain } => {
                    let (site, name) = self.site_with(host).await?;
                    site.set_drain(run, name, *drain).await.map(|()| None)
                }
                Operation::Evacuate { host, departure } => {
                    let (site, name) = self.site_with(host).await?;
                    site.evacuate(run, name, departure).await.map(Some)
                }
                Operation::PutDisk(request) => match &request.id {
                    Some(id) => disks.change(id, request, Stage::Apply).await.map(|()| None),
                    None => disks.create(request, None).await.map(Some),
                },
                Operation::PutImage { disk, file } => disks.create(disk, Some(file)).await.map(Some),
                Operation::AdoptDisk(id) => disks.adopt(id).await.map(|is_here| is_here.then(|| id.clone())),
                Operation::DeleteDisk(id) => disks.delete(id).await.map(|()| None),
            }
        };
        let mut outcome = JobOutcome::default();
        match work.await {
            Ok(result) => outcome.result = result,
            Err(failure) => outcome.record(self.conceal(failure, project, task.is_discreet, operation).await),
        }
        outcome
    }
}
