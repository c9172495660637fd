//! What a spec can refer to on a site: whatever any of its hosts has.

use async_trait::async_trait;
use glebe_core::{Result, Run};
use glebe_vm::catalog::{self, Blueprint, Cluster, Medium, StorageDomain, Template, VnicProfile};
use glebe_vm::{Catalog, Reference};

use super::Answers;
use crate::Libvirt;

/// Each entry once, as the first host has it.
pub(super) fn union<T>(answers: Answers<Vec<T>>, id: impl Fn(&T) -> &String) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    answers.given.into_iter().flat_map(|(_, entries)| entries).filter(|entry| seen.insert(id(entry).clone())).collect()
}

#[async_trait]
impl Catalog for Libvirt {
    async fn clusters(&self, _: &Run) -> Result<Vec<Cluster>> {
        Ok(vec![Cluster { named: self.cluster.clone(), data_center: self.cluster.clone() }])
    }

    async fn hosts(&self, run: &Run) -> Result<Vec<catalog::Host>> {
        self.describe_hosts(run, None).await
    }

    async fn templates(&self, run: &Run) -> Result<Vec<Template>> {
        Ok(union(self.ask(run, |host| host.templates(run)).await?, |it| &it.named.id))
    }

    async fn blueprint(&self, run: &Run, template_id: &str) -> Result<Blueprint> {
        let mut refusal = None;
        for (host, ()) in self.ask(run, |_| async { Ok(()) }).await?.given {
            match host.blueprint(run, template_id).await {
                Ok(blueprint) => return Ok(blueprint),
                Err(error) if refusal.is_some() && error.kind() == glebe_core::ErrorKind::NotFound => {}
                Err(error) => refusal = Some(host.blame(error)),
            }
        }
        Err(refusal.unwrap_or_else(|| glebe_core::Error::failed("no host answers")))
    }

    async fn storage_domains(&self, run: &Run) -> Result<Vec<StorageDomain>> {
        Ok(union(self.ask(run, |host| host.storage_domains(run)).await?, |it| &it.named.id))
    }

    async fn vnic_profiles(&self, run: &Run, _: Option<&str>) -> Result<Vec<VnicProfile>> {
        Ok(union(self.ask(run, |host| host.profiles(run)).await?, |it| &it.named.id))
    }

    async fn unlisted_profile(&self, run: &Run, reference: &Reference) -> Result<Option<VnicProfile>> {
        Ok(self
            .ask(run, |host| host.unlisted_profile(run, reference))
            .await?
            .found()?
            .pop()
            .map(|(_, profile)| profile))
    }

    async fn media(&self, run: &Run) -> Result<Vec<Medium>> {
        Ok(union(self.ask(run, |host| host.media(run)).await?, |it| &it.named.id))
    }

    async fn os_types(&self, _: &Run) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn refresh(&self) {
        self.each_host().for_each(|host| host.outdate_readings());
    }
}
