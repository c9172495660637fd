//! Generated from `models/ovirt.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! The requests of the oVirt engine, as values. The type of each says whether it may be repeated.

use super::types::*;
use super::wire::{Method, Once, Operation, Recoverable, Safe};

/// `GET /`
pub fn get_api() -> Operation<Api, Safe> {
    Operation::new(Method::GET, &[])
}

/// `GET /datacenters`
pub fn list_data_centers() -> Operation<DataCenters, Safe> {
    Operation::new(Method::GET, &["datacenters"])
}

/// `GET /clusters`
pub fn list_clusters() -> Operation<Clusters, Safe> {
    Operation::new(Method::GET, &["clusters"])
}

/// `GET /clusters/{cluster}/networks`
pub fn list_cluster_networks(cluster: &str) -> Operation<Networks, Safe> {
    Operation::new(Method::GET, &["clusters", cluster, "networks"])
}

/// `GET /hosts`
pub fn list_hosts() -> Operation<Hosts, Safe> {
    Operation::new(Method::GET, &["hosts"])
}

/// `GET /storagedomains`
pub fn list_storage_domains() -> Operation<StorageDomains, Safe> {
    Operation::new(Method::GET, &["storagedomains"])
}

/// `GET /networks`
pub fn list_networks() -> Operation<Networks, Safe> {
    Operation::new(Method::GET, &["networks"])
}

/// `GET /vnicprofiles`
pub fn list_vnic_profiles() -> Operation<VnicProfiles, Safe> {
    Operation::new(Method::GET, &["vnicprofiles"])
}

/// `GET /operatingsystems`
pub fn list_operating_systems() -> Operation<OperatingSystemInfos, Safe> {
    Operation::new(Method::GET, &["operatingsystems"])
}

/// `GET /templates`
pub fn list_templates() -> Operation<Templates, Safe> {
    Operation::new(Method::GET, &["templates"])
}

/// `GET /templates/{template}`
pub fn get_template(template: &str) -> Operation<Template, Safe> {
    Operation::new(Method::GET, &["templates", template])
}

/// `GET /templates/{template}/diskattachments`
pub fn list_template_attachments(template: &str) -> Operation<DiskAttachments, Safe> {
    Operation::new(Method::GET, &["templates", template, "diskattachments"])
}

/// `GET /templates/{template}/nics`
pub fn list_template_nics(template: &str) -> Operation<Nics, Safe> {
    Operation::new(Method::GET, &["templates", template, "nics"])
}

/// `GET /jobs/{job}`
pub fn get_job(job: &str) -> Operation<Job, Safe> {
    Operation::new(Method::GET, &["jobs", job])
}

/// The options of [`list_jobs`].
#[derive(Clone, Debug, Default)]
pub struct ListJobsQuery {
    pub search: Option<String>,
}

/// `GET /jobs`
pub fn list_jobs(query: ListJobsQuery) -> Operation<Jobs, Safe> {
    Operation::new(Method::GET, &["jobs"]).query("search", query.search)
}

/// The options of [`list_events`].
#[derive(Clone, Debug, Default)]
pub struct ListEventsQuery {
    pub search: Option<String>,
}

/// `GET /events`
pub fn list_events(query: ListEventsQuery) -> Operation<Events, Safe> {
    Operation::new(Method::GET, &["events"]).query("search", query.search)
}

/// The options of [`list_vms`].
#[derive(Clone, Debug, Default)]
pub struct ListVmsQuery {
    pub search: Option<String>,
    pub case_sensitive: Option<bool>,
}

/// `GET /vms`
pub fn list_vms(query: ListVmsQuery) -> Operation<Vms, Safe> {
    Operation::new(Method::GET, &["vms"]).query("search", query.search).query("case_sensitive", query.case_sensitive)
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
    Operation::new(Method::GET, &["vms", vm])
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
    Operation::new(Method::POST, &["vms"]).query("clone", query.clone).body(body)
}

/// The options of [`update_vm`].
#[derive(Clone, Debug, Default)]
pub struct UpdateVmQuery {
    pub next_run: Option<bool>,
}

/// `PUT /vms/{vm}`
///
/// Without `next_run` it discards what is staged.
pub fn update_vm(vm: &str, query: UpdateVmQuery, body: &Vm) -> Operation<Vm, Safe> {
    Operation::new(Method::PUT, &["vms", vm]).query("next_run", query.next_run).body(body)
}

/// `DELETE /vms/{vm}`
///
/// It destroys every disk that is still attached.
pub fn remove_vm(vm: &str) -> Operation<Action, Recoverable> {
    Operation::new(Method::DELETE, &["vms", vm])
}

/// `POST /vms/{vm}/start`
pub fn start_vm(vm: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "start"]).body(body)
}

/// `POST /vms/{vm}/shutdown`
///
/// In any status but `up`, and so when repeated, it cuts the power.
pub fn shutdown_vm(vm: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "shutdown"]).body(body)
}

