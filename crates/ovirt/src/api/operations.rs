//! Generated from `models/ovirt.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! The requests of the oVirt engine, as values. The type of each says whether it may be repeated.

use super::types::*;
use super::wire::{Method, Once, Operation, Recoverable, SERVICE, Safe};

/// `GET /`
pub fn get_api() -> Operation<Api, Safe> {
    Operation::new(SERVICE, Method::GET, &[])
}

/// `GET /datacenters`
pub fn list_data_centers() -> Operation<DataCenters, Safe> {
    Operation::new(SERVICE, Method::GET, &["datacenters"])
}

/// `GET /clusters`
pub fn list_clusters() -> Operation<Clusters, Safe> {
    Operation::new(SERVICE, Method::GET, &["clusters"])
}

/// `GET /hosts`
pub fn list_hosts() -> Operation<Hosts, Safe> {
    Operation::new(SERVICE, Method::GET, &["hosts"])
}

/// The options of [`list_hosts_following`].
#[derive(Clone, Debug, Default)]
pub struct ListHostsFollowingQuery {
    pub follow: Option<String>,
}

/// `GET /hosts`
pub fn list_hosts_following(query: ListHostsFollowingQuery) -> Operation<Hosts, Safe> {
    Operation::new(SERVICE, Method::GET, &["hosts"]).query("follow", query.follow)
}

/// `GET /hosts/{host}`
pub fn get_host(host: &str) -> Operation<Host, Safe> {
    Operation::new(SERVICE, Method::GET, &["hosts", host])
}

/// `POST /hosts/{host}/deactivate`
pub fn deactivate_host(host: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["hosts", host, "deactivate"]).body(body)
}

/// `POST /hosts/{host}/activate`
pub fn activate_host(host: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["hosts", host, "activate"]).body(body)
}

/// `GET /storagedomains`
pub fn list_storage_domains() -> Operation<StorageDomains, Safe> {
    Operation::new(SERVICE, Method::GET, &["storagedomains"])
}

/// `GET /operatingsystems`
pub fn list_operating_systems() -> Operation<OperatingSystemInfos, Safe> {
    Operation::new(SERVICE, Method::GET, &["operatingsystems"])
}

/// `GET /openstacknetworkproviders`
pub fn list_network_providers() -> Operation<NetworkProviders, Safe> {
    Operation::new(SERVICE, Method::GET, &["openstacknetworkproviders"])
}

/// `GET /jobs/{job}`
pub fn get_job(job: &str) -> Operation<Job, Safe> {
    Operation::new(SERVICE, Method::GET, &["jobs", job])
}

/// The options of [`list_jobs`].
#[derive(Clone, Debug, Default)]
pub struct ListJobsQuery {
    pub search: Option<String>,
}

/// `GET /jobs`
pub fn list_jobs(query: ListJobsQuery) -> Operation<Jobs, Safe> {
    Operation::new(SERVICE, Method::GET, &["jobs"]).query("search", query.search)
}

/// The options of [`list_events`].
#[derive(Clone, Debug, Default)]
pub struct ListEventsQuery {
    pub search: Option<String>,
}

/// `GET /events`
pub fn list_events(query: ListEventsQuery) -> Operation<Events, Safe> {
    Operation::new(SERVICE, Method::GET, &["events"]).query("search", query.search)
}

/// The options of [`search_vms_following`].
#[derive(Clone, Debug, Default)]
pub struct SearchVmsFollowingQuery {
    pub search: Option<String>,
    pub follow: Option<String>,
    pub max: Option<String>,
    pub all_content: Option<bool>,
}

/// `GET /vms`
pub fn search_vms_following(query: SearchVmsFollowingQuery) -> Operation<Vms, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms"])
        .query("search", query.search)
        .query("follow", query.follow)
        .query("max", query.max)
        .query("all_content", query.all_content)
}

/// The options of [`list_vms`].
#[derive(Clone, Debug, Default)]
pub struct ListVmsQuery {
    pub search: Option<String>,
    pub case_sensitive: Option<bool>,
}

/// `GET /vms`
pub fn list_vms(query: ListVmsQuery) -> Operation<Vms, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms"])
        .query("search", query.search)
        .query("case_sensitive", query.case_sensitive)
}

/// The options of [`get_vm`].
#[derive(Clone, Debug, Default)]
pub struct GetVmQuery {
    pub follow: Option<String>,
    pub next_run: Option<bool>,
    pub all_content: Option<bool>,
}

