//! The engine as the site of a zone.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::{HostRule, Hosting, Rates, Round, Vm};
use uuid::Uuid;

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

    async fn hold_to(&self, run: &Run, vm: &Vm, rule: HostRule<'_>) -> Result<()> {
        let enforced = |positive| {
            Some(wire::AffinityRule { enabled: Some(true), positive: Some(positive), enforcing: Some(true) })
        };
        // A group belongs to one cluster, but its name must be unique in the whole engine.
        let name = |group: &str| Some(format!("glebe.{group}.{}", vm.cluster.name));
        let wanted = match rule {
            HostRule::Apart(group) => {
                wire::AffinityGroup { name: name(group), vms_rule: enforced(false), ..Default::default() }
            }
            HostRule::Among(names) => {
                let hosts = self.host_list(run).await?;
                let hosts = hosts.iter().filter(|it| it.cluster_id == vm.cluster.id && names.contains(&it.named.name));
                let ids: BTreeSet<_> = hosts.map(|host| host.named.id.as_str()).collect();
                if ids.is_empty() {
                    return Err(Error::refused("no host of its cluster meets them now"));
                }
                // One group for each set of hosts, so that none ever has to change under its VMs.
                let digest = Uuid::new_v5(&Uuid::NAMESPACE_OID, String::from_iter(ids.iter().copied()).as_bytes());
                wire::AffinityGroup {
                    name: name(&format!("hosts-{}", &digest.simple().to_string()[..12])),
                    vms_rule: Some(wire::AffinityRule {
                        enabled: Some(false),
                        positive: Some(false),
                        enforcing: Some(false),
                    }),
                    hosts_rule: enforced(true),
                    hosts: Some(wire::HostLinks { host: ids.into_iter().filter_map(link).collect() }),
                    ..Default::default()
                }
            }
        };
        // It is found again by this if its cluster is renamed.
        let description = wanted.name.as_ref().and_then(|name| name.strip_suffix(&vm.cluster.name)).map(Into::into);
        self.join_group(run, vm, &wire::AffinityGroup { description, ..wanted }).await
    }
}

impl Ovirt {
    /// Makes the group if there is none of its name.
    async fn join_group(&self, run: &Run, vm: &Vm, wanted: &wire::AffinityGroup) -> Result<()> {
        let (cluster, name) = (&vm.cluster.id, wanted.name.as_deref().unwrap_or_default());
        let find = || async {
            let groups = self.client.read(run, api::list_affinity_groups(cluster)).await?.affinity_group;
            Ok::<_, Error>(
                groups.into_iter().find(|group| group.name == wanted.name || group.description == wanted.description),
            )
        };
        let add = api::add_affinity_group(cluster, wanted);
        let added = self.client.write_unless(run, add, || async { Ok(find().await?.is_some()) }).await;
        // Another VM of the group may have made it a moment ago, which turns this request into a refusal.
        let Some(found) = find().await? else {
            return Err(added
                .err()
                .unwrap_or_else(|| Error::failed(format!("the affinity group `{name}` is not there"))));
        };
        let hosts = |group: &wire::AffinityGroup| -> BTreeSet<_> {
            group.hosts.iter().flat_map(|all| &all.host).map(|host| host.id.clone()).collect()
        };
        let is_intact = match &wanted.hosts_rule {
            None => found.vms_rule == wanted.vms_rule,
            rule => found.hosts_rule == *rule && hosts(&found) == hosts(wanted),
        };
        if !is_intact {
            return Err(Error::refused(format!(
                "the affinity group `{name}` no longer has the rule that Glebe gave it"
            ))
            .with_hint("Put its enforcing rule and its hosts back as they were."));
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