/// `POST /vms/{vm}/stop`
pub fn stop_vm(vm: &str, body: &Action) -> Operation<Action, Safe> {
    Operation::new(Method::POST, &["vms", vm, "stop"]).body(body)
}

/// `POST /vms/{vm}/reboot`
pub fn reboot_vm(vm: &str, body: &Action) -> Operation<Action, Once> {
    Operation::new(Method::POST, &["vms", vm, "reboot"]).body(body)
}

/// `POST /vms/{vm}/migrate`
pub fn migrate_vm(vm: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "migrate"]).body(body)
}

/// `GET /vms/{vm}/snapshots`
pub fn list_snapshots(vm: &str) -> Operation<Snapshots, Safe> {
    Operation::new(Method::GET, &["vms", vm, "snapshots"])
}

/// `GET /vms/{vm}/snapshots/{snapshot}/disks`
pub fn list_snapshot_disks(vm: &str, snapshot: &str) -> Operation<Disks, Safe> {
    Operation::new(Method::GET, &["vms", vm, "snapshots", snapshot, "disks"])
}

/// `GET /vms/{vm}/diskattachments`
pub fn list_attachments(vm: &str) -> Operation<DiskAttachments, Safe> {
    Operation::new(Method::GET, &["vms", vm, "diskattachments"])
}

/// `POST /vms/{vm}/diskattachments`
///
/// Only for an existing disk, since a new one would be made again by a repeat.
pub fn add_attachment(vm: &str, body: &DiskAttachment) -> Operation<DiskAttachment, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "diskattachments"]).body(body)
}

/// `PUT /vms/{vm}/diskattachments/{disk}`
///
/// The change lands in the background, after a reply with the old values.
pub fn update_attachment(vm: &str, disk: &str, body: &DiskAttachment) -> Operation<DiskAttachment, Recoverable> {
    Operation::new(Method::PUT, &["vms", vm, "diskattachments", disk]).body(body)
}

/// The options of [`remove_attachment`].
#[derive(Clone, Debug, Default)]
pub struct RemoveAttachmentQuery {
    pub detach_only: Option<bool>,
}

/// `DELETE /vms/{vm}/diskattachments/{disk}`
pub fn remove_attachment(vm: &str, disk: &str, query: RemoveAttachmentQuery) -> Operation<Action, Recoverable> {
    Operation::new(Method::DELETE, &["vms", vm, "diskattachments", disk]).query("detach_only", query.detach_only)
}

/// The options of [`list_disks`].
#[derive(Clone, Debug, Default)]
pub struct ListDisksQuery {
    pub search: Option<String>,
}

/// `GET /disks`
pub fn list_disks(query: ListDisksQuery) -> Operation<Disks, Safe> {
    Operation::new(Method::GET, &["disks"]).query("search", query.search)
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
    Operation::new(Method::GET, &["disks", disk]).query("all_content", query.all_content)
}

/// `POST /disks`
///
/// The caller chooses the id and looks for that.
pub fn add_disk(body: &Disk) -> Operation<Disk, Recoverable> {
    Operation::new(Method::POST, &["disks"]).body(body)
}

/// `PUT /disks/{disk}`
///
/// The change lands in the background, after a reply with the old values.
pub fn update_disk(disk: &str, body: &Disk) -> Operation<Disk, Recoverable> {
    Operation::new(Method::PUT, &["disks", disk]).body(body)
}

/// `POST /disks/{disk}/move`
pub fn move_disk(disk: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(Method::POST, &["disks", disk, "move"]).body(body)
}

/// `DELETE /disks/{disk}`
///
/// It also destroys a disk that is attached to a stopped VM.
pub fn remove_disk(disk: &str) -> Operation<Action, Recoverable> {
    Operation::new(Method::DELETE, &["disks", disk])
}

/// `GET /vms/{vm}/nics`
pub fn list_nics(vm: &str) -> Operation<Nics, Safe> {
    Operation::new(Method::GET, &["vms", vm, "nics"])
}

/// `POST /vms/{vm}/nics`
pub fn add_nic(vm: &str, body: &Nic) -> Operation<Nic, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "nics"]).body(body)
}

/// `PUT /vms/{vm}/nics/{nic}`
pub fn update_nic(vm: &str, nic: &str, body: &Nic) -> Operation<Nic, Safe> {
    Operation::new(Method::PUT, &["vms", vm, "nics", nic]).body(body)
}

/// `POST /vms/{vm}/nics/{nic}/activate`
pub fn activate_nic(vm: &str, nic: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "nics", nic, "activate"]).body(body)
}

/// `POST /vms/{vm}/nics/{nic}/deactivate`
pub fn deactivate_nic(vm: &str, nic: &str, body: &Action) -> Operation<Action, Recoverable> {
    Operation::new(Method::POST, &["vms", vm, "nics", nic, "deactivate"]).body(body)
}

/// `DELETE /vms/{vm}/nics/{nic}`
pub fn remove_nic(vm: &str, nic: &str) -> Operation<Action, Recoverable> {
    Operation::new(Method::DELETE, &["vms", vm, "nics", nic])
}
