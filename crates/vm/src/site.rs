//! The seam above the executor: work on whole VMs, wherever they are.

use std::any::Any;
use std::time::Duration;

use async_trait::async_trait;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Result, Run};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::StorageDomain;
use crate::encoding::seconds;
use crate::library::Library;
use crate::plan::{Change, Plan};
use crate::{
    Catalog, Departure, DiskOwnership, Disks, Drain, Filter, HostSummary, Named, Outcome, Rates, Reference, Rules,
    Summary, Vm, VmSpec,
};

/// One place that runs VMs. The provider and the CLI know nothing else.
#[async_trait]
pub trait Site: Send + Sync {
    /// What it can do and at what cost.
    fn rules(&self) -> &Rules;

    /// The rules that hold for one of its VMs.
    fn rules_of(&self, _vm: &Vm) -> &Rules {
        self.rules()
    }

    /// Text that tells this site from every other.
    fn identity(&self) -> &str;

    /// Whether a stored `identity` is this site's, which may read differently to another account.
    fn is_known_as(&self, identity: &str) -> bool {
        self.identity() == identity
    }

    /// What specs can refer to. It fails on a site that is made of others, each with its own.
    fn catalog(&self) -> Result<&dyn Catalog>;

    /// The names of the clusters that its VMs can be in.
    async fn cluster_names(&self, run: &Run) -> Result<Vec<String>> {
        Ok(self.catalog()?.clusters(run).await?.into_iter().map(|cluster| cluster.named.name).collect())
    }

    /// The places that can hold disks. With `afresh`, a listing that is not recent is read again.
    async fn storage_domains(&self, run: &Run, afresh: bool) -> Result<Vec<StorageDomain>> {
        let catalog = self.catalog()?;
        if afresh {
            catalog.refresh();
        }
        catalog.storage_domains(run).await
    }

    /// The rules that hold for a disk in this place.
    fn rules_of_storage(&self, _storage: Option<&Named>) -> &Rules {
        self.rules()
    }

    /// Its disks apart from VMs, if it has such.
    fn disks(&self) -> Option<&dyn Disks>;

    /// Its images, templates and snapshots.
    fn library(&self) -> &dyn Library;

    /// The platform itself, for resources that it alone has. A remote site has none.
    fn platform(&self) -> Option<&dyn Any>;

    /// The VM with this id. `None` means that it certainly does not exist.
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Vm>>;

    /// The same for a refresh of many VMs in turn. The answer may be as old as the first of them.
    async fn glance(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        self.get(run, id).await
    }

    /// Fails if what was not found may only be hidden from this account. Ask before forgetting an object for good.
    async fn confirm_absence(&self, run: &Run) -> Result<()>;

    /// The VMs that pass the filter. It fails rather than leave one out.
    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>>;

    /// The same as far as the site can be reached, and the VMs that it could not ask about.
    async fn list_partly(&self, run: &Run, filter: &Filter) -> Result<(Vec<Summary>, Vec<OutOfReach>)> {
        Ok((self.list(run, filter).await?, Vec::new()))
    }

    /// The one VM with this id or name.
    async fn find(&self, run: &Run, id_or_name: &str) -> Outcome<Vm>;

    /// Checks as much of a new VM's spec as is given, and tells what stands in the way of its name. It writes nothing.
    async fn preview_creation(&self, run: &Run, spec: &VmSpec) -> Outcome<Option<crate::plan::Namesake>>;

    /// What it takes to bring `vm`, as observed earlier, to `spec`. It writes nothing.
    async fn preview(&self, run: &Run, vm: &Vm, spec: &VmSpec) -> Outcome<Plan>;

    /// Checks that `vm`, as observed earlier, can be deleted. It writes nothing.
    async fn preview_deletion(&self, run: &Run, vm: &Vm, deletion: &Deletion) -> Outcome<()>;

    /// Makes a VM, or finishes the one that an earlier try left.
    async fn create(&self, run: &Run, spec: &VmSpec, witness: &dyn Witness) -> Outcome<Converged>;

    /// Makes the `announced` changes towards `spec` and leaves the rest alone. It stops rather than do more.
    async fn converge(&self, run: &Run, id: &str, spec: &VmSpec, announced: &[Change]) -> Outcome<Converged>;

    /// Starts, stops or moves a VM. Returns whether there was anything to do.
    async fn power(&self, run: &Run, id: &str, request: &PowerRequest) -> Outcome<bool>;

