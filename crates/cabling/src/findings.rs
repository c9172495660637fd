//! Sets VMs' connections against the cabling, and against a switch's plan.

use std::collections::{BTreeMap, BTreeSet};

use glebe_core::Impact;
use glebe_core::text::quoted_list;
use glebe_fabric::plan::{Change, Operation};
use glebe_vm::catalog::Host;
use serde::Serialize;

use crate::{Cabling, Connection, Gap};

/// A gap, and the VMs that would fall into it.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The host and the VLAN.
    #[serde(flatten)]
    pub gap: Gap,
    /// The VMs of the host's cluster that are on the VLAN.
    pub vms: BTreeSet<String>,
}

/// Every gap that matters to some VM, by VLAN and then by host.
pub fn findings(cabling: &Cabling, hosts: &[Host], connections: &[Connection]) -> Vec<Finding> {
    let mut users = BTreeMap::<_, BTreeSet<_>>::new();
    for connection in connections {
        for host in hosts.iter().filter(|host| host.cluster_id == connection.cluster.id) {
            users.entry((connection.vlan, &host.named.name)).or_default().insert(connection.vm.clone());
        }
    }
    users.into_iter().filter_map(|((vlan, host), vms)| Some(Finding { gap: cabling.gap(host, vlan)?, vms })).collect()
}

/// The VLAN that a change takes from a whole switch or from its overlay, or from the one link that comes with it.
pub fn removed_vlan(change: &Change) -> Option<(u64, Option<&str>)> {
    let (name, link) = match (change.operation, change.subject.split('|').collect::<Vec<_>>().as_slice()) {
        (Operation::Remove, ["VLAN", name]) => (*name, None),
        (Operation::Remove, ["VXLAN_TUNNEL_MAP", _, map]) => (map.rsplit('_').next()?, None),
        (Operation::Remove, ["VLAN_MEMBER", name, link]) => (*name, Some(*link)),
        _ => return None,
    };
    Some((name.strip_prefix("Vlan")?.parse().ok()?, link))
}

impl Cabling {
    /// Makes a change of `switch` disruptive if it takes a VLAN from running VMs, and names them. Without `connections`
    /// nobody knows, which counts as the worst case.
    pub fn mark_removal(&self, switch: &str, change: &mut Change, connections: Option<&[Connection]>) {
        let Some((vlan, link)) = removed_vlan(change) else { return };
        // A switch with no hypervisor of its own may carry the VLAN between any of them.
        let behind = self.hosts_behind(switch, link);
        let is_affected =
            |host: &str| behind.contains(host) || (link.is_none() && (behind.is_empty() || !self.knows(host)));
        let remark = match connections {
            Some(all) => {
                let users = all.iter().filter(|it| it.vlan == vlan && it.host.as_deref().is_some_and(is_affected));
                match users.map(|it| it.vm.as_str()).collect::<BTreeSet<_>>() {
                    names if names.is_empty() => return,
                    names => format!("used by the running VMs {}", quoted_list(names)),
                }
            }
            None => "running VMs may use it".into(),
        };
        change.impact = change.impact.max(Impact::Disruptive);
        change.detail = if change.detail.is_empty() { remark } else { format!("{}; {remark}", change.detail) };
    }
}
