//! A host or a cluster as the site of a zone.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use glebe_core::{Result, Run};
use glebe_vm::{Catalog, Hosting, Round, Usage};

use crate::Libvirt;
use crate::catalog::where_offered;
use crate::host::Host;
use crate::shared::Age;
use crate::storage::{moved, was_made_for_a_guest};
use crate::usage::readings;
use crate::xml::Element;

#[async_trait]
impl Hosting for Libvirt {
    fn hypervisor(&self) -> &'static str {
        self.domain_type()
    }

    async fn link_speeds(&self, run: &Run) -> Result<BTreeMap<String, u64>> {
        let speeds = self.ask(run, |host| host.link_speed(run)).await?.given;
        Ok(speeds.into_iter().filter_map(|(host, speed)| Some((host.named.id.clone(), speed?))).collect())
    }

    fn lends_any_volume(&self) -> bool {
        true
    }

    /// A volume that Glebe made for a guest, or has moved, is known by its name, also where the VM is gone or on another site's host.
    async fn guest_volumes(&self, run: &Run) -> Result<Vec<String>> {
        let mut attached = HashSet::new();
        for (_, domains) in self.ask(run, |host| host.domains(run, Age::Fresh)).await?.given {
            let disks = domains
                .iter()
                .flat_map(|it| it.disks().into_iter().flat_map(|disk| [it.own_layers(&disk), vec![disk.id]]));
            attached.extend(disks.flatten());
        }
        let volumes = self.templates(run).await?.into_iter().map(|it| it.named);
        Ok(volumes
            .filter(|it| {
                attached.contains(&it.id) || was_made_for_a_guest(&it.name) || moved::original_name(&it.name) != it.name
            })
            .map(|it| it.id)
            .collect())
    }

    /// A cluster chooses its hosts by their room alone.
    fn keeps_host_rules(&self) -> bool {
        self.daemons.len() == 1
    }

    /// Naming the domains would fail the call over one that has just gone.
    async fn usage(&self, run: &Run, ids: &[&str]) -> Result<Round> {
        let (wanted, mut found): (HashSet<_>, _) = (ids.iter().copied().collect(), BTreeMap::new());
        let answers = self.ask(run, |host| host.daemon.client.domain_stats(run)).await?;
        for stats in answers.given.into_iter().flat_map(|(_, stats)| stats) {
            let id = stats.domain.uuid.to_string();
            if wanted.contains(id.as_str()) {
                let fields = stats.fields.iter().filter_map(|field| Some((field.name.as_str(), field.value.0?)));
                found.insert(id, Usage::now(readings(&fields.collect())));
            }
        }
        Ok(Round { running: found, trouble: answers.silent.into_iter().next().map(|(_, error)| error) })
    }
}

impl Host<'_> {
    async fn link_speed(self, run: &Run) -> Result<Option<u64>> {
        let mut fastest = None;
        for interface in where_offered(self.client.interfaces(run).await)? {
            let xml = where_offered(self.client.interface_xml(run, &interface).await)?;
            fastest = fastest.max(Element::parse(&xml).ok().and_then(|xml| xml.find("link")?.number("speed")));
        }
        Ok(fastest)
    }
}
