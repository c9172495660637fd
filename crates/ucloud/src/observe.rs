//! Reads hosts and disks.
//!
//! Invariant: only a listing that says it is empty makes an object read as gone.

use std::collections::HashMap;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::{AttachedDisk, Filter, Named, Summary, Vm};
use tokio::sync::Mutex;

use crate::Ucloud;
use crate::api::operations::{
    ListDisksQuery, ListFirewallsQuery, list_disks, list_firewalls, list_firewalls_of_host, list_guarded, list_hosts,
};
use crate::api::types::{Disk, Host};
use crate::client::LISTING_LAG;
use crate::convert::{attached, needed};

/// A refresh of no more hosts than this costs less one by one than by listing a large region.
const FEW: usize = 3;

/// What one refresh of many hosts has listed. Each entry answers once.
#[derive(Default)]
pub(crate) struct Survey(Mutex<Progress>);

#[derive(Default)]
struct Progress {
    asked: usize,
    /// How many writes had been sent when it was listed.
    writes: Option<u64>,
    /// By id, each host with its firewall.
    hosts: HashMap<String, (Host, Option<String>)>,
}

pub(crate) fn vanished(what: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("the {what} no longer exists")).with_hint("Plan again.")
}

/// Whether `text` can be an id. UCloud takes an empty one for "all".
pub(crate) fn is_id(text: &str) -> bool {
    text.contains('-') && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

impl Ucloud {
    pub(crate) async fn all_hosts(&self, run: &Run) -> Result<Vec<Host>> {
        self.client.read(run, list_hosts(&[])).await
    }

    pub(crate) async fn find_host(&self, run: &Run, id: &str) -> Result<Option<Host>> {
        if !is_id(id) || !id.starts_with("uhost-") {
            return Ok(None);
        }
        // Taken as it is, a host without a state would count as running.
        let has_state = || async {
            let found = self.client.read(run, list_hosts(&[id.into()])).await?.pop();
            Ok(if found.as_ref().is_none_or(Host::has_state) { Poll::Ready(found) } else { Poll::Pending })
        };
        let found = match has_state().await? {
            Poll::Ready(found) => found,
            Poll::Pending => wait(&run.with_limit(LISTING_LAG), "UCloud to tell the host's state", has_state).await?,
        };
        found.map(|host| needed(Some(host).filter(|host| host.uhost_id.as_deref() == Some(id)), "UHostId")).transpose()
    }

    pub(crate) async fn host(&self, run: &Run, id: &str) -> Result<Host> {
        self.find_host(run, id).await?.ok_or_else(|| vanished("host"))
    }

    pub(crate) async fn all_disks(&self, run: &Run) -> Result<Vec<Disk>> {
        self.client.read(run, list_disks(ListDisksQuery::default())).await
    }

    pub(crate) async fn find_disk(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        if !is_id(id) || !id.starts_with("bs") {
            return Ok(None);
        }
        let found = self.client.read(run, list_disks(ListDisksQuery { udisk_id: Some(id.into()) })).await?.pop();
        found.map(|disk| needed(Some(disk).filter(|disk| disk.udisk_id.as_deref() == Some(id)), "UDiskId")).transpose()
    }

    pub(crate) async fn disk(&self, run: &Run, id: &str) -> Result<Disk> {
        self.find_disk(run, id).await?.ok_or_else(|| vanished("disk"))
    }

    pub(crate) async fn list_vms(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        let all =
            self.all_hosts(run).await?.iter().map(|host| host.to_summary(&self.region)).collect::<Result<Vec<_>>>()?;
        let passes = |vm: &Summary| filter.tag.is_none() && filter.name.as_ref().is_none_or(|name| *name == vm.name);
        Ok(all.into_iter().filter(passes).collect())
    }

    pub(crate) async fn observe_vm(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        let Some(host) = self.find_host(run, id).await? else { return Ok(None) };
        let firewall = self.client.read(run, list_firewalls_of_host(id)).await?.pop();
        self.complete(run, &host, firewall.and_then(|firewall| firewall.fw_id)).await.map(Some)
    }

    pub(crate) async fn glance_at_vm(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        let mut survey = self.survey.0.lock().await;
        survey.asked += 1;
        let writes = Some(self.client.writes());
        if survey.asked > FEW && survey.writes != writes {
            (survey.hosts, survey.writes) = (self.survey_region(run).await?, writes);
        }
        let listed = survey.hosts.remove(id).filter(|(host, _)| host.has_state());
        drop(survey);
        match listed {
            Some((host, firewall)) => self.complete(run, &host, firewall).await.map(Some),
            None => self.observe_vm(run, id).await,
        }
    }

    async fn survey_region(&self, run: &Run) -> Result<HashMap<String, (Host, Option<String>)>> {
        let (hosts, mut guards) = (self.all_hosts(run).await?, HashMap::new());
        let firewalls = self.client.read(run, list_firewalls(ListFirewallsQuery::default())).await?;
        for id in firewalls
            .into_iter()
            .filter(|firewall| firewall.resource_count != Some(0))
            .filter_map(|firewall| firewall.fw_id)
        {
            let guarded = self.client.read(run, list_guarded(&id)).await?;
            guards.extend(guarded.into_iter().filter_map(|resource| Some((resource.resource_id?, id.clone()))));
        }
        let entry = |host: Host| {
            let id = host.uhost_id.clone()?;
            let firewall = guards.remove(&id);
            Some((id, (host, firewall)))
        };
        Ok(hosts.into_iter().filter_map(entry).collect())
    }

    async fn complete(&self, run: &Run, host: &Host, firewall: Option<String>) -> Result<Vm> {
        let (record, mut image, mut subnet) = (host.record().0, None, None);
        if let Some(id) = record.image {
            image = Some(self.name_image(run, id).await?);
        }
        if let Some(id) = host.private_address().and_then(|address| address.subnet_id.clone()).filter(|id| is_id(id)) {
            let name = self.subnet(run, &id).await?.and_then(|subnet| subnet.subnet_name);
            subnet = Some(Named { name: name.unwrap_or_else(|| id.clone()), id });
        }
        let mut vm = host.to_vm(&self.region, image, subnet, firewall)?;
        // A disk whose deletion was cut short shows as unplugged, so that the next plan still sees it.
        if let Some(id) = record.dropping.filter(|id| vm.disk(id).is_none())
            && let Some(disk) =
                self.find_disk(run, &id).await?.filter(|disk| disk.holder().is_none_or(|holder| holder == vm.id))
        {
            vm.disks.push(AttachedDisk { plugged: false, ..attached(disk.to_disk()?, false) });
        }
        Ok(vm)
    }
}
