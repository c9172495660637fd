//! Sets VMs' connections against the cabling.

use std::collections::{BTreeMap, BTreeSet};

use glebe_core::{Error, Result};
use glebe_vm::Named;
use glebe_vm::catalog::Host;
use serde::Serialize;

use crate::{Cabling, Connection, MissingVlan};

/// A gap, and the VMs that would fall into it.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The host and the VLAN.
    #[serde(flatten)]
    pub missing_vlan: MissingVlan,
    /// The VMs of the host's cluster that are on the VLAN.
    pub vms: BTreeSet<String>,
}

/// The hosts of a cluster. None is an error, since an engine hides them from most accounts and all would seem well.
pub fn hosts_of<'a>(hosts: &'a [Host], cluster: &Named) -> Result<Vec<&'a Host>> {
    let own: Vec<_> = hosts.iter().filter(|host| host.cluster_id == cluster.id).collect();
    if own.is_empty() {
        return Err(Error::invalid(format!("this account sees no host of cluster `{}`", cluster.name))
            .with_hint("Checking VLANs needs an account that may list hosts."));
    }
    Ok(own)
}

/// Every gap that matters to some VM, by VLAN and then by host.
pub fn findings(cabling: &Cabling, hosts: &[Host], connections: &[Connection]) -> Result<Vec<Finding>> {
    let mut users = BTreeMap::<_, BTreeSet<_>>::new();
    for connection in connections {
        for host in hosts_of(hosts, &connection.cluster)? {
            users.entry((connection.vlan, &host.named.name)).or_default().insert(connection.vm.clone());
        }
    }
    Ok(users
        .into_iter()
        .filter_map(|((vlan, host), vms)| Some(Finding { missing_vlan: cabling.missing_vlan(host, vlan)?, vms }))
        .collect())
}