/// `GET /vms/{vm}`
pub fn get_vm(vm: &str, query: GetVmQuery) -> Operation<Vm, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm])
        .query("follow", query.follow)
        .query("next_run", query.next_run)
        .query("all_content", query.all_content)
}

/// The options of [`add_vm`].
#[derive(Clone, Debug, Default)]
pub struct AddVmQuery {
    pub clone: Option<bool>,
}

/// `POST /vms`
///
/// A repeat is refused for its name, so the caller chooses the id and looks for that.
pub fn add_vm(query: AddVmQuery, body: &Vm) -> Operation<Vm, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms"]).query("clone", query.clone).body(body)
}

/// The options of [`update_vm`].
#[derive(Clone, Debug, Default)]
pub struct UpdateVmQuery {
    pub next_run: Option<bool>,
}

/// `PUT /vms/{vm}`
///
/// It discards staged devices that it does not name again, and without `next_run` all else that is staged.
pub fn update_vm(vm: &str, query: UpdateVmQuery, body: &Vm) -> Operation<Vm, Safe> {
    Operation::new(SERVICE, Method::PUT, &["vms", vm]).query("next_run", query.next_run).body(body)
}

/// `DELETE /vms/{vm}`
///
/// It destroys every disk that is still attached.
pub fn remove_vm(vm: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["vms", vm])
}

/// `POST /vms/{vm}/start`
pub fn start_vm(vm: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "start"]).body(body)
}

/// `POST /vms/{vm}/shutdown`
///
/// In any status but `up`, and so when repeated, it cuts the power.
pub fn shutdown_vm(vm: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "shutdown"]).body(body)
}

/// `POST /vms/{vm}/stop`
pub fn stop_vm(vm: &str, body: &Action) -> Operation<Action, Safe> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "stop"]).body(body)
}

/// `POST /vms/{vm}/reboot`
pub fn reboot_vm(vm: &str, body: &Action) -> Operation<Action, Once> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "reboot"]).body(body)
}

/// `POST /vms/{vm}/migrate`
pub fn migrate_vm(vm: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "migrate"]).body(body)
}

/// `GET /vms/{vm}/tags`
pub fn list_vm_tags(vm: &str) -> Operation<Tags, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "tags"])
}

/// `POST /vms/{vm}/tags`
pub fn add_vm_tag(vm: &str, body: &Link) -> Operation<Tag, Safe> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "tags"]).body(body)
}

/// `DELETE /vms/{vm}/tags/{tag}`
pub fn remove_vm_tag(vm: &str, tag: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["vms", vm, "tags", tag])
}

/// `GET /vms/{vm}/reporteddevices`
pub fn list_reported_devices(vm: &str) -> Operation<ReportedDevices, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "reporteddevices"])
}

/// `GET /vms/{vm}/cdroms`
pub fn list_cdroms(vm: &str) -> Operation<Cdroms, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "cdroms"])
}

/// The options of [`get_cdrom`].
#[derive(Clone, Debug, Default)]
pub struct GetCdromQuery {
    pub current: Option<bool>,
}

/// `GET /vms/{vm}/cdroms/{drive}`
pub fn get_cdrom(vm: &str, drive: &str, query: GetCdromQuery) -> Operation<Cdrom, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "cdroms", drive]).query("current", query.current)
}

/// The options of [`update_cdrom`].
#[derive(Clone, Debug, Default)]
pub struct UpdateCdromQuery {
    pub current: Option<bool>,
}

/// `PUT /vms/{vm}/cdroms/{drive}`
///
/// Without `current` it is an update of the VM, and discards what is staged.
pub fn update_cdrom(vm: &str, drive: &str, query: UpdateCdromQuery, body: &Cdrom) -> Operation<Cdrom, Safe> {
    Operation::new(SERVICE, Method::PUT, &["vms", vm, "cdroms", drive]).query("current", query.current).body(body)
}

/// The options of [`list_consoles`].
#[derive(Clone, Debug, Default)]
pub struct ListConsolesQuery {
    pub current: Option<bool>,
}

/// `GET /vms/{vm}/graphicsconsoles`
pub fn list_consoles(vm: &str, query: ListConsolesQuery) -> Operation<GraphicsConsoles, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "graphicsconsoles"]).query("current", query.current)
}

/// `POST /vms/{vm}/graphicsconsoles/{console}/remoteviewerconnectionfile`
///
/// Each call sets a new password, which holds for two minutes.
pub fn open_console(vm: &str, console: &str, body: &Action) -> Operation<ViewerFile, Safe> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "graphicsconsoles", console, "remoteviewerconnectionfile"])
        .body(body)
}

