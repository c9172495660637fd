//! The data sources that list many objects, each from one listing.

use glebe_core::text::suggest;
use glebe_tfplugin::{Attr, Context, DataSource, Diagnostic, Diagnostics, Path, Result, block, object};
use glebe_vm::catalog::{Cluster, Host};
use glebe_vm::{Filter, Keyword, Status, Summary};
use wildmatch::WildMatch;

use super::number;
use crate::provider::{Glebe, reading};
use crate::values::{Reader, name_and_id, shown};

block! {
    /// The VMs that pass every filter that is given, in the order of their names. Finding none is no error.
    pub struct VmsModel {
        /// Only VMs of this name, in which `*` stands for any text and `?` for one character.
        optional name: String,
        /// Only VMs in the cluster of this name.
        optional cluster: String,
        /// Only VMs with this tag.
        optional tag: String,
        /// Only VMs in this status, such as `running` or `stopped`.
        optional status: String,
        /// Their ids.
        computed ids: Vec<String>,
        /// Their names.
        computed names: Vec<String>,
        /// What a listing knows of each. The data source `glebe_vm` has the devices and addresses.
        computed vms: Vec<ListedVm>,
    }

    /// The hosts that pass every filter that is given, in the order of their names. An account that may not see hosts
    /// finds none.
    pub struct HostsModel {
        /// Only hosts in the cluster of this name.
        optional cluster: String,
        /// Only hosts in this status, in the platform's word, such as `up` or `maintenance`.
        optional status: String,
        /// Their ids.
        computed ids: Vec<String>,
        /// Their names.
        computed names: Vec<String>,
        /// What is known of each.
        computed hosts: Vec<ListedHost>,
    }
}

object! {
    /// A VM. CPU and memory are those that the guest has now.
    pub struct ListedVm {
        /// Its id.
        id: String,
        /// Its name.
        name: String,
        /// What it is doing, as for the resource.
        status: String,
        /// The name of its cluster.
        cluster: String,
        /// The id of its cluster.
        cluster_id: String,
        /// The host that it runs on.
        host: String,
        /// CPU sockets.
        cpu_sockets: i64,
        /// Cores per socket.
        cpu_cores: i64,
        /// Threads per core.
        cpu_threads: i64,
        /// The guest's memory, such as `"8GiB"`.
        memory: String,
        /// Whether staged and running settings differ.
        reboot_required: bool,
    }

    /// A hypervisor.
    pub struct ListedHost {
        /// Its id.
        id: String,
        /// Its name.
        name: String,
        /// The platform's word for its condition.
        status: String,
        /// The name of its cluster.
        cluster: String,
        /// The id of its cluster.
        cluster_id: String,
        /// Where the platform reaches it.
        address: String,
        /// Its CPU threads.
        cpus: i64,
        /// Its memory, in bytes.
        memory: i64,
        /// The memory that more VMs could have, in bytes.
        free_memory: i64,
    }
}

fn cannot_list(what: &'static str) -> impl FnOnce(glebe_core::Error) -> Diagnostic {
    move |error| {
        Diagnostic::error(format!("Cannot list the {what}: {}", error.chain()), error.hint().unwrap_or_default())
    }
}

/// The clusters that `filter` lets through.
async fn clusters(cx: &Context<Glebe>, filter: &Attr<String>) -> Result<Vec<Cluster>> {
    let mut all = cx.provider().catalog()?.clusters(&reading(cx)).await.map_err(cannot_list("clusters"))?;
    let Some(name) = filter.known() else { return Ok(all) };
    check_cluster(cx, name).await?;
    all.retain(|cluster| cluster.named.name == *name);
    Ok(all)
}

/// A name that no cluster has is surely a slip, and must not read as "no VMs".
async fn check_cluster(cx: &Context<Glebe>, name: &str) -> Result<()> {
    let known = cx.provider().site()?.cluster_names(&reading(cx)).await.map_err(cannot_list("clusters"))?;
    if known.iter().any(|known| known == name) {
        return Ok(());
    }
    let hint = suggest(name, known.iter().map(String::as_str));
    Err(Diagnostic::error(format!("There is no cluster `{name}`"), hint).at(Path::root("cluster")).into())
}

pub(crate) struct VmsSource;

