//! Tells a fabric's plan which running VMs it would cut off.

use std::collections::BTreeSet;

use glebe_core::Impact;
use glebe_core::text::quoted_list;
use glebe_fabric::Fabric;
use glebe_fabric::plan::{Change, Operation, Plan};
use glebe_fabric::survey::Survey;

use crate::{Cabling, Connection};

const USED_BY: &str = "used by the running VMs";
const MAY_BE_USED: &str = "running VMs may use it";

/// Marks each change that takes a VLAN from running VMs. Only if a VLAN goes is the site asked, and it may not know.
pub async fn mark_removals(
    fabric: &Fabric<'_>,
    surveys: &mut [Survey<'_>],
    ask: impl AsyncFnOnce() -> Option<Vec<Connection>>,
) {
    let removes_one = |plan: &Plan| plan.changes().any(|change| removed_vlan(change).is_some());
    if !surveys.iter().flat_map(|survey| &survey.plan).any(removes_one) {
        return;
    }
    let (cabling, connections) = (Cabling::of(fabric), ask().await);
    for Survey { switch, plan, .. } in surveys {
        let changes = plan.iter_mut().flat_map(|plan| &mut plan.steps).flat_map(|step| &mut step.changes);
        changes.for_each(|change| cabling.mark_removal(switch.host.name(), change, connections.as_deref()));
    }
}

/// A change's sentence as it was before it was marked.
pub fn unmarked(sentence: &str) -> &str {
    let before = sentence.split_once(USED_BY).map(|(before, _)| before).or(sentence.strip_suffix(MAY_BE_USED));
    before.map_or(sentence, |before| before.trim_end_matches([';', ' ']))
}

/// The VLAN that a change takes from a whole switch or from its overlay, or from the one link that comes with it.
fn removed_vlan(change: &Change) -> Option<(u64, Option<&str>)> {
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
    fn mark_removal(&self, switch: &str, change: &mut Change, connections: Option<&[Connection]>) {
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
                    names => format!("{USED_BY} {}", quoted_list(names)),
                }
            }
            None => MAY_BE_USED.into(),
        };
        change.impact = change.impact.max(Impact::Disruptive);
        change.detail = if change.detail.is_empty() { remark } else { format!("{}; {remark}", change.detail) };
    }
}