/// `GET /vms/{vm}/diskattachments`
pub fn list_attachments(vm: &str) -> Operation<DiskAttachments, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "diskattachments"])
}

/// `POST /vms/{vm}/diskattachments`
///
/// Only for an existing disk, since a new one would be made again by a repeat.
pub fn add_attachment(vm: &str, body: &DiskAttachment) -> Operation<DiskAttachment, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "diskattachments"]).body(body)
}

/// `PUT /vms/{vm}/diskattachments/{disk}`
///
/// The change lands in the background, after a reply with the old values.
pub fn update_attachment(vm: &str, disk: &str, body: &DiskAttachment) -> Operation<DiskAttachment, Recoverable> {
    Operation::new(SERVICE, Method::PUT, &["vms", vm, "diskattachments", disk]).body(body)
}

/// The options of [`remove_attachment`].
#[derive(Clone, Debug, Default)]
pub struct RemoveAttachmentQuery {
    pub detach_only: Option<bool>,
}

/// `DELETE /vms/{vm}/diskattachments/{disk}`
pub fn remove_attachment(vm: &str, disk: &str, query: RemoveAttachmentQuery) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["vms", vm, "diskattachments", disk])
        .query("detach_only", query.detach_only)
}

/// `GET /vms/{vm}/nics`
pub fn list_nics(vm: &str) -> Operation<Nics, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "nics"])
}

/// `POST /vms/{vm}/nics`
pub fn add_nic(vm: &str, body: &Nic) -> Operation<Nic, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "nics"]).body(body)
}

/// `PUT /vms/{vm}/nics/{nic}`
pub fn update_nic(vm: &str, nic: &str, body: &Nic) -> Operation<Nic, Safe> {
    Operation::new(SERVICE, Method::PUT, &["vms", vm, "nics", nic]).body(body)
}

/// `POST /vms/{vm}/nics/{nic}/activate`
pub fn activate_nic(vm: &str, nic: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "nics", nic, "activate"]).body(body)
}

/// `POST /vms/{vm}/nics/{nic}/deactivate`
pub fn deactivate_nic(vm: &str, nic: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "nics", nic, "deactivate"]).body(body)
}

/// `DELETE /vms/{vm}/nics/{nic}`
pub fn remove_nic(vm: &str, nic: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["vms", vm, "nics", nic])
}

/// The options of [`list_vms_following`].
#[derive(Clone, Debug, Default)]
pub struct ListVmsFollowingQuery {
    pub follow: Option<String>,
    pub search: Option<String>,
}

/// `GET /vms`
pub fn list_vms_following(query: ListVmsFollowingQuery) -> Operation<Vms, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms"]).query("follow", query.follow).query("search", query.search)
}

/// `GET /clusters/{cluster}/networks`
pub fn list_cluster_networks(cluster: &str) -> Operation<Networks, Safe> {
    Operation::new(SERVICE, Method::GET, &["clusters", cluster, "networks"])
}

/// `GET /networks`
pub fn list_networks() -> Operation<Networks, Safe> {
    Operation::new(SERVICE, Method::GET, &["networks"])
}

/// `GET /networks/{network}`
pub fn get_network(network: &str) -> Operation<Network, Safe> {
    Operation::new(SERVICE, Method::GET, &["networks", network])
}

/// `POST /networks`
///
/// It makes a vNIC profile too and, with `external_provider`, the provider's network.
pub fn add_network(body: &Network) -> Operation<Network, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["networks"]).body(body)
}

/// `PUT /networks/{network}`
///
/// It does not reach the provider's network.
pub fn update_network(network: &str, body: &Network) -> Operation<Network, Safe> {
    Operation::new(SERVICE, Method::PUT, &["networks", network]).body(body)
}

/// `DELETE /networks/{network}`
///
/// It takes the network's profiles along, and leaves the provider's network.
pub fn remove_network(network: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["networks", network])
}

/// `POST /clusters/{cluster}/networks`
///
/// Unless `required` is false, hosts that lack the network stop being operational.
pub fn attach_network(cluster: &str, body: &Network) -> Operation<Network, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["clusters", cluster, "networks"]).body(body)
}

/// `DELETE /clusters/{cluster}/networks/{network}`
pub fn detach_network(cluster: &str, network: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["clusters", cluster, "networks", network])
}

