//! One method for each route.

use glebe_core::Owner;
use glebe_history::{Chart, Span};
use glebe_vm::plan::Plan;
use glebe_vm::{Departure, HostSummary, Reversion};
use reqwest::{Method, RequestBuilder};

use super::Client;
use crate::api::*;

impl Client {
    /// Which zone this is, and what the token allows.
    pub async fn whoami(&self) -> Reply<Identity> {
        self.send(self.request(Method::GET, &["whoami"])?).await
    }

    /// The zone and all below it.
    pub async fn info(&self) -> Reply<Info> {
        self.send(self.request(Method::GET, &["zones", "info"])?).await
    }

    /// Where a request would go.
    pub async fn select(&self, demand: &Demand) -> Reply<Selection> {
        self.preview(&["zones", "select"], demand.clone(), |demand| demand.vm.as_mut()).await
    }

    /// Every child.
    pub async fn children(&self) -> Reply<Vec<Child>> {
        self.all(&["zones"]).await
    }

    /// The child of that name.
    pub async fn child(&self, name: &str) -> Reply<Child> {
        self.send(self.request(Method::GET, &["zones", name])?).await
    }

    /// Links a child. Repeating it is no error.
    pub async fn add_child(&self, child: &ChildSettings) -> Reply<Child> {
        self.post(&["zones"], child).await
    }

    /// Changes the link of that name.
    pub async fn change_child(&self, name: &str, child: &ChildSettings) -> Reply<Child> {
        self.send(self.request(Method::PUT, &["zones", name])?.json(child)).await
    }

    /// Removes a link. With `force`, also one that leads to VMs.
    pub async fn delete_child(&self, name: &str, force: bool) -> Reply<()> {
        self.send_plain(self.request(Method::DELETE, &["zones", name])?.query(&[("force", force)])).await
    }

    /// Every token that is valid.
    pub async fn tokens(&self) -> Reply<Vec<Token>> {
        self.all(&["tokens"]).await
    }

    /// Makes a token.
    pub async fn add_token(&self, token: &Token) -> Reply<NewToken> {
        self.post(&["tokens"], token).await
    }

    /// Ends a token.
    pub async fn revoke_token(&self, name: &str) -> Reply<()> {
        self.send_plain(self.request(Method::DELETE, &["tokens", name])?).await
    }

    /// Tells the zone what a host has.
    pub async fn report(&self, report: &Report) -> Reply<Receipt> {
        self.post(&["reports"], report).await
    }

    pub(crate) async fn put_claim(&self, id: &str, demand: &Demand) -> Reply<Claim> {
        self.send(self.request(Method::PUT, &["claims", id])?.json(demand)).await
    }

    pub(crate) async fn claim(&self, id: &str) -> Reply<Claim> {
        self.send(self.request(Method::GET, &["claims", id])?).await
    }

    pub(crate) async fn delete_claim(&self, id: &str) -> Reply<()> {
        self.send_plain(self.request(Method::DELETE, &["claims", id])?).await
    }

    pub(crate) async fn vms(&self, query: &VmQuery, paging: &Paging) -> Reply<VmPage> {
        self.send(self.request(Method::GET, &["vms"])?.query(query).query(paging)).await
    }

    pub(crate) async fn vm(&self, id: &str) -> Reply<VmView> {
        self.send(self.request(Method::GET, &["vms", id])?).await
    }

    pub(crate) async fn metrics(&self, id: &str, span: Span) -> Reply<Chart> {
        let query = MetricsQuery::of(span);
        self.send(self.request(Method::GET, &["vms", id, "metrics"])?.query(&query)).await
    }

    pub(crate) async fn hosts(&self, paging: &Paging) -> Reply<Page<Host>> {
        self.send(self.request(Method::GET, &["hosts"])?.query(paging)).await
    }

    pub(crate) async fn put_vm(&self, id: &str, request: &VmRequest, owner: Option<Owner>) -> Reply<Job> {
        let mut request = self.request(Method::PUT, &["vms", id])?.json(request);
        if let Some(owner) = owner {
            request = request.header(OWNER_HEADER, owner.to_string());
        }
        self.send(request).await
    }

    pub(crate) async fn act(&self, id: &str, action: Action, request: &ActionRequest) -> Reply<Job> {
        self.post(&["vms", id, action.word()], request).await
    }

    pub(crate) async fn plan(&self, id: &str, request: &PlanRequest) -> Reply<Plan> {
        self.preview(&["vms", id, "plan"], request.clone(), |request| Some(&mut request.spec)).await
    }

