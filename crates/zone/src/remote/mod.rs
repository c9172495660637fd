//! A zone as a [`Site`]. The planning and the guards are those of the site that has the VM.
//!
//! Invariant: a VM reads as gone only when its zone says that it was deleted. "Unknown" and "unavailable" are errors.

mod disks;
mod following;
mod hosts;
mod services;
mod snapshots;

use std::any::Any;
use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use futures_util::future::join_all;
use glebe_core::profile::Profile;
use glebe_core::text::suggest;
use glebe_core::{Error, ErrorKind, Owner, Result, Run, Size, retry};
use glebe_history::{Chart, Span};
use glebe_placement::{Standing, key, ways};
use glebe_vm::catalog::StorageDomain;
use glebe_vm::library::snapshot::PlannedDeletions;
use glebe_vm::library::{Images, Library, Snapshots};
use glebe_vm::plan::{Change, Namesake, Plan};
use glebe_vm::{
    Argument, Catalog, Console, Converged, Deletion, Departure, Disks, Drain, Failure, Filter, HostSummary, NameRule,
    Named, Needs, OutOfReach, Outcome, PowerRequest, Problem, Rates, Reversion, Rules, Site, Summary, Vm, VmSpec,
    Witness,
};
use parking_lot::Mutex;

use crate::Client;
use crate::api::{
    Action, ActionRequest, Code, DEFAULT_PROJECT, DeletionCheck, Demand, DrainCheck, Fault, Listed, Operation, Paging,
    PlanRequest, Reply, ReversionCheck, SnapshotOrder, UNMANAGED, VmQuery, VmView,
};

const ANY_NAME: NameRule = NameRule { longest: 255, unicode: true, punctuation: "._-" };

/// What can be said of a VM whose platform is not known: every change counts as the worst case.
pub static RULES: Rules = Rules {
    platform: "zone",
    arguments: &[],
    size_step: Size::mib(1),
    disk_extent: Size::mib(128),
    overlaps: &[],
    live_memory_step: Size::mib(128),
    staged_memory_holds_back: true,
    memory_headroom: 1,
    most_cores: u32::MAX,
    most_threads: u32::MAX,
    hot_buses: &[],
    nics_need_profiles: false,
    configures_nics_by_mac: false,
    reboots: false,
    boots_at_creation: false,
    sdn_rewiring: Needs::Stop,
    cluster_change_drops: None,
    windows_switch_stages: None,
    vm_name: ANY_NAME,
    disk_alias: ANY_NAME,
    nic_name: ANY_NAME,
    tag_name: ANY_NAME,
    longest_description: usize::MAX,
    plain_descriptions: false,
};

/// A session with one zone.
pub struct RemoteSite {
    client: Client,
    identity: String,
    platforms: &'static [&'static Rules],
    /// Whether neither the token nor the profile names a project.
    has_no_project: bool,
    /// By id, the client that can read each listed VM which is not the project's. `None` while listings leave those out.
    others: Mutex<Option<HashMap<String, Client>>>,
    leaving_snapshots: PlannedDeletions,
}

/// Makes a call that is safe to repeat, for as long as its fault is a passing one. Any other fault is returned as it is.
async fn persist<T, Call: Future<Output = Reply<T>>>(run: &Run, call: impl Fn() -> Call) -> Result<Reply<T>> {
    let attempt = || async {
        match call().await {
            Err(fault) if matches!(fault.code, Code::Busy | Code::Throttled | Code::Unavailable) => Err(fault.into()),
            reply => Ok(reply),
        }
    };
    retry::safe(run, attempt).await
}

async fn read<T, Call: Future<Output = Reply<T>>>(run: &Run, call: impl Fn() -> Call) -> Result<Reply<T>> {
    run.unless_cancelled(persist(run, call)).await
}

/// The same as a site reports it. `activity` completes the words "failed while".
async fn ask<T, Call: Future<Output = Reply<T>>>(
    run: &Run,
    activity: &'static str,
    call: impl Fn() -> Call,
) -> Outcome<T> {
    read(run, call).await.map_err(Failure::during(activity))?.map_err(|fault| fault.into_failure(activity))
}

