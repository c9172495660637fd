//! Chooses the host of a new VM, and keeps VMs off a drained one.

use std::collections::BTreeMap;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result, Run, Size};
use glebe_vm::hosts::{Room, explain_refusal};
use glebe_vm::{Drain, Hardware, NewVm, catalog};
use tokio::time::Instant;
use uuid::Uuid;

use super::Arrival;
use crate::Libvirt;
use crate::catalog::BLANK;
use crate::domain::hardware;
use crate::host::Host;
use crate::rpc::if_found;
use crate::shared::Age;
use crate::xml::Element;

/// A pool of this name, which is never started, says that the host is drained. It is a stored format.
pub(crate) const DRAINED: &str = "glebe-drained";
/// By then every reading of the host shows a VM that has arrived.
const SHOWS_WITHIN: Duration = Duration::from_secs(60);

/// A host before the VMs that are on their way to it are counted.
struct Load {
    host: catalog::Host,
    present: Vec<Uuid>,
}

impl Host<'_> {
    pub(crate) async fn is_drained(self, run: &Run) -> Result<bool> {
        Ok(if_found(self.client.pool_by_name(run, DRAINED).await)?.is_some())
    }

    fn described(self, status: &str) -> catalog::Host {
        let (named, cluster_id, status) = (self.named.clone(), self.site.cluster.id.clone(), Some(status.into()));
        catalog::Host { named, cluster_id, address: None, status, cpus: None, memory: None, free_memory: None }
    }

    /// In a cluster a stopped VM counts too, since it can only start where it is. One called `ignored` does not.
    async fn load(self, run: &Run, ignored: Option<&str>) -> Result<Load> {
        let node = self.client.node(run).await?;
        let (memory, mut present) = (node.kib.saturating_mul(1024), Vec::new());
        let mut free = if self.site.is_cluster { memory } else { self.client.free_memory(run).await? };
        if self.site.is_cluster {
            for domain in self.domains(run, Age::Recent).await?.iter().filter(|it| Some(it.name()) != ignored) {
                free = free.saturating_sub(hardware::read(domain.current())?.memory.0);
                present.push(domain.handle.uuid);
            }
        }
        let host = self.described(if self.is_drained(run).await? { "drained" } else { "up" });
        let (cpus, memory, free_memory) = (Some(node.cpus.into()), Some(Size(memory)), Some(Size(free)));
        Ok(Load { host: catalog::Host { cpus, memory, free_memory, ..host }, present })
    }

    pub(crate) async fn set_drain(self, run: &Run, drain: Drain) -> Result<()> {
        let mark = if_found(self.client.pool_by_name(run, DRAINED).await)?;
        match (drain, mark) {
            (Drain::Undone, Some(mark)) => self.client.undefine_pool(run, &mark).await?,
            (Drain::Begun | Drain::Complete, None) => {
                let target = Element::new("target").containing([Element::new("path").with_text("/glebe/drained")]);
                let pool = Element::new("pool").with("type", "dir");
                let pool = pool.containing([Element::new("name").with_text(DRAINED), target]);
                self.client.define_pool(run, &pool.to_string()).await?;
            }
            _ => {}
        }
        if self.is_drained(run).await? == (drain == Drain::Undone) {
            return Err(Error::failed("libvirt reported success, but the host's mark has not changed"));
        }
        if drain == Drain::Complete { self.site.clear_all_leftovers(run).await } else { Ok(()) }
    }

    /// Refuses a VM that needs what this host lacks.
    async fn check_takes(self, run: &Run, vm: &NewVm<'_>, wanted: &Hardware) -> Result<()> {
        let template = &vm.template.template;
        if template.id != BLANK && self.listed_volume(run, &template.id).await?.is_none() {
            return Err(Error::refused(format!("It lacks the template `{}`.", template.name)));
        }
        let pools = self.storage_domains(run).await?;
        for wanted in vm.spec.disks.iter().filter_map(|disk| disk.storage.as_ref()) {
            if !pools.iter().any(|pool| wanted.matches(&pool.named)) {
                return Err(Error::refused(format!("It has no running pool `{wanted}`.")));
            }
        }
        if let Some(medium) = vm.spec.cdrom.as_ref().filter(|medium| !medium.is_empty())
            && !self.media(run).await?.iter().any(|it| it.named.answers_to(medium))
        {
            return Err(Error::refused(format!("It lacks the CD `{medium}`.")));
        }
        for profile in vm.profiles.values() {
            self.check_connects(run, &profile.named.id).await?;
        }
        self.check_hardware(run, &hardware::initial(), wanted).await
    }
}

