//! `glebe_snapshot`.

use glebe_core::{Impact, Run};
use glebe_tfplugin::{Attr, Block, Checkpoint, Context, Diagnostics, Path, Resource, Result, block};
use glebe_vm::disk::Kinship;
use glebe_vm::library::snapshot::{Snapshot, Spec, Store, choose};
use glebe_vm::{Argument, Failure, Outcome, Problem, Site, Subject};

use crate::changes::Changes;
use crate::guarded::{Fixed, Namesake, Timeouts, check_guard, check_namesakes, custody, finish_reading, text, working};
use crate::ledger::{Custody, Fate};
use crate::provider::{Glebe, reading};
use crate::report::Located;
use crate::values::{Reader, inherit, leave_open};

const REMEDY: &str = "A snapshot never changes. Put the argument back, or declare another `glebe_snapshot`. If its VM \
                      was replaced, the snapshot went with it, and the next apply takes one of the new VM.";

block! {
    /// A snapshot of a VM, taken once. Glebe never restores it.
    ///
    /// Destroying it gives up the way back and keeps the VM's present data. It does not outlive its VM.
    pub struct SnapshotModel {
        /// The VM. Fixed when it is taken.
        required vm_id: String,
        /// What it is called, which no other snapshot of the VM may be. Fixed when it is taken.
        required description: String,
        /// Also saves the memory of a running guest, which pauses it meanwhile. Defaults to false.
        optional_computed memory: bool,
        /// The aliases or ids of the disks to include. Defaults to all.
        optional_computed disks: Vec<Attr<String>>,
        /// While true, the default, destroying and replacing are refused: the moment cannot be taken again.
        optional_computed delete_protected: bool,
        /// The platform's id.
        computed id: String,
        /// The kind of site that it is on.
        computed platform: String,
        /// Which site it is on.
        computed site: String,
        /// What this plan will do, by impact. Empty after a refresh.
        computed planned_changes: Changes,
        /// Time limits, such as `"90s"`, `"10m"` or `"1h30m"`.
        block timeouts: Timeouts,
    }
}

pub(super) struct SnapshotResource;

impl Resource<Glebe> for SnapshotResource {
    const NAME: &'static str = "glebe_snapshot";
    const VERSION: i64 = 1;
    type Model = SnapshotModel;

