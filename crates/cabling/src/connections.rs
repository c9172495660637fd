//! Asks a site which of its VMs are on which VLANs.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::{Result, Run};
use glebe_vm::{Filter, Named, Site, Vm};

/// Requests under way at one time.
const AT_ONCE: usize = 10;

/// A NIC that is on a VLAN.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The name of its VM.
    pub vm: String,
    /// The VLAN.
    pub vlan: u64,
    /// Its VM's cluster.
    pub cluster: Named,
    /// The name of the host on which its guest is using it, if one is.
    pub host: Option<String>,
}

/// Every such NIC of a site. It reads each VM.
pub async fn connections(site: &dyn Site, run: &Run) -> Result<Vec<Connection>> {
    let profiles = site.catalog()?.vnic_profiles(run, None).await?;
    let vlans: HashMap<_, _> =
        profiles.into_iter().filter_map(|profile| Some((profile.named.id, profile.vlan?))).collect();
    let listed = if vlans.is_empty() { Vec::new() } else { site.list(run, &Filter::default()).await? };
    let reads: Vec<_> = listed.iter().map(|vm| site.glance(run, &vm.id)).collect();
    let vms: Vec<Option<Vm>> = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
    let mut found = Vec::new();
    for vm in vms.iter().flatten() {
        // An account that may not see the hosts still has running guests.
        let host = vm.status.has_guest().then(|| vm.host.clone().unwrap_or_default().name);
        found.extend(vm.nics.iter().filter_map(|nic| {
            let vlan = *vlans.get(&nic.profile.as_ref()?.id)?;
            Some(Connection {
                vm: vm.name.clone(),
                vlan,
                cluster: vm.cluster.clone(),
                host: host.clone().filter(|_| nic.plugged),
            })
        }));
    }
    Ok(found)
}
