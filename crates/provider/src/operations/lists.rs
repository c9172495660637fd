//! What `terraform query` finds: VMs and disks.
//!
//! A result is read as an import by its bare id is, so the configuration generated from it plans no change.

use futures_util::{StreamExt, TryStreamExt, stream};
use glebe_core::Run;
use glebe_core::text::suggest;
use glebe_tfplugin::{Attr, Context, Diagnostic, Diagnostics, Found, List, Path, Result, block};
use glebe_vm::{Disk, Disks, Filter, Site};
use wildmatch::WildMatch;

use crate::library::DiskModel;
use crate::object::Managed;
use crate::provider::{Glebe, reading};
use crate::vm::{VmModel, VmResource};

const CONCURRENT_READS: usize = 10;

block! {
    /// Finds VMs for `terraform query`, in the order of their names. A VM must pass every filter that is given.
    ///
    /// Results have no `disk_attachment` or `nic` blocks, so generated configuration leaves those devices alone.
    pub struct VmQuery {
        /// Its name, in which `*` stands for any text and `?` for any one character.
        optional name: String,
        /// The name of its cluster.
        optional cluster: String,
        /// A tag that it has.
        optional tag: String,
    }

    /// Finds disks for `terraform query`, in the order of their aliases. A disk must pass every filter that is given.
    ///
    /// Directly mapped volumes are left out, since they cannot be a `glebe_disk`.
    pub struct DiskQuery {
        /// Its alias, in which `*` stands for any text and `?` for any one character.
        optional alias: String,
        /// If true, only disks that belong to no VM and no template.
        optional unattached: bool,
    }
}

pub(super) struct VmList;

impl List<Glebe> for VmList {
    type Resource = VmResource;
    type Config = VmQuery;

    async fn list(&self, cx: &Context<Glebe>, query: VmQuery) -> Result<Vec<Found<VmModel>>> {
        let (site, run) = (cx.provider().site()?, reading(cx));
        let filter = Filter { tag: query.tag.into_known(), ..Filter::default() };
        let mut vms = site.list(&run, &filter).await.map_err(failed("VMs"))?;
        if let Some(cluster) = query.cluster.known() {
            check_cluster(site, &run, cluster).await?;
            vms.retain(|vm| vm.cluster.name == *cluster);
        }
        let pattern = pattern(&query.name);
        vms.retain(|vm| pattern.matches(&vm.name));
        vms.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        let state = |id: String| VmModel { id: id.into(), site: site.identity().into(), ..VmModel::default() };
        Ok(vms.into_iter().map(|vm| Found { name: vm.name, state: state(vm.id) }).collect())
    }
}

/// A misspelt cluster would look like an empty one.
async fn check_cluster(site: &dyn Site, run: &Run, name: &str) -> Result<()> {
    let clusters = site.cluster_names(run).await.map_err(failed("clusters"))?;
    let names = || clusters.iter().map(String::as_str);
    if names().any(|known| known == name) {
        return Ok(());
    }
    let summary = format!("Cannot list VMs: there is no cluster `{name}`");
    Err(Diagnostic::error(summary, suggest(name, names())).at(Path::root("cluster")).into())
}

pub(super) struct DiskList;

impl List<Glebe> for DiskList {
    type Resource = Managed<DiskModel>;
    type Config = DiskQuery;

    async fn list(&self, cx: &Context<Glebe>, query: DiskQuery) -> Result<Vec<Found<DiskModel>>> {
        let (site, run) = (cx.provider().site()?, reading(cx));
        let Some(store) = site.disks() else { return Ok(Vec::new()) };
        let mut disks = store.list(&run).await.map_err(failed("disks"))?;
        let pattern = pattern(&query.alias);
        disks.retain(|disk| disk.size.is_some() && pattern.matches(&disk.alias));
        disks.sort_by(|a, b| (&a.alias, &a.id).cmp(&(&b.alias, &b.id)));
        if query.unattached == Attr::Known(true) {
            disks = unattached(store, &run, &disks).await.map_err(failed("unattached disks"))?;
        }
        let state = |id: String| DiskModel { id: id.into(), site: site.identity().into(), ..DiskModel::default() };
        Ok(disks.into_iter().map(|disk| Found { name: disk.alias, state: state(disk.id) }).collect())
    }
}

/// Asks once for each alias of the `sorted` disks, since the disks of one template's VMs share theirs.
async fn unattached(store: &dyn Disks, run: &Run, sorted: &[Disk]) -> glebe_core::Result<Vec<Disk>> {
    let namesakes = sorted.chunk_by(|a, b| a.alias == b.alias).filter_map(<[Disk]>::first);
    let searches: Vec<_> = namesakes.map(|disk| store.find_unattached(run, &disk.alias)).collect();
    let free: Vec<Disk> = stream::iter(searches).buffered(CONCURRENT_READS).try_concat().await?;
    Ok(sorted.iter().filter(|disk| free.iter().any(|other| other.id == disk.id)).cloned().collect())
}

fn pattern(given: &Attr<String>) -> WildMatch {
    WildMatch::new(given.known().map_or("*", String::as_str))
}

fn failed(what: &str) -> impl FnOnce(glebe_core::Error) -> Diagnostics {
    move |error| {
        Diagnostic::error(format!("Cannot list {what}: {}", error.chain()), error.hint().unwrap_or_default()).into()
    }
}