    fn validate(&self, config: &SnapshotModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.spec().err().unwrap_or_default());
    }

    fn reopen(&self, provider: &Glebe, state: SnapshotModel) -> SnapshotModel {
        provider.ledger.note_stored(state.custody());
        SnapshotModel { planned_changes: Changes::none(), ..state }
    }

    fn replace_note(&self, prior: &SnapshotModel) -> Option<String> {
        prior.custody().to_note()
    }

    async fn plan_create(
        &self,
        cx: &Context<Glebe>,
        mut model: SnapshotModel,
        note: Option<String>,
    ) -> Result<SnapshotModel> {
        let (spec, vm_id) = (model.spec()?, text(&model.vm_id));
        if spec.vm_id.is_some() && spec.description.is_some() {
            cx.provider().ledger.claim_name(format!("{} of VM {vm_id}", model.title()), "description")?;
        }
        let mut replaces = note.is_some();
        if cx.provider().site_if_known()?.is_some() {
            let run = reading(cx);
            let store = model.store(cx, &run)?;
            let rival =
                |Snapshot { id, .. }| Namesake { import_id: format!("{vm_id}/{id}"), id, kinship: Kinship::Rival };
            let namesakes = store.namesakes(&spec).await.map_err(model.failed_to("create"))?.into_iter().map(rival);
            replaces = !check_namesakes(cx, &model, "description", Custody::from_note(note), namesakes)?.is_empty();
            store.check(&spec).await.map_err(model.failed_to("create"))?;
        }
        let doubts = [
            (Impact::Live, model.description.is_unknown()),
            (Impact::Disruptive, model.memory.is_unknown()),
            (Impact::Destructive, replaces),
        ];
        let uncertain: Vec<_> =
            doubts.into_iter().filter_map(|(impact, in_doubt)| in_doubt.then_some(impact)).collect();
        model.planned_changes = Changes::new(&spec.changes(), &uncertain);
        model.memory = model.memory.or(false.into());
        model.delete_protected = model.delete_protected.or(true.into());
        leave_open!(model, [disks, id, platform, site]);
        Ok(model)
    }

    async fn plan_update(
        &self,
        cx: &Context<Glebe>,
        prior: SnapshotModel,
        mut model: SnapshotModel,
    ) -> Result<SnapshotModel> {
        cx.provider().ledger.claim_fate(text(&prior.id), Fate::Kept, &prior.title())?;
        if prior.custody().protected {
            cx.provider().ledger.guard_snapshot(text(&prior.vm_id), prior.title())?;
        }
        if let Some(keys) = model.spec()?.disks.filter(|_| model.disks != prior.disks) {
            let held = prior.store(cx, &reading(cx))?.disks(text(&prior.vm_id), text(&prior.id)).await;
            let held = held.map_err(prior.failed_to("update"))?;
            // The same disks in another order, or by id, are no change.
            if choose(&held, &keys).is_ok_and(|ids| ids.len() == held.len()) {
                model.disks = prior.disks.clone();
            }
        }
        let mut fixed = Fixed::new(cx, &prior, REMEDY);
        fixed.plan("vm_id", &mut model.vm_id, &prior.vm_id);
        fixed.plan("description", &mut model.description, &prior.description);
        fixed.plan("memory", &mut model.memory, &prior.memory);
        // A list with an unknown element is judged during the apply, like an unknown list.
        if !model.disks.items().iter().any(Attr::is_unknown) {
            fixed.plan("disks", &mut model.disks, &prior.disks);
        }
        fixed.finish()?;
        model.delete_protected = model.delete_protected.or(true.into());
        inherit!(model, prior, [id, platform, site, planned_changes]);
        Ok(model)
    }

    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: SnapshotModel) -> Result<()> {
        cx.provider().ledger.claim_fate(text(&prior.id), Fate::Destroyed, &prior.title())?;
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))?;
        // The client plans a destroy in its order, so the VM comes later and finds its disks free to be detached.
        prior.store(cx, &reading(cx))?.expect_deletion(text(&prior.id));
        Ok(())
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: SnapshotModel,
        config: SnapshotModel,
        checkpoint: Checkpoint<SnapshotModel>,
    ) -> Result<SnapshotModel> {
        let (site, run) = (cx.provider().site()?, working(cx, &config.timeouts, |limits| &limits.create));
        // A failed creation hands it to nobody, so it is stored without the guard that would block its clean-up.
        let half_made =
            SnapshotModel { site: site.identity().into(), delete_protected: false.into(), ..planned.clone() };
        let created = |id: &str| checkpoint.save(SnapshotModel { id: id.into(), ..half_made.clone() });
        let store = config.store(cx, &run)?;
        let snapshot = store.create(&config.spec()?, &created).await.map_err(config.failed_to("create"))?;
        let found = planned.observed(&store, snapshot, site).await.map_err(config.failed_to("create"))?;
        Ok(planned.fill_unknowns(&found))
    }

    /// Only the guard and the time limits change, and they live in the state.
    async fn update(
        &self,
        _: &Context<Glebe>,
        prior: SnapshotModel,
        planned: SnapshotModel,
        _: SnapshotModel,
        _: Checkpoint<SnapshotModel>,
    ) -> Result<SnapshotModel> {
        Ok(planned.fill_unknowns(&prior))
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: SnapshotModel) -> Result<()> {
        let run = working(cx, &prior.timeouts, |limits| &limits.delete);
        check_guard(&prior.custody()).map_err(prior.failed_to("destroy"))?;
        prior.store(cx, &run)?.delete(text(&prior.vm_id), text(&prior.id)).await.map_err(prior.failed_to("destroy"))
    }

    async fn read(&self, cx: &Context<Glebe>, state: SnapshotModel) -> Result<Option<SnapshotModel>> {
        let run = reading(cx);
        let store = state.store(cx, &run)?;
        let Some(snapshot) =
            store.get(text(&state.vm_id), text(&state.id)).await.map_err(state.failed_to("refresh"))?
        else {
            return cx.provider().confirm_gone(&reading(cx), &state.site, &state.title()).await.map(|()| None);
        };
        cx.provider().ledger.note_refreshed(state.custody());
        state.observed(&store, snapshot, cx.provider().site()?).await.map(Some).map_err(state.failed_to("refresh"))
    }

    async fn import(&self, cx: &Context<Glebe>, id: &str) -> Result<SnapshotModel> {
        let (run, wanted) = (reading(cx), SnapshotModel { description: id.into(), ..SnapshotModel::default() });
        let Some((vm, key)) = id.trim().split_once('/') else {
            let hint = "Write it as VM/SNAPSHOT, with the VM's name or id and the snapshot's description or id.";
            return Err(wanted.failed_to("import")(Failure::from(Problem::new(Argument::Vm, "it names no VM", hint))));
        };
        let vm = cx.provider().site()?.find(&run, vm).await.map_err(wanted.failed_to("import"))?;
        let snapshot = wanted.store(cx, &run)?.find(&vm.id, key).await.map_err(wanted.failed_to("import"))?;
        Ok(SnapshotModel { vm_id: vm.id.into(), id: snapshot.id.into(), ..SnapshotModel::default() })
    }
}

