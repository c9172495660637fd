//! A region as the site of a zone: one host, whose size is the quota that the profile allows.

use std::collections::BTreeMap;

use async_trait::async_trait;
use glebe_core::{Error, Result, Run, Size};
use glebe_vm::catalog::Host;
use glebe_vm::{Hosting, Round};

use crate::Ucloud;
use crate::convert::named;
use crate::profile::Quota;

/// More than anybody rents, and still exact in the numbers that zones report.
const NO_DISK_LIMIT: Size = Size::gib(1 << 20);

impl Ucloud {
    pub(crate) fn quota_as_host(&self) -> Result<Host> {
        let (Some(zone), Quota { quota_cpus: cpus @ Some(_), quota_memory: memory @ Some(_), .. }) =
            (&self.home_zone, &self.quota)
        else {
            return Err(Error::invalid("UCloud shows no hosts, and the profile has no quota to stand in for them")
                .with_hint(
                    "To let a zone fill the region, set `zone`, `quota_cpus` and `quota_memory` in the profile.",
                ));
        };
        let (status, cpus, memory) = (Some("up".into()), *cpus, *memory);
        Ok(Host {
            named: named(&self.region),
            cluster_id: zone.clone(),
            address: None,
            status,
            cpus,
            memory,
            free_memory: None,
        })
    }

    pub(crate) async fn free_disk_quota(&self, run: &Run) -> Result<Size> {
        let Some(quota) = self.quota.quota_disk else { return Ok(NO_DISK_LIMIT) };
        let used = self.all_disks(run).await?.iter().filter_map(|disk| disk.size).fold(0, u64::saturating_add);
        Ok(Size(quota.0.saturating_sub(used.saturating_mul(1 << 30))))
    }
}

#[async_trait]
impl Hosting for Ucloud {
    fn hypervisor(&self) -> &'static str {
        "kvm"
    }

    fn is_quota(&self) -> bool {
        true
    }

    async fn link_speeds(&self, _: &Run) -> Result<BTreeMap<String, u64>> {
        Ok(BTreeMap::new())
    }

    async fn usage(&self, _: &Run, _: &[&str]) -> Result<Round> {
        Err(Error::refused("Glebe does not read what UCloud's hosts use")
            .with_hint("UCloud's console has their charts."))
    }
}