/// `GET /vnicprofiles`
pub fn list_vnic_profiles() -> Operation<VnicProfiles, Safe> {
    Operation::new(SERVICE, Method::GET, &["vnicprofiles"])
}

/// `GET /vnicprofiles/{profile}`
pub fn get_vnic_profile(profile: &str) -> Operation<VnicProfile, Safe> {
    Operation::new(SERVICE, Method::GET, &["vnicprofiles", profile])
}

/// `POST /vnicprofiles`
pub fn add_vnic_profile(body: &VnicProfile) -> Operation<VnicProfile, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vnicprofiles"]).body(body)
}

/// `PUT /vnicprofiles/{profile}`
pub fn update_vnic_profile(profile: &str, body: &VnicProfile) -> Operation<VnicProfile, Safe> {
    Operation::new(SERVICE, Method::PUT, &["vnicprofiles", profile]).body(body)
}

/// `DELETE /vnicprofiles/{profile}`
pub fn remove_vnic_profile(profile: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["vnicprofiles", profile])
}

/// `GET /tags`
pub fn list_tags() -> Operation<Tags, Safe> {
    Operation::new(SERVICE, Method::GET, &["tags"])
}

/// `POST /tags`
pub fn add_tag(body: &Tag) -> Operation<Tag, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["tags"]).body(body)
}

/// `GET /tags/{tag}`
pub fn get_tag(tag: &str) -> Operation<Tag, Safe> {
    Operation::new(SERVICE, Method::GET, &["tags", tag])
}

/// `PUT /tags/{tag}`
pub fn update_tag(tag: &str, body: &Tag) -> Operation<Tag, Safe> {
    Operation::new(SERVICE, Method::PUT, &["tags", tag]).body(body)
}

/// `DELETE /tags/{tag}`
///
/// It also removes the tags below it, and takes them all off whatever carries them.
pub fn remove_tag(tag: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["tags", tag])
}

/// `GET /clusters/{cluster}/affinitygroups`
pub fn list_affinity_groups(cluster: &str) -> Operation<AffinityGroups, Safe> {
    Operation::new(SERVICE, Method::GET, &["clusters", cluster, "affinitygroups"])
}

/// `POST /clusters/{cluster}/affinitygroups`
pub fn add_affinity_group(cluster: &str, body: &AffinityGroup) -> Operation<AffinityGroup, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["clusters", cluster, "affinitygroups"]).body(body)
}

/// `PUT /clusters/{cluster}/affinitygroups/{group}`
///
/// A list of members replaces the old one.
pub fn update_affinity_group(cluster: &str, group: &str, body: &AffinityGroup) -> Operation<AffinityGroup, Safe> {
    Operation::new(SERVICE, Method::PUT, &["clusters", cluster, "affinitygroups", group]).body(body)
}

/// `POST /clusters/{cluster}/affinitygroups/{group}/vms`
pub fn join_affinity_group(cluster: &str, group: &str, body: &Link) -> Operation<Link, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["clusters", cluster, "affinitygroups", group, "vms"]).body(body)
}

/// `DELETE /clusters/{cluster}/affinitygroups/{group}`
pub fn remove_affinity_group(cluster: &str, group: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["clusters", cluster, "affinitygroups", group])
}

/// `GET /templates`
pub fn list_templates() -> Operation<Templates, Safe> {
    Operation::new(SERVICE, Method::GET, &["templates"])
}

/// The options of [`get_template`].
#[derive(Clone, Debug, Default)]
pub struct GetTemplateQuery {
    pub all_content: Option<bool>,
}

/// `GET /templates/{template}`
pub fn get_template(template: &str, query: GetTemplateQuery) -> Operation<Template, Safe> {
    Operation::new(SERVICE, Method::GET, &["templates", template]).query("all_content", query.all_content)
}

/// The options of [`add_template`].
#[derive(Clone, Debug, Default)]
pub struct AddTemplateQuery {
    pub seal: Option<bool>,
}

/// `POST /templates`
///
/// The engine chooses the id, and a repeat would make another version.
pub fn add_template(query: AddTemplateQuery, body: &Template) -> Operation<Template, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["templates"]).query("seal", query.seal).body(body)
}

/// `PUT /templates/{template}`
pub fn update_template(template: &str, body: &Template) -> Operation<Template, Safe> {
    Operation::new(SERVICE, Method::PUT, &["templates", template]).body(body)
}

/// `DELETE /templates/{template}`
pub fn remove_template(template: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["templates", template])
}