/// A refusal as a reason, and any other failure as it is.
pub(crate) fn as_obstacle(checked: Result<()>) -> Result<Option<String>> {
    match checked {
        Err(error) if error.kind() == ErrorKind::Refused => Ok(Some(error.chain())),
        other => other.map(|()| None),
    }
}

impl Libvirt {
    async fn loads(&self, run: &Run, ignored: Option<&str>) -> Result<Vec<Load>> {
        let answers = self.ask(run, |host| host.load(run, ignored)).await?;
        let silent =
            answers.silent.iter().map(|(host, _)| Load { host: host.described("unreachable"), present: vec![] });
        Ok(silent.chain(answers.given.into_iter().map(|(_, load)| load)).collect())
    }

    pub(super) async fn describe_hosts(&self, run: &Run, ignored: Option<&str>) -> Result<Vec<catalog::Host>> {
        let loads = self.loads(run, ignored).await?;
        Ok(with_arrivals(loads, &self.notes.lock().arrivals))
    }

    /// The emptiest host without an obstacle, which counts the VM from now on if `uuid` is given.
    pub(super) async fn choose_host(
        &self,
        run: &Run,
        (name, uuid): (&str, Option<Uuid>),
        hardware: &Hardware,
        obstacles: &BTreeMap<String, String>,
    ) -> Result<Host<'_>> {
        let (loads, cpus, memory) = (self.loads(run, Some(name)).await?, hardware.cpus().into(), hardware.memory);
        let arrivals = &mut self.notes.lock().arrivals;
        arrivals.retain(|it| it.at.elapsed() < SHOWS_WITHIN && Some(it.uuid) != uuid);
        let hosts = with_arrivals(loads, arrivals);
        let Some(index) = Room::of(&hosts).place(cpus, memory, |index| !obstacles.contains_key(&hosts[index].named.id))
        else {
            return Err(Error::refused(format!(
                "no host can take it. {}",
                explain_refusal(&hosts, cpus, memory, obstacles)
            )));
        };
        let host = &hosts[index].named.name;
        arrivals.extend(uuid.map(|uuid| Arrival { uuid, host: host.clone(), memory, at: Instant::now() }));
        self.host_named(host)
    }

    /// The host for a new VM. One host alone takes whatever it is given, as far as libvirt does.
    pub(crate) async fn place(&self, run: &Run, vm: &NewVm<'_>, uuid: Option<Uuid>) -> Result<Host<'_>> {
        let wanted = &vm.hardware.over(&hardware::initial());
        if let Some(host) = self.each_host().next().filter(|_| !self.is_cluster) {
            if host.is_drained(run).await? {
                return Err(Error::refused(format!("its host is drained; run `glebe host undrain {}`", host.name())));
            }
            return host.check_takes(run, vm, wanted).await.map(|()| host);
        }
        let answers = self.ask(run, |host| async move { as_obstacle(host.check_takes(run, vm, wanted).await) }).await?;
        let obstacles = answers.given.into_iter().filter_map(|(host, it)| Some((host.name().into(), it?))).collect();
        self.choose_host(run, (vm.name, uuid), wanted, &obstacles).await
    }

    /// The `<cpu>` that every host can give a guest, so that it can migrate to any.
    pub(crate) async fn common_cpu(&self, run: &Run, asked: Host<'_>) -> Result<Element> {
        let offers = self.ask(run, |host| host.capabilities(run)).await?.all()?;
        let own = |offer: &Element| {
            let mode = offer.find("cpu")?.all("mode").find(|mode| mode.is("name", "host-model"))?;
            Some(Element::new("cpu").with("mode", "custom").containing(mode.children().cloned()).to_string())
        };
        let cpus: Vec<_> = offers.iter().filter_map(|(_, offer)| own(offer)).collect();
        let common =
            asked.client.common_cpu(run, None, Some("x86_64"), Some("q35"), Some(self.domain_type()), &cpus).await;
        Element::parse(&common.map_err(|error| {
            Error::new(error.kind(), "the hosts have no CPU model in common")
                .caused_by(error)
                .with_hint("Set `cpu_model`.")
        })?)
    }
}

fn with_arrivals(loads: Vec<Load>, arrivals: &[Arrival]) -> Vec<catalog::Host> {
    let count = |Load { host, present }: Load| {
        let coming = arrivals.iter().filter(|it| it.host == host.named.name && !present.contains(&it.uuid));
        let promised: u64 = coming.filter(|it| it.at.elapsed() < SHOWS_WITHIN).map(|it| it.memory.0).sum();
        catalog::Host { free_memory: host.free_memory.map(|free| Size(free.0.saturating_sub(promised))), ..host }
    };
    loads.into_iter().map(count).collect()
}