    pub(crate) async fn check_deletion(&self, id: &str, request: &DeletionCheck) -> Reply<()> {
        self.send_plain(self.request(Method::POST, &["vms", id, "plan-deletion"])?.json(request)).await
    }

    pub(crate) async fn confirm(&self, id: &str) -> Reply<()> {
        self.send_plain(self.request(Method::POST, &["vms", id, "confirm"])?).await
    }

    pub(crate) async fn withdraw(&self, id: &str, handover: &Handover) -> Reply<Holding> {
        self.post(&["vms", id, "withdraw"], handover).await
    }

    /// Drops a VM from the zone's index, and leaves the VM itself alone.
    pub async fn forget(&self, id: &str) -> Reply<()> {
        self.send_plain(self.request(Method::POST, &["vms", id, "forget"])?).await
    }

    pub(crate) async fn job(&self, vm: &str, id: &str, query: &JobQuery) -> Reply<Job> {
        self.send(self.job_request(Method::GET, vm, id)?.query(query)).await
    }

    pub(crate) async fn cancel(&self, vm: &str, id: &str) -> Reply<Job> {
        self.send(self.job_request(Method::DELETE, vm, id)?).await
    }

    /// An operation's job has no VM.
    fn job_request(&self, method: Method, vm: &str, id: &str) -> Reply<RequestBuilder> {
        if vm.is_empty() {
            self.request(method, &["operations", id])
        } else {
            self.request(method, &["vms", vm, "jobs", id])
        }
    }

    pub(crate) async fn adopt(&self, id: &str, known_as: Option<Adopted>) -> Reply<Adopted> {
        self.post(&["vms", id, "adopt"], &AdoptionRequest { known_as }).await
    }

    pub(crate) async fn snapshots(&self, id: &str, query: &SnapshotQuery) -> Reply<Vec<SnapshotView>> {
        self.send(self.request(Method::GET, &["vms", id, "snapshots"])?.query(query)).await
    }

    pub(crate) async fn check_snapshot(&self, id: &str, check: &SnapshotCheck) -> Reply<()> {
        self.send_plain(self.request(Method::POST, &["vms", id, "plan-snapshot"])?.json(check)).await
    }

    pub(crate) async fn plan_reversion(&self, id: &str, check: &ReversionCheck) -> Reply<Reversion> {
        self.post(&["vms", id, "plan-revert"], check).await
    }

    pub(crate) async fn order_snapshot(&self, id: &str, request: &SnapshotRequest) -> Reply<Job> {
        self.post(&["vms", id, "snapshots"], request).await
    }

    pub(crate) async fn console(&self, id: &str) -> Reply<ConsoleFile> {
        self.send(self.request(Method::POST, &["vms", id, "console"])?).await
    }

    pub(crate) async fn site_hosts(&self) -> Reply<Vec<HostSummary>> {
        self.send(self.request(Method::GET, &["site-hosts"])?).await
    }

    pub(crate) async fn plan_drain(&self, check: &DrainCheck) -> Reply<Vec<Departure>> {
        self.post(&["site-hosts", "plan-drain"], check).await
    }

    pub(crate) async fn put_operation(&self, id: &str, request: &OperationRequest) -> Reply<Job> {
        self.send(self.request(Method::PUT, &["operations", id])?.json(request)).await
    }

    pub(crate) async fn storage(&self) -> Reply<Vec<Storage>> {
        self.send(self.request(Method::GET, &["storage"])?).await
    }

    pub(crate) async fn disks(&self, query: &DiskQuery) -> Reply<Vec<DiskView>> {
        self.send(self.request(Method::GET, &["disks"])?.query(query)).await
    }

    pub(crate) async fn check_disk(&self, request: &DiskRequest) -> Reply<()> {
        self.send_plain(self.request(Method::POST, &["disks", "plan"])?.json(request)).await
    }

    pub(crate) async fn put_piece(&self, id: &str, query: &PieceQuery, bytes: Vec<u8>) -> Reply<()> {
        self.send_plain(self.request(Method::PUT, &["uploads", id])?.query(query).body(bytes)).await
    }

    /// Every quota that the token may see.
    pub async fn quotas(&self) -> Reply<Vec<QuotaView>> {
        self.in_project(None).all(&["quotas"]).await
    }

    /// Sets a project's quota.
    pub async fn put_quota(&self, project: &str, quota: Quota) -> Reply<QuotaView> {
        self.send(self.request(Method::PUT, &["quotas", project])?.json(&quota)).await
    }

    /// Lifts it.
    pub async fn delete_quota(&self, project: &str) -> Reply<()> {
        self.send_plain(self.request(Method::DELETE, &["quotas", project])?).await
    }
}