/// The spec that these arguments give, without its VM.
pub(crate) fn snapshot_spec(
    description: &Attr<String>,
    memory: &Attr<bool>,
    disks: &Attr<Vec<Attr<String>>>,
) -> Result<Spec> {
    let mut reader = Reader::default();
    let keys = reader.each("disks", disks, |key| Ok(key.to_owned()));
    if disks.known().is_some_and(Vec::is_empty) {
        reader.fault("disks", "the list is empty; leave it out to include every disk");
    }
    reader.finish()?;
    Ok(Spec {
        vm_id: None,
        description: description.known().cloned(),
        memory: *memory == Attr::Known(true),
        disks: disks.known().filter(|all| all.len() == keys.len()).map(|_| keys),
    })
}

impl SnapshotModel {
    fn spec(&self) -> Result<Spec> {
        finish_reading(Reader::default(), &self.timeouts)?;
        Ok(Spec { vm_id: self.vm_id.known().cloned(), ..snapshot_spec(&self.description, &self.memory, &self.disks)? })
    }

    fn store<'a>(&self, cx: &'a Context<Glebe>, run: &'a Run) -> Result<Store<'a>> {
        Store::open(cx.provider().site_of(&self.site, &self.title())?, run).map_err(self.failed_to("manage"))
    }

    fn custody(&self) -> Custody {
        custody(&self.id, self.delete_protected)
    }

    /// Its disks are read once, so that a later change of an alias is no change here.
    async fn observed(&self, store: &Store<'_>, snapshot: Snapshot, site: &dyn Site) -> Outcome<Self> {
        let mut disks = self.disks.clone();
        if !disks.is_known() && snapshot.is_ready {
            let mut held = store.disks(text(&self.vm_id), &snapshot.id).await?;
            held.sort_by(|a, b| a.name.cmp(&b.name));
            disks = Attr::Known(held.into_iter().map(|disk| disk.name.into()).collect());
        }
        Ok(Self {
            description: snapshot.description.into(),
            memory: snapshot.has_memory.into(),
            disks,
            delete_protected: self.delete_protected.or(true.into()),
            id: snapshot.id.into(),
            platform: site.rules().platform.into(),
            site: site.identity().into(),
            planned_changes: Changes::none(),
            ..self.clone()
        })
    }
}

impl Located for SnapshotModel {
    const KIND: &'static str = "snapshot";

    fn name(&self) -> &Attr<String> {
        &self.description
    }

    fn id(&self) -> &Attr<String> {
        &self.id
    }

    fn locate(&self, subject: &Subject) -> Option<Path> {
        Some(Path::root(subject.argument.name()))
    }
}
