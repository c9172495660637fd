//! The engine as the site of a zone.

use std::collections::BTreeMap;

use async_trait::async_trait;
use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::{Hosting, Rates, Round, Vm};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{link, required};
use crate::usage::Traffic;

#[async_trait]
impl Hosting for Ovirt {
    fn hypervisor(&self) -> &'static str {
        "kvm"
    }

    async fn link_speeds(&self, run: &Run) -> Result<BTreeMap<String, u64>> {
        let query = api::ListHostsFollowingQuery { follow: Some("nics".into()) };
        let hosts = match self.client.read(run, api::list_hosts_following(query)).await {
            // Following fails as a whole over one host, and VMs can be placed without this.
            Err(error) if matches!(error.kind(), ErrorKind::Failed | ErrorKind::Refused) => Vec::new(),
            other => other?.host,
        };
        let fastest = |host: wire::Host| {
            Some((host.id?, host.nics?.host_nic.iter().filter_map(|nic| nic.speed).max()? / 1_000_000))
        };
        Ok(hosts.into_iter().filter_map(fastest).collect())
    }

    async fn usage(&self, run: &Run, ids: &[&str]) -> Result<Round> {
        self.read_usage(run, ids, Traffic::Totals).await
    }

    async fn rates(&self, run: &Run, id: &str) -> Result<Rates> {
        let found = self.read_usage(run, &[id], Traffic::Rates).await?;
        Ok(found.running.get(id).map(|usage| usage.rates_since(usage)).unwrap_or_default())
    }

    async fn keep_apart(&self, run: &Run, vm: &Vm, group: &str) -> Result<()> {
        // A group belongs to one cluster, but its name must be unique in the whole engine.
        let (cluster, name) = (&vm.cluster.id, format!("glebe.{group}.{}", vm.cluster.name));
        let find = || async {
            let groups = self.client.read(run, api::list_affinity_groups(cluster)).await?.affinity_group;
            Ok::<_, Error>(groups.into_iter().find(|group| group.name.as_ref() == Some(&name)))
        };
        let apart = wire::AffinityRule { enabled: Some(true), positive: Some(false), enforcing: Some(true) };
        let wanted = wire::AffinityGroup { name: Some(name.clone()), vms_rule: Some(apart), ..Default::default() };
        let add = api::add_affinity_group(cluster, &wanted);
        let added = self.client.write_unless(run, add, || async { Ok(find().await?.is_some()) }).await;
        // Another VM of the group may have made it a moment ago, which turns this request into a refusal.
        let Some(found) = find().await? else {
            return Err(added
                .err()
                .unwrap_or_else(|| Error::failed(format!("the affinity group `{name}` is not there"))));
        };
        let rule = found.vms_rule.unwrap_or_default();
        if (rule.enabled, rule.positive, rule.enforcing) != (Some(true), Some(false), Some(true)) {
            return Err(Error::refused(format!("the affinity group `{name}` no longer keeps its VMs apart"))
                .with_hint("Make its rule for VMs negative and enforcing again."));
        }
        let is_member = || async {
            let members = find().await?.and_then(|group| group.vms).unwrap_or_default().vm;
            Ok(members.iter().any(|member| member.id.as_ref() == Some(&vm.id)))
        };
        let (id, member) = (required(found.id, "a group's `id`")?, link(&vm.id).unwrap_or_default());
        self.client.write_unless(run, api::join_affinity_group(cluster, &id, &member), is_member).await?;
        if is_member().await? {
            Ok(())
        } else {
            Err(Error::failed(format!("it did not join the affinity group `{name}`")))
        }
    }
}