    /// Deletes a VM and the disks that it owns. A VM that is gone already is no error.
    async fn delete(&self, run: &Run, id: &str, deletion: &Deletion) -> Outcome<()>;

    /// Its hosts, by name.
    async fn hosts(&self, run: &Run) -> Result<Vec<HostSummary>>;

    /// Where each VM of the host with this name would go. It writes nothing.
    async fn preview_drain(&self, run: &Run, host: &str) -> Outcome<Vec<Departure>>;

    /// Takes the host with this name out of service, or back. It moves no VM.
    async fn set_drain(&self, run: &Run, host: &str, drain: Drain) -> Outcome<()>;

    /// Moves one VM of that plan off the host. Returns the name of the host that it has come to.
    async fn evacuate(&self, run: &Run, host: &str, departure: &Departure) -> Outcome<String>;

    /// What putting the VM back to the snapshot of this description or id would lose. It writes nothing.
    async fn preview_reversion(&self, run: &Run, vm_id: &str, snapshot: &str) -> Outcome<Reversion>;

    /// Does that, unless it would now lose anything else.
    async fn revert(&self, run: &Run, vm_id: &str, announced: &Reversion) -> Outcome<()>;

    /// The way to a running guest's console.
    async fn console(&self, run: &Run, vm: &Vm) -> Result<Console>;

    /// What a VM uses now.
    async fn rates(&self, run: &Run, id: &str) -> Result<Rates>;

    /// Tries each service that the login has not proved. It writes nothing.
    async fn services(&self, run: &Run) -> Result<Vec<crate::ServiceCheck>>;

    /// Ends the session.
    async fn close(&self);
}

/// The putting back of a VM to a snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reversion {
    /// Which snapshot.
    pub snapshot_id: String,
    /// What is lost, a sentence for each.
    pub losses: Vec<String>,
}

/// A guest's console.
pub enum Console {
    /// Its serial port.
    Serial(tokio::io::DuplexStream),
    /// A file for `remote-viewer`, with a password that holds for a short time.
    ViewerFile(glebe_core::SecretString),
}

/// A VM in a part of a site that does not answer. Without a name it stands for whatever VMs a host has.
#[derive(Clone, Debug)]
pub struct OutOfReach {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The part.
    pub zone: String,
    /// What is wrong with that part.
    pub reason: String,
}

impl OutOfReach {
    /// The error for work that cannot do without `vms`, if there are any.
    pub fn refuse(vms: &[Self]) -> Result<()> {
        let Some(first) = vms.first() else { return Ok(()) };
        if first.name.is_empty() {
            let message = format!("the VMs of host `{}` are unknown: {}", first.zone, first.reason);
            return Err(Error::failed(message)
                .with_hint("Bring it back. Until then, name a VM of another host, or choose one with --on."));
        }
        let names = quoted_list(vms.iter().filter(|vm| vm.zone == first.zone).map(|vm| &vm.name));
        let message = format!("zone `{}`, which has {names}, cannot be asked: {}", first.zone, first.reason);
        Err(Error::failed(message).with_hint("`glebe zone tree` shows which zones answer."))
    }
}

/// Told about a new VM as it takes shape, so that no failure can lose it.
pub trait Witness: Sync {
    /// The VM exists under this id.
    fn created(&self, id: &str);

    /// The VM was just seen like this.
    fn observed(&self, vm: &Vm);
}

impl Witness for () {
    fn created(&self, _: &str) {}

    fn observed(&self, _: &Vm) {}
}

/// A VM that matches its spec.
#[derive(Debug)]
pub struct Converged {
    /// The VM as last read.
    pub vm: Vm,
    /// Whether the wait for an address ran out.
    pub address_missing: bool,
}

/// The terms on which a VM may be deleted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    /// Whether the user's guard is on. Then only a half-made VM that has never run may go.
    pub protected: bool,
    /// Which disks go with it.
    #[serde(rename = "claims")]
    pub ownership: DiskOwnership,
    /// How long the guest may take to shut down.
    #[serde(with = "seconds")]
    #[schema(value_type = f64, minimum = 0)]
    pub shutdown_limit: Duration,
}

/// An operator's order.
#[derive(Clone, Debug)]
pub enum PowerRequest {
    /// Start or resume.
    Start,
    /// Shut down gracefully within this time.
    Shutdown(Duration),
    /// Cut the power.
    Stop,
    /// Restart gracefully.
    Reboot,
    /// Move to this host, or to one of the platform's choice.
    Migrate(Option<Reference>),
}