impl Client {
    /// Makes a call that is safe to repeat, riding out a throttle or a hiccup.
    pub async fn persist<'a, T, Call: Future<Output = Reply<T>>>(
        &'a self,
        run: &Run,
        call: impl Fn(&'a Self) -> Call,
    ) -> Result<T> {
        Ok(persist(run, || call(self)).await??)
    }
}

impl RemoteSite {
    /// Reaches the zone that `profile` describes. `platforms` are the rules of those that its sites may run.
    pub async fn connect(profile: &Profile, run: &Run, platforms: &'static [&'static Rules]) -> Result<Self> {
        let client = Client::of_profile(profile, run).await?;
        let zone = read(run, || client.whoami()).await??;
        let has_no_project = client.project().is_none() && zone.token.project.is_none();
        // Always one project, so that a name or a pattern never reaches another's VMs.
        let project = client.project().or(zone.token.project.as_deref()).unwrap_or(DEFAULT_PROJECT);
        let client = client.in_project(Some(project)).expecting(&zone.id);
        // Its id alone, so that a new address or another replica is no move.
        Ok(Self {
            client,
            identity: format!("zone {}", zone.id),
            platforms,
            has_no_project,
            others: Mutex::default(),
            leaving_snapshots: PlannedDeletions::default(),
        })
    }

    /// Whether neither the token nor the profile names a project.
    pub fn has_no_project(&self) -> bool {
        self.has_no_project
    }

    /// Has listings include the VMs of other projects, as `NAME.PROJECT`, and those that the zone does not manage. They can
    /// only be read and adopted.
    pub fn include_all_vms(&self) {
        self.others.lock().get_or_insert_default();
    }

    /// What this zone and each below it says of its own sites, with the way to it.
    async fn ask_each_zone<T, Call>(&self, run: &Run, call: impl Fn(Client) -> Call) -> Result<Vec<(String, Result<T>)>>
    where
        Call: Future<Output = Reply<T>>,
    {
        let all = ways(&read(run, || self.client.info()).await??.nodes).into_iter().chain([String::new()]);
        let ask = |way: String| {
            let call = &call;
            async move {
                let reply = read(run, || call(self.client.toward(&way))).await;
                (way, reply.and_then(|reply| Ok(reply?)))
            }
        };
        Ok(join_all(all.map(ask)).await)
    }

    /// The client that can read the VM with this id.
    fn reader_of(&self, id: &str) -> Client {
        self.others.lock().as_ref().and_then(|listed| listed.get(id)).unwrap_or(&self.client).clone()
    }

    /// Takes a listed VM into `project`, or else into the profile's.
    pub async fn adopt(&self, run: &Run, id: &str, project: Option<&str>) -> Result<()> {
        let client = self.reader_of(id).in_project(project.or(self.client.project()));
        client.persist(run, |client| client.adopt(id, None)).await.map(drop)
    }

    /// Its API, for what only a zone has.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// What a VM has used.
    pub async fn chart(&self, run: &Run, id: &str, span: Span) -> Result<Chart> {
        let client = self.reader_of(id);
        Ok(read(run, || client.metrics(id, span)).await??)
    }

    /// Fails, with the way out, if the zone only watches a VM of this name.
    pub async fn check_is_not_unmanaged(&self, run: &Run, name: &str) -> Result<()> {
        let query = VmQuery { name: Some(name.into()), tag: None };
        let (client, paging) = (self.client.in_project(None), Paging { after: Some(UNMANAGED.into()), limit: None });
        if self.has_no_project
            && matches!(read(run, || client.vms(&query, &paging)).await, Ok(Ok(page)) if !page.items.is_empty())
        {
            let hint = format!("Take it in with `glebe zone adopt {name}`.");
            return Err(Error::refused(format!("the zone does not manage the VM `{name}`")).with_hint(hint));
        }
        Ok(())
    }

    async fn named(&self, run: &Run, name: &str) -> Result<Option<VmView>> {
        for vm in Site::list(self, run, &Filter { name: Some(name.into()), ..Filter::default() }).await? {
            let client = self.reader_of(&vm.id);
            match read(run, || client.vm(&vm.id)).await? {
                Err(fault) if fault.code == Code::Deleted => {}
                Ok(view) if view.vm.name != name => {}
                view => return Ok(Some(view?)),
            }
        }
        Ok(None)
    }
}

