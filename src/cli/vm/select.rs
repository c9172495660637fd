//! Which VMs a command is about.

use std::path::PathBuf;

use anyhow::Result;
use glebe_core::text::suggest;
use glebe_core::{Error, Run};
use glebe_vm::{Filter, OutOfReach, Site, Summary};
use wildmatch::WildMatch;

use super::state_file;
use crate::cli::terminal::say;

/// A VM must pass every kind of selector that is given.
#[derive(clap::Args)]
pub struct Selectors {
    /// Names, ids, or globs with * and ?
    #[arg(value_name = "VM")]
    patterns: Vec<String>,
    /// Only VMs with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only VMs in this cluster
    #[arg(long)]
    cluster: Option<String>,
    /// Only VMs that run on this host
    #[arg(long, value_name = "HOST")]
    on: Option<String>,
    /// Only VMs with staged changes that wait for a reboot, or whose restart was cut short
    #[arg(long)]
    pending: bool,
    /// Only the VMs of this Terraform state; - is standard input
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

/// What the selectors make of a site.
pub struct Found {
    /// By name.
    pub selected: Vec<Summary>,
    /// The VMs that could not be asked, and might be selected.
    pub in_doubt: Vec<OutOfReach>,
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

fn is_on(vm: &Summary, host: &str) -> bool {
    vm.host.as_ref().is_some_and(|own| own.name == host)
}

/// A misspelt host must not read as an empty one.
async fn check_host(site: &dyn Site, run: &Run, name: &str, vms: &[Summary]) -> Result<()> {
    if vms.iter().any(|vm| is_on(vm, name)) {
        return Ok(());
    }
    let hosts = site.hosts(run).await?;
    // A zone puts the way to a host in front of its name.
    if hosts.iter().any(|host| host.name.rsplit('/').next() == Some(name)) {
        return Ok(());
    }
    let hint = suggest(name, hosts.iter().map(|host| host.name.as_str()));
    Err(Error::invalid(format!("there is no host `{name}`")).with_hint(hint).into())
}

impl Selectors {
    /// Refuses to take "nothing said" for "every VM".
    pub fn require_any(&self) -> Result<()> {
        if self.patterns.is_empty()
            && self.tag.is_none()
            && self.cluster.is_none()
            && self.on.is_none()
            && !self.pending
            && self.state.is_none()
        {
            let hint = "Give names or globs, --tag, --cluster, --on, --pending or --state. '*' selects every VM.";
            return Err(Error::invalid("no VMs are selected").with_hint(hint).into());
        }
        Ok(())
    }

    /// Whether exactly one VM is named outright.
    pub fn names_one(&self) -> bool {
        matches!(self.patterns.as_slice(), [only] if !is_glob(only))
    }

    /// Whether only VMs that wait for a reboot are meant. Then it is an ordinary outcome that there are none.
    pub fn wants_pending(&self) -> bool {
        self.pending
    }

    /// The selected VMs, by name.
    pub async fn select(&self, site: &dyn Site, run: &Run) -> Result<Vec<Summary>> {
        let Found { selected, in_doubt } = self.find(site, run).await?;
        OutOfReach::refuse(&in_doubt)?;
        Ok(selected)
    }

    /// Every VM of the site, and the selected ones by name. It fails if one that might be selected cannot be asked.
    pub async fn all_and_selected(&self, site: &dyn Site, run: &Run) -> Result<(Vec<Summary>, Vec<Summary>)> {
        let (all, in_doubt) = site.list_partly(run, &Filter::default()).await?;
        let Found { selected, in_doubt } = self.choose(site, run, all.clone(), in_doubt).await?;
        OutOfReach::refuse(&in_doubt)?;
        Ok((all, selected))
    }

    pub async fn find(&self, site: &dyn Site, run: &Run) -> Result<Found> {
        let (vms, in_doubt) = self.candidates(site, run).await?;
        self.choose(site, run, vms, in_doubt).await
    }

    /// A VM that is named outright costs one search. Only a full listing finds an id, or suggests another name.
    async fn candidates(&self, site: &dyn Site, run: &Run) -> Result<(Vec<Summary>, Vec<OutOfReach>)> {
        if self.names_one() && self.state.is_none() {
            let filter = Filter { name: self.patterns.first().cloned(), ..Filter::default() };
            let (vms, in_doubt) = site.list_partly(run, &filter).await?;
            if !vms.is_empty() || !in_doubt.is_empty() {
                return Ok((vms, in_doubt));
            }
        }
        Ok(site.list_partly(run, &Filter::default()).await?)
    }

