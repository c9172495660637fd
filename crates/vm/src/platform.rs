//! The seam below the executor: what one kind of hypervisor or cloud must provide.
//!
//! Every write returns only when its work has ended, and leaves a state that can be planned from if it is cut short. The executor
//! reads the result back, so a platform need not, except to give a better reason for a failure.

use std::any::Any;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use glebe_core::{Error, Result, Run};

use crate::library::Library;
use crate::{Action, Catalog, CloudInit, Disk, DiskEdit, Hosting, NewDisk, NewVm, Problem, Rules, Summary, Vm};

/// Narrows a listing. Each condition is exact.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only VMs of this name.
    pub name: Option<String>,
    /// Only VMs with this tag.
    pub tag: Option<String>,
    /// Spares the requests for single VMs. `reboot_required` may then be set although nothing that is staged differs.
    pub is_rough: bool,
}

/// The end of the copying of a template. If it fails, the VM may be gone.
pub type Copying<'a> = BoxFuture<'a, Result<()>>;

/// Observes one VM and performs one step.
#[async_trait]
pub trait Platform: Catalog + Hosting + Any {
    /// What it can do and at what cost.
    fn rules(&self) -> &'static Rules;

    /// Text that tells this site from every other.
    fn identity(&self) -> &str;

    /// Whether a stored `identity` is this site's, which may read differently to another account.
    fn is_known_as(&self, identity: &str) -> bool {
        self.identity() == identity
    }

    /// Its disks apart from VMs, if it has such.
    fn disks(&self) -> Option<&dyn Disks>;

    /// Its images, templates and snapshots.
    fn library(&self) -> &dyn Library;

    /// The VM with this id. `None` means that it certainly does not exist.
    async fn observe(&self, run: &Run, id: &str) -> Result<Option<Vm>>;

    /// The same for a refresh of many VMs in turn, which a platform may answer from one listing.
    async fn glance(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.observe(run, id).await
    }

    /// The id of the cluster for a VM that names none, where there are several.
    fn home_cluster(&self) -> Option<&str> {
        None
    }

    /// Why this VM could not be made, for reasons that the rules do not show. It writes nothing.
    async fn objections_to_creation(&self, _run: &Run, _vm: &NewVm<'_>) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// `vm` with what a listing leaves out, and only a change of its hardware needs.
    async fn complete(&self, _run: &Run, vm: Vm) -> Result<Vm> {
        Ok(vm)
    }

    /// What this system asks of the hardware of a VM in the cluster with this id.
    async fn demands(&self, _run: &Run, _os_type: Option<&str>, _cluster_id: &str) -> Result<crate::Demands> {
        Ok(crate::Demands::default())
    }

    /// Fails if what was not found may only be hidden from this account. Ask before forgetting an object for good.
    async fn confirm_absence(&self, _run: &Run) -> Result<()> {
        Ok(())
    }

    /// The VMs that pass the filter.
    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>>;

    /// The same as far as its hosts answer, and those that do not.
    async fn list_partly(&self, run: &Run, filter: &Filter) -> Result<(Vec<Summary>, Vec<crate::OutOfReach>)> {
        Ok((self.list(run, filter).await?, Vec::new()))
    }

    /// Takes the host with this id out of service, or back.
    async fn set_drain(&self, _run: &Run, _host_id: &str, _drain: crate::Drain) -> Result<()> {
        Err(Error::refused(format!("the platform `{}` has no hosts to drain", self.rules().platform)))
    }

    /// The way to a running guest's console.
    async fn console(&self, _run: &Run, _vm: &Vm) -> Result<crate::Console> {
        Err(Error::refused(format!("Glebe opens no console on the platform `{}`", self.rules().platform)))
    }

    /// Makes a VM and returns its id, which `accepted` is told as early as possible.
    async fn create(&self, run: &Run, vm: &NewVm<'_>, accepted: &(dyn for<'a> Fn(&'a str) + Sync)) -> Result<String>;

    /// What [`Self::create`] has left running, on a platform that copies in the background.
    fn copying<'a>(&'a self, _run: &'a Run, _id: &'a str) -> Option<Copying<'a>> {
        None
    }

    /// Makes a disk for the VM with this id, without attaching it, and returns its id.
    async fn allocate(&self, run: &Run, _vm_id: &str, disk: &NewDisk) -> Result<String> {
        let disks = self.disks().ok_or_else(|| Error::refused("the platform cannot make disks"))?;
        disks.create(run, disk, &|_| ()).await
    }

    /// Does for `half_made` whatever [`Self::create`] had yet to do when it was cut short.
    async fn resume_creation(&self, _run: &Run, _half_made: &Vm, _vm: &NewVm<'_>) -> Result<()> {
        Ok(())
    }

    /// Stores what a VM that has never run will tell its guest.
    async fn initialize(&self, run: &Run, vm: &Vm, cloud_init: &CloudInit) -> Result<()>;

    /// Why this action would be refused, for reasons that the rules and [`Vm`] do not show. It writes nothing.
    async fn objection(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>>;

    /// Performs one action on `vm`, which was observed just now. Others may be under way, as far as the rules allow.
    async fn perform(&self, run: &Run, vm: &Vm, action: &Action) -> Result<()>;

    /// Tries each service that the login has not proved. It writes nothing.
    async fn services(&self, run: &Run) -> Vec<crate::ServiceCheck> {
        crate::services::try_listings(self, run).await
    }

    /// Ends the session.
    async fn close(&self);
}

/// Disks that exist apart from any VM.
#[async_trait]
pub trait Disks: Send + Sync {
    /// The disk with this id. `None` means that it certainly does not exist.
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Disk>>;

    /// Every disk that holds a guest's data.
    async fn list(&self, run: &Run) -> Result<Vec<Disk>>;

    /// The disks with this alias.
    async fn find(&self, run: &Run, alias: &str) -> Result<Vec<Disk>>;

    /// The one of them that the VM with this id has made.
    async fn find_made_for(&self, run: &Run, vm_id: &str, alias: &str) -> Result<Option<Disk>> {
        let mark = Some(crate::DiskMark::MadeFor(vm_id.into()));
        Ok(self.find(run, alias).await?.into_iter().find(|disk| disk.mark == mark))
    }

    /// The disks with this alias that belong to no VM and no template.
    async fn find_unattached(&self, run: &Run, alias: &str) -> Result<Vec<Disk>>;

    /// The names of whatever holds the disk. Empty only if it is certainly unattached.
    async fn holders(&self, run: &Run, id: &str) -> Result<Vec<String>>;

    /// Makes a disk and returns its id, which `accepted` is told as early as possible.
    async fn create(&self, run: &Run, disk: &NewDisk, accepted: &(dyn for<'a> Fn(&'a str) + Sync)) -> Result<String>;

    /// Why this change would be refused, for reasons that the rules and [`Disk`] do not show. It writes nothing.
    async fn objection(&self, _run: &Run, _id: &str, _edit: &DiskEdit) -> Result<Option<String>> {
        Ok(None)
    }

    /// Changes a disk.
    async fn edit(&self, run: &Run, id: &str, edit: &DiskEdit) -> Result<()>;

    /// Deletes a disk.
    async fn delete(&self, run: &Run, id: &str) -> Result<()>;
}