impl Library for RemoteSite {
    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }
}

#[async_trait]
impl Site for RemoteSite {
    fn rules(&self) -> &Rules {
        &RULES
    }

    fn rules_of(&self, vm: &Vm) -> &Rules {
        let runs_it =
            |rules: &&&Rules| vm.location.as_ref().is_some_and(|location| location.platform == rules.platform);
        self.platforms.iter().find(runs_it).map_or(&RULES, |rules| rules)
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    fn catalog(&self) -> Result<&dyn Catalog> {
        Err(Error::refused("a zone has no such listing, since each of its sites has its own")
            .with_hint("Refer to things by name. `glebe zone info` shows the clusters, templates and networks."))
    }

    async fn cluster_names(&self, run: &Run) -> Result<Vec<String>> {
        let nodes = read(run, || self.client.info()).await??.nodes;
        let spreads = nodes.into_iter().filter_map(|mut node| node.summary.capabilities.remove(key::CLUSTER));
        Ok(spreads.flat_map(|spread| spread.words).collect::<BTreeSet<_>>().into_iter().collect())
    }

    async fn services(&self, run: &Run) -> Result<Vec<glebe_vm::ServiceCheck>> {
        self.try_services(run).await
    }

    async fn storage_domains(&self, run: &Run, _: bool) -> Result<Vec<StorageDomain>> {
        self.all_storage(run).await
    }

    fn rules_of_storage(&self, storage: Option<&Named>) -> &Rules {
        let platform = storage.and_then(|storage| storage.id.split(':').nth(2));
        // Until the place is known, its site has the last word.
        self.platforms.iter().find(|rules| platform.is_none_or(|it| it == rules.platform)).map_or(&RULES, |rules| rules)
    }

    fn disks(&self) -> Option<&dyn Disks> {
        Some(self)
    }

    fn library(&self) -> &dyn Library {
        self
    }

    fn platform(&self) -> Option<&dyn Any> {
        Some(self)
    }

    async fn get(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        let client = self.reader_of(id);
        match read(run, || client.vm(id)).await? {
            Ok(view) => Ok(Some(view.vm)),
            Err(fault) if fault.code == Code::Deleted => Ok(None),
            Err(fault) if fault.code == Code::Unknown => Err(Error::new(ErrorKind::Failed, fault.message).with_hint(
                "Check the profile's token and project. After a restore of the zone, use `glebe zone adopt`. If the VM is really gone, forget it with `terraform state rm`.",
            )),
            Err(fault) => Err(fault.into()),
        }
    }

    async fn confirm_absence(&self, _: &Run) -> Result<()> {
        Ok(())
    }

    async fn list(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        let (found, lacking) = self.list_partly(run, filter).await?;
        OutOfReach::refuse(&lacking).map(|()| found)
    }

    async fn list_partly(&self, run: &Run, filter: &Filter) -> Result<(Vec<Summary>, Vec<OutOfReach>)> {
        let query = VmQuery { name: filter.name.clone(), tag: filter.tag.clone() };
        let (mut found, mut lacking, mut paging) = (Vec::new(), Vec::new(), Paging::default());
        let client = if self.others.lock().is_some() { self.client.in_project(None) } else { self.client.clone() };
        loop {
            let page = read(run, || client.vms(&query, &paging)).await??;
            for absent in page.missing.iter().filter(|absent| page.items.iter().all(|vm| vm.zone != absent.zone)) {
                run.warn(&format!("any unmanaged VMs of zone `{}` are missing: {}", absent.zone, absent.reason));
            }
            for Listed { id, mut name, zone, summary, project, unmanaged } in page.items {
                let is_own = !unmanaged && Some(project.as_str()) == self.client.project();
                if let Some(others) = self.others.lock().as_mut().filter(|_| !is_own) {
                    others.insert(id.clone(), if unmanaged { client.toward(&zone) } else { client.clone() });
                    name = if unmanaged { name } else { format!("{name}.{project}") };
                }
                let reason = page.missing.iter().find(|absent| absent.zone == zone).map(|absent| absent.reason.clone());
                match summary {
                    _ if filter.name.as_ref().is_some_and(|wanted| !is_own && *wanted != name) => {}
                    Some(summary) => found.push(Summary { name, ..summary }),
                    None => lacking.push(OutOfReach { id, name, zone, reason: reason.unwrap_or_default() }),
                }
            }
            if page.next <= paging.after {
                return Ok((found, lacking));
            }
            paging.after = page.next;
        }
    }

    async fn find(&self, run: &Run, id_or_name: &str) -> Outcome<Vm> {
        const LOOKING: &str = "looking for it";
        match read(run, || self.client.vm(id_or_name)).await.map_err(Failure::during(LOOKING))? {
            Err(fault) if matches!(fault.code, Code::Unknown | Code::Deleted | Code::Invalid) => {}
            view => return view.map(|view| view.vm).map_err(|fault| fault.into_failure(LOOKING)),
        }
        if let Some(view) = self.named(run, id_or_name).await.map_err(Failure::during(LOOKING))? {
            return Ok(view.vm);
        }
        let (all, _) = self.list_partly(run, &Filter::default()).await.map_err(Failure::during(LOOKING))?;
        if let Some(listed) = all.iter().find(|vm| vm.id == id_or_name || vm.name == id_or_name) {
            return Site::get(self, run, &listed.id)
                .await
                .map_err(Failure::during(LOOKING))?
                .ok_or_else(Failure::vanished);
        }
        if let Err(error) = self.check_is_not_unmanaged(run, id_or_name).await {
            return Err(Failure::at(Argument::Name, error.to_string(), error.hint().unwrap_or_default()));
        }
        let hint = suggest(id_or_name, all.iter().map(|vm| vm.name.as_str()));
        Err(Problem::new(Argument::Name, "no VM has that name or id", hint).into())
    }

    /// A lack of room is only a warning, since the same run may free some.
    async fn preview_creation(&self, run: &Run, spec: &VmSpec) -> Outcome<Option<Namesake>> {
        let mut namesake = None;
        if let Some(name) = &spec.name {
            let found = self.named(run, name).await.map_err(Failure::during("checking its name"))?;
            namesake = found.map(|VmView { vm, resumable_from, resumable_by, .. }| match resumable_from {
                Some(template) if spec.template.as_ref().is_none_or(|wanted| *wanted == template) => {
                    Namesake::Resumable(Vm { owner: resumable_by.as_deref().and_then(Owner::parse), ..vm })
                }
                _ => Namesake::Other(vm),
            });
        }
        let demand = Demand { vm: Some(spec.clone()), ..Demand::default() };
        let selection = ask(run, "choosing a zone for it", || self.client.select(&demand)).await?;
        let lines = Fault::lines_of(&selection.verdicts);
        let message = match selection.verdicts.iter().map(|verdict| verdict.standing).min() {
            Some(Standing::Chosen) => return Ok(namesake),
            Some(Standing::RunnerUp | Standing::Full) => {
                if !matches!(namesake, Some(Namesake::Resumable(_))) {
                    run.warn(&format!("no zone has room for it now, so the apply fails unless some is freed:{lines}"));
                }
                return Ok(namesake);
            }
            Some(Standing::Offline) => "no zone that answers can take it",
            _ if selection.problems.is_empty() => "no zone suits it",
            _ => return Err(Failure::Rejected(selection.problems)),
        };
        Err(Problem::new(Argument::Placement, message, format!("The zones stand as follows:{lines}")).into())
    }

    async fn preview(&self, run: &Run, vm: &Vm, spec: &VmSpec) -> Outcome<Plan> {
        let request =
            PlanRequest { spec: spec.clone(), vm: Some(vm.clone()), leaving_snapshots: self.leaving_snapshots.ids() };
        ask(run, "planning it", || self.client.plan(&vm.id, &request)).await
    }

    async fn preview_deletion(&self, run: &Run, vm: &Vm, deletion: &Deletion) -> Outcome<()> {
        let request = DeletionCheck {
            terms: Some(deletion.clone()),
            vm: Some(vm.clone()),
            leaving_snapshots: self.leaving_snapshots.ids(),
        };
        ask(run, "checking it", || self.client.check_deletion(&vm.id, &request)).await
    }

    async fn create(&self, run: &Run, spec: &VmSpec, witness: &dyn Witness) -> Outcome<Converged> {
        following::create(&self.client, run, spec, witness).await
    }

    async fn converge(&self, run: &Run, id: &str, spec: &VmSpec, announced: &[Change]) -> Outcome<Converged> {
        following::change(&self.client, run, id, spec, announced).await
    }

    async fn power(&self, run: &Run, id: &str, request: &PowerRequest) -> Outcome<bool> {
        let (action, limit, host) = match request {
            PowerRequest::Start => (Action::Start, run.limit(), None),
            PowerRequest::Shutdown(limit) => (Action::Shutdown, *limit, None),
            PowerRequest::Stop => (Action::Stop, run.limit(), None),
            PowerRequest::Reboot => (Action::Reboot, run.limit(), None),
            PowerRequest::Migrate(host) => (Action::Migrate, run.limit(), host.as_ref().map(ToString::to_string)),
        };
        let request = ActionRequest { timeout: Some(limit.as_secs_f64()), host, ..ActionRequest::default() };
        following::act(&self.client, run, id, action, request).await
    }

    async fn delete(&self, run: &Run, id: &str, deletion: &Deletion) -> Outcome<()> {
        let (timeout, terms) = (Some(run.limit().as_secs_f64()), Some(deletion.clone()));
        following::act(
            &self.client,
            run,
            id,
            Action::Delete,
            ActionRequest { timeout, terms, ..ActionRequest::default() },
        )
        .await
        .map(drop)
    }

    async fn hosts(&self, run: &Run) -> Result<Vec<HostSummary>> {
        self.all_hosts(run).await
    }

    async fn preview_drain(&self, run: &Run, host: &str) -> Outcome<Vec<Departure>> {
        let (client, host) = self.host_named(run, host).await?;
        let check = DrainCheck { host };
        ask(run, "planning it", || client.plan_drain(&check)).await
    }

    async fn set_drain(&self, run: &Run, host: &str, drain: Drain) -> Outcome<()> {
        self.operate(run, host, |host| Operation::Drain { host, drain }).await.map(drop)
    }

    async fn evacuate(&self, run: &Run, host: &str, departure: &Departure) -> Outcome<String> {
        self.operate(run, host, |host| Operation::Evacuate { host, departure: departure.clone() }).await
    }

    async fn preview_reversion(&self, run: &Run, vm_id: &str, snapshot: &str) -> Outcome<Reversion> {
        let check = ReversionCheck { snapshot: snapshot.into() };
        ask(run, "planning it", || self.client.plan_reversion(vm_id, &check)).await
    }

    async fn revert(&self, run: &Run, vm_id: &str, announced: &Reversion) -> Outcome<()> {
        self.order(run, vm_id, SnapshotOrder::Revert(announced.clone())).await?.into_result().map(drop)
    }

    async fn console(&self, run: &Run, vm: &Vm) -> Result<Console> {
        Ok(Console::ViewerFile(read(run, || self.client.console(&vm.id)).await??.viewer_file.into()))
    }

    async fn rates(&self, run: &Run, id: &str) -> Result<Rates> {
        Ok(self.chart(run, id, Span::MINUTE).await?.current())
    }

    async fn close(&self) {}
}
