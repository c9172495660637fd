//! The host as the site of a zone.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use glebe_core::{Result, Run};
use glebe_vm::catalog::Template;
use glebe_vm::{Catalog, Hosting, Round, Usage, Vm};

use crate::Libvirt;
use crate::catalog::where_offered;
use crate::usage::readings;
use crate::xml::Element;

#[async_trait]
impl Hosting for Libvirt {
    fn hypervisor(&self) -> &'static str {
        if self.emulates { "qemu" } else { "kvm" }
    }

    async fn link_speeds(&self, run: &Run) -> Result<BTreeMap<String, u64>> {
        let mut fastest = None;
        for interface in where_offered(self.client.interfaces(run).await)? {
            let xml = where_offered(self.client.interface_xml(run, &interface).await)?;
            fastest = fastest.max(Element::parse(&xml).ok().and_then(|xml| xml.find("link")?.number("speed")));
        }
        Ok(fastest.map(|speed| (self.host.id.clone(), speed)).into_iter().collect())
    }

    /// Any volume can be copied here, but a VM's disk holds its owner's data.
    async fn shared_templates(&self, run: &Run) -> Result<Vec<Template>> {
        let (mut templates, domains) = (self.templates(run).await?, self.domains(run).await?);
        templates.retain(|template| !domains.iter().any(|domain| domain.disk(&template.named.id).is_some()));
        Ok(templates)
    }

    /// A VM never leaves this host, so the zone's own choice is enough.
    async fn keep_apart(&self, _: &Run, _: &Vm, _: &str) -> Result<()> {
        Ok(())
    }

    /// Naming the domains would fail the call over one that has just gone.
    async fn usage(&self, run: &Run, ids: &[&str]) -> Result<Round> {
        let (wanted, mut found): (HashSet<_>, _) = (ids.iter().copied().collect(), BTreeMap::new());
        for stats in self.client.domain_stats(run).await? {
            let id = stats.domain.uuid.to_string();
            if wanted.contains(id.as_str()) {
                let fields = stats.fields.iter().filter_map(|field| Some((field.name.as_str(), field.value.0?)));
                found.insert(id, Usage::now(readings(&fields.collect())));
            }
        }
        Ok(Round { running: found, trouble: None })
    }
}
