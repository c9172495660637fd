//! What a zone needs of a platform in order to place VMs on it, and to watch them.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{Result, Run, Size};

use crate::catalog::Cluster;
use crate::{Catalog, Hardware, HardwareSpec, Named, Rates, Round, Vm, VmSpec};

/// The questions that a zone asks.
#[async_trait]
pub trait Hosting: Catalog {
    /// What runs the guests of new VMs, such as `kvm`.
    fn hypervisor(&self) -> &'static str;

    /// Whether its hosts stand for an allowance, which cannot be overcommitted as hardware can.
    fn is_quota(&self) -> bool {
        false
    }

    /// By host id, the speed of its fastest link in Mbit/s, where the platform knows it.
    async fn link_speeds(&self, run: &Run) -> Result<BTreeMap<String, u64>>;

    /// Whether any volume can serve as a template, whoever's data it holds.
    fn lends_any_volume(&self) -> bool {
        false
    }

    /// There, the ids of the templates that are really guests' disks.
    async fn guest_volumes(&self, _run: &Run) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether it can be held to a [`HostRule`]. Where a VM never leaves its host, the zone's own choice is enough.
    fn keeps_host_rules(&self) -> bool {
        true
    }

    /// Has the platform hold `vm` to `rule`, at every start and migration. It may be repeated.
    async fn hold_to(&self, _run: &Run, _vm: &Vm, _rule: HostRule<'_>) -> Result<()> {
        Ok(())
    }

    /// What these VMs use. It asks about many at once.
    async fn usage(&self, run: &Run, ids: &[&str]) -> Result<Round>;

    /// What one VM uses now.
    async fn rates(&self, run: &Run, id: &str) -> Result<Rates> {
        let Some(first) = self.usage(run, &[id]).await?.running.remove(id) else { return Ok(Rates::default()) };
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(self.usage(run, &[id]).await?.running.get(id).map(|second| second.rates_since(&first)).unwrap_or_default())
    }
}

/// Where a VM may run.
#[derive(Clone, Copy, Debug)]
pub enum HostRule<'a> {
    /// Not beside the other VMs of this group.
    Apart(&'a str),
    /// Only on the hosts with these names.
    Among(&'a [String]),
}

/// One host, with all that a VM on it can use.
#[derive(Clone, Debug)]
pub struct HostOffer {
    /// Its id and name.
    pub named: Named,
    /// Its cluster.
    pub cluster: Cluster,
    /// Whether it takes VMs now.
    pub is_up: bool,
    /// Whether its sizes are an allowance rather than hardware.
    pub is_quota: bool,
    /// Its threads.
    pub cpus: u64,
    /// Its memory.
    pub memory: Size,
    /// The free space of the emptiest storage in its data center.
    pub disk: Size,
    /// The speed of its fastest link, in Mbit/s.
    pub link_speed: Option<u64>,
    /// What runs its guests.
    pub hypervisor: &'static str,
    /// Its templates, with any [guests' volumes](Hosting::guest_volumes).
    pub templates: Vec<Named>,
    /// The names of what NICs can connect to.
    pub networks: Vec<String>,
}

/// What a VM takes of a host and its storage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    /// Its virtual CPUs.
    pub cpus: u64,
    /// Its memory.
    pub memory: Size,
    /// The size of the disks that it has yet to get or to grow by.
    pub disk: Size,
}

impl Footprint {
    /// The least that a VM with this spec takes, whatever its template.
    pub fn at_least(spec: &VmSpec) -> Self {
        let HardwareSpec { sockets, cores, threads, memory, .. } = spec.hardware;
        Self {
            cpus: product([sockets, cores, threads].map(|count| count.unwrap_or(1))),
            memory: memory.unwrap_or_default(),
            disk: total(spec.disks.iter().filter_map(|want| want.size)),
        }
    }

    /// What `vm` takes once it matches `spec`.
    pub fn after(vm: &Vm, spec: &VmSpec) -> Self {
        let (want, have): (_, &Hardware) = (&spec.hardware, vm.next_hardware());
        let counts = [(want.sockets, have.sockets), (want.cores, have.cores), (want.threads, have.threads)];
        let growth = spec.disks.iter().filter_map(|want| {
            let present = want.key.find(vm).first().and_then(|have| have.disk.size).unwrap_or_default();
            Some(Size(want.size?.0.saturating_sub(present.0)))
        });
        Self {
            cpus: product(counts.map(|(want, have)| want.unwrap_or(have))),
            memory: want.memory.unwrap_or(have.memory),
            disk: total(growth),
        }
    }
}

fn product(counts: [u32; 3]) -> u64 {
    counts.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

pub(crate) fn total(sizes: impl Iterator<Item = Size>) -> Size {
    Size(sizes.map(|size| size.0).fold(0, u64::saturating_add))
}
