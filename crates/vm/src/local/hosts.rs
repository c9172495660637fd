//! Lists hosts, and finds where the VMs of one would go.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use glebe_core::{Error, Result, Run};

use super::LocalSite;
use super::resolve::{LOOKING_UP, look_up};
use crate::catalog::Host;
use crate::hosts::plan_drain;
use crate::{
    Action, Argument, Departure, Failure, Filter, HostSummary, Outcome, PowerRequest, Reference, Status, Summary,
};

impl LocalSite {
    pub(super) async fn host_summaries(&self, run: &Run) -> Result<Vec<HostSummary>> {
        let (hosts, clusters) = (self.platform.hosts(run).await?, self.platform.clusters(run).await?);
        let (vms, silent) = self.platform.list_partly(run, &Filter::default()).await?;
        let summary = |host: Host| HostSummary {
            cluster: clusters.iter().find(|it| it.named.id == host.cluster_id).map_or("", |it| &it.named.name).into(),
            drained: host.is_drained(),
            vms: silent
                .iter()
                .all(|it| it.zone != host.named.name)
                .then(|| vms.iter().filter(|vm| is_on(vm, &host)).count()),
            id: host.named.id,
            name: host.named.name,
            status: host.status.unwrap_or("unknown".into()),
            cpus: host.cpus,
            memory: host.memory,
            free_memory: host.free_memory,
        };
        let mut all: Vec<_> = hosts.into_iter().map(summary).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    pub(super) async fn host_named(&self, run: &Run, name: &str) -> Outcome<Host> {
        let catalog = self.platform.as_ref();
        look_up(catalog, || catalog.hosts(run), &Reference::by_name(name), "", Argument::Cluster.into()).await
    }

    pub(super) async fn departures(&self, run: &Run, name: &str) -> Outcome<Vec<Departure>> {
        self.platform.refresh();
        let source = self.host_named(run, name).await?;
        let (mut vms, silent) = self.platform.list_partly(run, &Filter::default()).await?;
        if let Some(lost) = silent.iter().find(|it| it.zone == name) {
            return Err(Error::failed(lost.reason.clone()).into());
        }
        vms.retain(|vm| is_on(vm, &source));
        let mut others = self.platform.hosts(run).await.map_err(Failure::during(LOOKING_UP))?;
        others.retain(|host| host.cluster_id == source.cluster_id && host.named != source.named);
        let asked = try_join_all(vms.into_iter().map(|vm| self.obstacles(run, vm, &others))).await?;
        Ok(plan_drain(&others, asked.into_iter().flatten().filter(|(vm, _)| is_on(vm, &source)).collect()))
    }

    /// The platform may know a rule against our choice, and then chooses another host.
    pub(super) async fn depart(&self, run: &Run, source: &str, departure: &Departure) -> Outcome<String> {
        let (id, target) = (&departure.vm.id, departure.target.as_ref().map(|host| Reference::by_name(&host.name)));
        let present_host = async || Outcome::Ok(self.observe(run, id).await?.host.unwrap_or_default().name);
        match self.carry_out(run, id, &PowerRequest::Migrate(target)).await {
            Err(failure) if self.platform.rules().has(Argument::PinnedHosts) && !failure.is_cancellation() => {
                if present_host().await? == source {
                    self.carry_out(run, id, &PowerRequest::Migrate(None)).await?;
                }
            }
            other => drop(other?),
        }
        present_host().await
    }

    /// The VM once any migration of it has ended, and by the id of each host why it cannot go there.
    async fn obstacles(
        &self,
        run: &Run,
        listed: Summary,
        hosts: &[Host],
    ) -> Outcome<Option<(Summary, BTreeMap<String, String>)>> {
        let Some(vm) = self.settled_or_gone(run, &listed.id).await? else { return Ok(None) };
        let mut found = BTreeMap::new();
        for host in hosts.iter().filter(|host| host.is_up()) {
            let obstacle = match vm.status {
                Status::Running if vm.pinned_hosts.is_empty() => {
                    let migration = Action::Migrate(Some(host.named.id.clone()));
                    self.platform.objection(run, &vm, &migration).await.map_err(Failure::during("checking its VMs"))?
                }
                Status::Running => Some("The VM is pinned to its hosts.".into()),
                other => Some(format!("The VM is {other}, and only a running one migrates.")),
            };
            found.extend(obstacle.map(|obstacle| (host.named.id.clone(), obstacle)));
        }
        Ok(Some((Summary { host: vm.host, ..listed }, found)))
    }
}

fn is_on(vm: &Summary, host: &Host) -> bool {
    vm.host.as_ref().is_some_and(|own| own.id == host.named.id)
}