/// `GET /templates/{template}/diskattachments`
pub fn list_template_attachments(template: &str) -> Operation<DiskAttachments, Safe> {
    Operation::new(SERVICE, Method::GET, &["templates", template, "diskattachments"])
}

/// `GET /templates/{template}/nics`
pub fn list_template_nics(template: &str) -> Operation<Nics, Safe> {
    Operation::new(SERVICE, Method::GET, &["templates", template, "nics"])
}

/// `GET /vms/{vm}/snapshots`
pub fn list_snapshots(vm: &str) -> Operation<Snapshots, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "snapshots"])
}

/// `POST /vms/{vm}/snapshots`
///
/// The engine chooses the id, and a repeat would take another.
pub fn add_snapshot(vm: &str, body: &Snapshot) -> Operation<Snapshot, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "snapshots"]).body(body)
}

/// `DELETE /vms/{vm}/snapshots/{snapshot}`
pub fn remove_snapshot(vm: &str, snapshot: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["vms", vm, "snapshots", snapshot])
}

/// `POST /vms/{vm}/snapshots/{snapshot}/restore`
///
/// Deletes every later snapshot.
pub fn restore_snapshot(vm: &str, snapshot: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["vms", vm, "snapshots", snapshot, "restore"]).body(body)
}

/// `GET /vms/{vm}/snapshots/{snapshot}/disks`
pub fn list_snapshot_disks(vm: &str, snapshot: &str) -> Operation<Disks, Safe> {
    Operation::new(SERVICE, Method::GET, &["vms", vm, "snapshots", snapshot, "disks"])
}

/// The options of [`list_disks`].
#[derive(Clone, Debug, Default)]
pub struct ListDisksQuery {
    pub search: Option<String>,
}

/// `GET /disks`
pub fn list_disks(query: ListDisksQuery) -> Operation<Disks, Safe> {
    Operation::new(SERVICE, Method::GET, &["disks"]).query("search", query.search)
}

/// The options of [`search_disks_following`].
#[derive(Clone, Debug, Default)]
pub struct SearchDisksFollowingQuery {
    pub search: Option<String>,
    pub follow: Option<String>,
}

/// `GET /disks`
pub fn search_disks_following(query: SearchDisksFollowingQuery) -> Operation<Disks, Safe> {
    Operation::new(SERVICE, Method::GET, &["disks"]).query("search", query.search).query("follow", query.follow)
}

/// The options of [`get_disk`].
#[derive(Clone, Debug, Default)]
pub struct GetDiskQuery {
    pub all_content: Option<bool>,
}

/// `GET /disks/{disk}`
///
/// Only with `all_content` does it list the disk's VMs.
pub fn get_disk(disk: &str, query: GetDiskQuery) -> Operation<Disk, Safe> {
    Operation::new(SERVICE, Method::GET, &["disks", disk]).query("all_content", query.all_content)
}

/// `POST /disks`
///
/// The caller chooses the id and looks for that.
pub fn add_disk(body: &Disk) -> Operation<Disk, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["disks"]).body(body)
}

/// `PUT /disks/{disk}`
///
/// The change lands in the background, after a reply with the old values.
pub fn update_disk(disk: &str, body: &Disk) -> Operation<Disk, Recoverable> {
    Operation::new(SERVICE, Method::PUT, &["disks", disk]).body(body)
}

/// `POST /disks/{disk}/move`
pub fn move_disk(disk: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["disks", disk, "move"]).body(body)
}

/// `DELETE /disks/{disk}`
///
/// It also destroys a disk that is attached to a stopped VM.
pub fn remove_disk(disk: &str) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["disks", disk])
}

/// `GET /imagetransfers`
pub fn list_transfers() -> Operation<ImageTransfers, Safe> {
    Operation::new(SERVICE, Method::GET, &["imagetransfers"])
}

/// `GET /imagetransfers/{transfer}`
pub fn get_transfer(transfer: &str) -> Operation<ImageTransfer, Safe> {
    Operation::new(SERVICE, Method::GET, &["imagetransfers", transfer])
}

/// `POST /imagetransfers`
pub fn add_transfer(body: &ImageTransfer) -> Operation<ImageTransfer, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["imagetransfers"]).body(body)
}

/// `POST /imagetransfers/{transfer}/finalize`
pub fn finalize_transfer(transfer: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["imagetransfers", transfer, "finalize"]).body(body)
}

/// `POST /imagetransfers/{transfer}/cancel`
///
/// After a cancelled upload the engine removes the disk.
pub fn cancel_transfer(transfer: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["imagetransfers", transfer, "cancel"]).body(body)
}