    async fn choose(
        &self,
        site: &dyn Site,
        run: &Run,
        mut vms: Vec<Summary>,
        mut in_doubt: Vec<OutOfReach>,
    ) -> Result<Found> {
        // Any VM may be on a host that does not answer.
        let mut silent_hosts: Vec<_> = in_doubt.extract_if(.., |it| it.name.is_empty()).collect();
        if let Some(name) = &self.on {
            silent_hosts.retain(|host| host.zone == *name);
            check_host(site, run, name, &vms).await?;
        }
        let keys = vms.iter().map(|vm| (&vm.name, &vm.id)).chain(in_doubt.iter().map(|vm| (&vm.name, &vm.id)));
        let keys: Vec<_> = keys.collect();
        match self.check_names(&keys) {
            Ok(()) if !self.patterns.is_empty() && !self.patterns.iter().any(|it| is_glob(it)) => silent_hosts.clear(),
            Err(unknown) if silent_hosts.is_empty() => return Err(self.explain_absence(site, run, unknown).await),
            _ => {}
        }

        if let Some(path) = &self.state {
            let instances = state_file::read(path)?;
            let recorded = instances.iter().filter(|instance| instance.kind == "glebe_vm");
            let recorded: Vec<_> =
                recorded.filter_map(|vm| Some((vm.text("id")?, vm.text("name").unwrap_or_default()))).collect();
            in_doubt.retain(|vm| recorded.iter().any(|(id, _)| *id == vm.id));
            let is_here = |id: &str| vms.iter().any(|vm| vm.id == id) || in_doubt.iter().any(|vm| vm.id == id);
            for (id, name) in recorded.iter().filter(|(id, _)| !is_here(id)) {
                say(&format!("warning: VM `{name}` ({id}) is in the state but not on this site"));
            }
            vms.retain(|vm| recorded.iter().any(|(id, _)| *id == vm.id));
        }
        if let Some(name) = &self.cluster {
            let clusters = site.cluster_names(run).await?;
            let names = || clusters.iter().map(String::as_str);
            if !names().any(|known| known == name) {
                return Err(Error::invalid(format!("there is no cluster `{name}`"))
                    .with_hint(suggest(name, names()))
                    .into());
            }
            vms.retain(|vm| vm.cluster.name == *name);
        }
        if let Some(tag) = &self.tag {
            let (tagged, unasked) =
                site.list_partly(run, &Filter { tag: self.tag.clone(), ..Filter::default() }).await?;
            // A zone may have fallen silent since the first listing.
            in_doubt.extend(unasked.into_iter().filter(|lost| vms.iter().any(|vm| vm.id == lost.id)));
            if tagged.is_empty() && in_doubt.is_empty() {
                say(&format!("warning: no VM has the tag `{tag}`"));
            }
            vms.retain(|vm| tagged.iter().any(|other| other.id == vm.id));
        }
        let globs: Vec<_> = self.patterns.iter().map(|pattern| (pattern, WildMatch::new(pattern))).collect();
        let is_named = |name: &str, id: &str| {
            globs.is_empty() || globs.iter().any(|(text, glob)| glob.matches(name) || *text == id)
        };
        vms.retain(|vm| is_named(&vm.name, &vm.id));
        in_doubt.retain(|vm| is_named(&vm.name, &vm.id));
        in_doubt.sort_by(|a, b| (&a.zone, &a.name).cmp(&(&b.zone, &b.name)));
        in_doubt.extend(silent_hosts);
        vms.retain(|vm| self.on.as_ref().is_none_or(|name| is_on(vm, name)));
        vms.retain(|vm| vm.reboot_required || vm.is_restarting || !self.pending);
        vms.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        Ok(Found { selected: vms, in_doubt })
    }

    /// A zone may know a VM that it does not manage.
    async fn explain_absence(&self, site: &dyn Site, run: &Run, unknown: anyhow::Error) -> anyhow::Error {
        let (Some(zone), [name]) = (super::zone_of(site), self.patterns.as_slice()) else { return unknown };
        zone.check_is_not_unmanaged(run, name).await.map_or_else(Into::into, |()| unknown)
    }

    /// `vms` are names with their ids.
    fn check_names(&self, vms: &[(&String, &String)]) -> Result<()> {
        let is_missing = |name: &&String| !is_glob(name) && !vms.iter().any(|(known, id)| known == name || id == name);
        match self.patterns.iter().find(is_missing) {
            Some(name) => {
                let hint = suggest(name, vms.iter().map(|(known, _)| known.as_str()));
                Err(Error::invalid(format!("there is no VM `{name}`")).with_hint(hint).into())
            }
            None => Ok(()),
        }
    }

    /// Refuses a name that stands for several VMs, as it can across data centers.
    pub fn check_unambiguous(&self, vms: &[Summary]) -> Result<()> {
        for name in &self.patterns {
            let namesakes: Vec<_> = vms.iter().filter(|vm| vm.name == *name).collect();
            if namesakes.len() > 1 {
                let lines: String = namesakes
                    .iter()
                    .map(|vm| {
                        let zone = vm.location.as_ref().map(|it| format!(" of zone `{}`", it.zone)).unwrap_or_default();
                        format!("\n  {} in cluster `{}`{zone}", vm.id, vm.cluster.name)
                    })
                    .collect();
                let error = Error::invalid(format!("{} VMs are called `{name}`", namesakes.len()));
                return Err(error.with_hint(format!("Choose by id or with --cluster:{lines}")).into());
            }
        }
        Ok(())
    }
}