impl DataSource<Glebe> for VmsSource {
    const NAME: &'static str = "glebe_vms";
    type Model = VmsModel;

    fn validate(&self, config: &VmsModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.wanted_status().err().unwrap_or_default());
    }

    async fn read(&self, cx: &Context<Glebe>, config: VmsModel) -> Result<VmsModel> {
        let (status, glob) = (config.wanted_status()?, config.name.known().map(|name| WildMatch::new(name)));
        if let Some(name) = config.cluster.known() {
            check_cluster(cx, name).await?;
        }
        let filter = Filter { tag: config.tag.known().cloned(), ..Filter::default() };
        let mut vms = cx.provider().site()?.list(&reading(cx), &filter).await.map_err(cannot_list("VMs"))?;
        vms.retain(|vm| {
            glob.as_ref().is_none_or(|glob| glob.matches(&vm.name))
                && status.is_none_or(|status| status == vm.status)
                && config.cluster.known().is_none_or(|name| *name == vm.cluster.name)
        });
        vms.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        Ok(VmsModel {
            ids: Attr::Known(vms.iter().map(|vm| vm.id.clone()).collect()),
            names: Attr::Known(vms.iter().map(|vm| vm.name.clone()).collect()),
            vms: Attr::Known(vms.into_iter().map(listed_vm).collect()),
            ..config
        })
    }
}

impl VmsModel {
    fn wanted_status(&self) -> Result<Option<Status>> {
        let mut reader = Reader::default();
        let status = reader.parse("status", &self.status, |word| Status::parse(word));
        reader.finish().map(|_| status)
    }
}

fn listed_vm(vm: Summary) -> ListedVm {
    ListedVm {
        id: vm.id.into(),
        name: vm.name.into(),
        status: shown(Some(vm.status)),
        cluster: vm.cluster.name.into(),
        cluster_id: vm.cluster.id.into(),
        host: name_and_id(vm.host.as_ref()).0,
        cpu_sockets: i64::from(vm.hardware.sockets).into(),
        cpu_cores: i64::from(vm.hardware.cores).into(),
        cpu_threads: i64::from(vm.hardware.threads).into(),
        memory: shown(Some(vm.hardware.memory)),
        reboot_required: vm.reboot_required.into(),
    }
}

pub(crate) struct HostsSource;

impl DataSource<Glebe> for HostsSource {
    const NAME: &'static str = "glebe_hosts";
    type Model = HostsModel;

    async fn read(&self, cx: &Context<Glebe>, config: HostsModel) -> Result<HostsModel> {
        let clusters = clusters(cx, &config.cluster).await?;
        let cluster_of = |host: &Host| clusters.iter().map(|it| &it.named).find(|it| it.id == host.cluster_id);
        let mut hosts = cx.provider().catalog()?.hosts(&reading(cx)).await.map_err(cannot_list("hosts"))?;
        hosts.retain(|host| config.cluster.is_null() || cluster_of(host).is_some());
        if let Some(status) = config.status.known() {
            // The platform's words are no closed set, so a slip can only be suspected.
            let seen = || hosts.iter().filter_map(|host| host.status.as_deref());
            if !hosts.is_empty() && !seen().any(|word| word == status) {
                let warning = Diagnostic::warning(format!("No host is `{status}`"), suggest(status, seen()));
                cx.warn(warning.at(Path::root("status")));
            }
            hosts.retain(|host| host.status.as_ref() == Some(status));
        }
        hosts.sort_by(|a, b| a.named.name.cmp(&b.named.name));
        let listed = |host: &Host| ListedHost {
            id: host.named.id.clone().into(),
            name: host.named.name.clone().into(),
            status: host.status.clone().into(),
            cluster: name_and_id(cluster_of(host)).0,
            cluster_id: host.cluster_id.clone().into(),
            address: host.address.clone().into(),
            cpus: number(host.cpus),
            memory: number(host.memory.map(|size| size.0)),
            free_memory: number(host.free_memory.map(|size| size.0)),
        };
        Ok(HostsModel {
            ids: Attr::Known(hosts.iter().map(|host| host.named.id.clone()).collect()),
            names: Attr::Known(hosts.iter().map(|host| host.named.name.clone()).collect()),
            hosts: Attr::Known(hosts.iter().map(listed).collect()),
            ..config
        })
    }
}
