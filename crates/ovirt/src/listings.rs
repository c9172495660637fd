//! Fresh reads of single objects. Those that are asked for at the same time share one search.
//!
//! Invariant: only a read of the object itself says that it is gone, since a search that goes wrong finds nothing.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use glebe_core::batch::Batch;
use glebe_core::{Crowd, ErrorKind, Result, Run};

use crate::Ovirt;
use crate::api::operations::{
    self as api, GetDiskQuery, GetVmQuery, ListDisksQuery, ListEventsQuery, ListJobsQuery, ListVmsQuery,
    SearchVmsFollowingQuery,
};
use crate::api::types as wire;
use crate::convert::{id_of, is_id, search_term};

#[derive(Default)]
pub(crate) struct Listings {
    pub crowd: Crowd,
    plain_vms: Batch<Option<wire::Vm>>,
    whole_vms: Batch<Option<wire::Vm>>,
    namesakes: Batch<Vec<wire::Vm>>,
    disks: Batch<Option<wire::Disk>>,
    events: Batch<Vec<wire::Event>>,
    jobs: Batch<Option<wire::Job>>,
}

/// What is not an id is left out, and so is asked for alone.
fn any_of<'a>(field: &str, ids: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let terms: Vec<_> = ids.into_iter().filter(|id| is_id(id)).map(|id| format!("{field}={id}")).collect();
    Some(terms.join(" or "))
}

fn by_id<T>(objects: Vec<T>, id: impl Fn(&T) -> Option<String>) -> HashMap<String, Option<T>> {
    objects.into_iter().filter_map(|object| Some((id(&object)?, Some(object)))).collect()
}

fn grouped<T>(keys: Vec<String>, objects: Vec<T>, key: impl Fn(&T) -> Option<&str>) -> HashMap<String, Vec<T>> {
    let mut groups: HashMap<_, _> = keys.into_iter().map(|key| (key, Vec::new())).collect();
    for object in objects {
        if let Some(group) = key(&object).and_then(|key| groups.get_mut(key)) {
            group.push(object);
        }
    }
    groups
}

impl Ovirt {
    pub(crate) async fn plain_vm(&self, run: &Run, id: &str) -> Result<Option<wire::Vm>> {
        let alone = self.client.find(run, api::get_vm(id, GetVmQuery::default()));
        let together = |ids: Vec<String>| async move {
            let query = ListVmsQuery { search: any_of("id", ids.iter().map(String::as_str)), case_sensitive: None };
            Ok(by_id(self.client.read(run, api::list_vms(query)).await?.vm, |vm| vm.id.clone()))
        };
        self.listings.crowd.fall_in(true).await;
        self.listings.plain_vms.get(run, id, alone, together).await
    }

    /// The VM with its devices. Any of these may be missing, and must then be read apart.
    pub(crate) async fn vm_with_devices(&self, run: &Run, id: &str) -> Result<Option<wire::Vm>> {
        const DISKS: &str = "disk_attachments.disk";
        // Only this shows a TPM. It costs the engine an OVF for each VM, so a search asks for it only where it must.
        let all_content = Some(true);
        let read = |follow| self.client.find(run, api::get_vm(id, GetVmQuery { follow, all_content, next_run: None }));
        let alone = async {
            match self.following_devices(run, id, DISKS, read).await {
                // Following fails as a whole if a device vanishes meanwhile.
                Err(error) if error.kind() == ErrorKind::Failed => read(None).await,
                other => other,
            }
        };
        let together = |ids: Vec<String>| async move {
            let list = |follow| {
                let search = any_of("id", ids.iter().map(String::as_str));
                let query = SearchVmsFollowingQuery { search, follow, max: None, all_content: None };
                self.client.read(run, api::search_vms_following(query))
            };
            let mut vms = self.following_devices(run, id, DISKS, list).await?.vm;
            self.add_tpms(run, &mut vms).await?;
            Ok(by_id(vms, |vm| vm.id.clone()))
        };
        self.listings.crowd.fall_in(false).await;
        self.listings.whole_vms.get(run, id, alone, together).await
    }

    /// A VM with a next run is left as it is, since that is read apart anyway.
    async fn add_tpms(&self, run: &Run, vms: &mut [wire::Vm]) -> Result<()> {
        let mut in_doubt = HashMap::new();
        for vm in vms.iter_mut().filter(|vm| vm.next_run_configuration_exists != Some(true)) {
            match vm.id.clone() {
                Some(id) if self.may_have_tpm(run, vm).await? => drop(in_doubt.insert(id, vm)),
                _ => vm.tpm_enabled = Some(false),
            }
        }
        if !in_doubt.is_empty() {
            let search = any_of("id", in_doubt.keys().map(String::as_str));
            let query = SearchVmsFollowingQuery { search, follow: None, max: None, all_content: Some(true) };
            for whole in self.client.read(run, api::search_vms_following(query)).await?.vm {
                if let Some(vm) = whole.id.and_then(|id| in_doubt.remove(&id)) {
                    vm.tpm_enabled = whole.tpm_enabled;
                }
            }
        }
        Ok(())
    }

    /// Gives `read` the links to follow. Tags fail every such read for an account that may not see them, which is found
    /// out on the VM with this id.
    pub(crate) async fn following_devices<T, Read: Future<Output = Result<T>>>(
        &self,
        run: &Run,
        id: &str,
        disks: &str,
        read: impl Fn(Option<String>) -> Read,
    ) -> Result<T> {
        // Following more than this fails whenever a reference is unset.
        let devices = format!("{disks},nics,cdroms,reported_devices");
        if !self.hides_tags.load(Relaxed) {
            match read(Some(format!("{devices},tags"))).await {
                Err(error) if error.kind() == ErrorKind::Failed => {
                    if self.read_tags(run, id).await.is_err() || !self.hides_tags.load(Relaxed) {
                        return Err(error);
                    }
                }
                other => return other,
            }
        }
        read(Some(devices)).await
    }

    /// The VMs of exactly this name.
    pub(crate) async fn vms_named(&self, run: &Run, name: &str) -> Result<Vec<wire::Vm>> {
        let search = |names: Vec<String>| async move {
            let terms: Option<Vec<_>> = names.iter().map(|name| search_term("name", name)).collect();
            let search = terms.map(|terms| terms.join(" or "));
            let query = ListVmsQuery { case_sensitive: search.as_ref().map(|_| true), search };
            let vms = self.client.read(run, api::list_vms(query)).await?.vm;
            vms.iter().try_for_each(|vm| crate::convert::required(vm.name.as_ref(), "a VM's `name`").map(drop))?;
            Ok(grouped(names, vms, |vm| vm.name.as_deref()))
        };
        let alone = async { Ok(search(vec![name.into()]).await?.remove(name).unwrap_or_default()) };
        self.listings.namesakes.get(run, name, alone, search).await
    }

    pub(crate) async fn plain_disk(&self, run: &Run, id: &str) -> Result<Option<wire::Disk>> {
        let alone = self.client.find(run, api::get_disk(id, GetDiskQuery::default()));
        let together = |ids: Vec<String>| async move {
            let query = ListDisksQuery { search: any_of("id", ids.iter().map(String::as_str)) };
            Ok(by_id(self.client.read(run, api::list_disks(query)).await?.disk, |disk| disk.id.clone()))
        };
        self.listings.crowd.fall_in(false).await;
        self.listings.disks.get(run, id, alone, together).await
    }

    /// The events of the VM with this id, the newest first.
    pub(crate) async fn events_of(&self, run: &Run, id: &str) -> Result<Vec<wire::Event>> {
        let search = |ids: Vec<String>| async move {
            let query = ListEventsQuery { search: any_of("_event_vm_id", ids.iter().map(String::as_str)) };
            Ok((self.client.read(run, api::list_events(query)).await?.event, ids))
        };
        let alone = async { Ok(search(vec![id.into()]).await?.0) };
        let together = |ids| async {
            let (events, ids) = search(ids).await?;
            Ok(grouped(ids, events, |event| id_of(&event.vm)))
        };
        self.listings.events.get(run, id, alone, together).await
    }

    /// Jobs can be searched only by their correlation id, which they do not show.
    pub(crate) async fn job(&self, run: &Run, id: &str, correlation_id: &str) -> Result<Option<wire::Job>> {
        let together = |keys: Vec<String>| async move {
            let pairs = || keys.iter().filter_map(|key| key.split_once(' '));
            let query = ListJobsQuery { search: any_of("correlation_id", pairs().map(|(correlation, _)| correlation)) };
            let mut jobs = by_id(self.client.read(run, api::list_jobs(query)).await?.job, |job| job.id.clone());
            Ok(pairs()
                .filter_map(|(correlation, id)| Some((format!("{correlation} {id}"), jobs.remove(id)?)))
                .collect())
        };
        let alone = self.client.find(run, api::get_job(id));
        self.listings.jobs.get(run, &format!("{correlation_id} {id}"), alone, together).await
    }
}
