//! The action `glebe_vm_snapshot`.

use glebe_core::Impact;
use glebe_reconcile::Kind;
use glebe_tfplugin::{Action, Attr, Context, Diagnostics, Progress, Result, block};
use glebe_vm::library::snapshot::{Spec, Store};

use super::target::{target, warn_of_disruption};
use crate::library::snapshot_spec;
use crate::provider::{Glebe, reading};
use crate::report::Located;

block! {
    /// Takes a new snapshot of a VM each time it runs, and waits until that is ready.
    ///
    /// The snapshot is in no state, and Glebe never deletes it; a `glebe_snapshot` is one that is managed. Only
    /// Terraform has actions.
    pub struct SnapshotConfig {
        /// The VM, by name. This or `vm_id` is needed.
        optional vm: String,
        /// The VM, by id.
        optional vm_id: String,
        /// What the snapshot is called. Earlier ones may have the same.
        required description: String,
        /// Also saves the memory of a running guest. That pauses it, and the plan warns of it. Defaults to false.
        optional memory: bool,
        /// The aliases or ids of the disks to include. Defaults to all.
        optional disks: Vec<Attr<String>>,
        /// How long to wait, such as `"90s"`. Defaults to 10 minutes.
        optional timeout: String,
    }
}

const VERB: &str = "snapshot";

impl SnapshotConfig {
    fn spec(&self) -> Result<Spec> {
        snapshot_spec(&self.description, &self.memory, &self.disks)
    }
}

pub(super) struct Snapshot;

impl Action<Glebe> for Snapshot {
    const NAME: &'static str = "glebe_vm_snapshot";
    type Config = SnapshotConfig;

    fn validate(&self, config: &SnapshotConfig, diagnostics: &mut Diagnostics) {
        target!(VERB, config).validate(diagnostics);
        diagnostics.extend(config.spec().err().unwrap_or_default());
    }

    async fn plan(&self, cx: &Context<Glebe>, config: SnapshotConfig) -> Result<()> {
        let (target, spec, run) = (target!(VERB, config), config.spec()?, reading(cx));
        // The VM's disks and power are judged when the action runs, since the same apply may change them.
        if let Some(site) = cx.provider().site_if_known()? {
            let checked = async { Store::open(site, &run, "")?.check(&spec).await };
            checked.await.map_err(target.failed_to(VERB))?;
        }
        if config.memory.is_unknown() || spec.changes().iter().any(|change| change.impact == Impact::Disruptive) {
            return warn_of_disruption(cx, &target, " with its memory, which pauses the guest").await;
        }
        target.preview(cx).await.map(drop)
    }

    async fn invoke(&self, cx: &Context<Glebe>, config: SnapshotConfig, progress: Progress) -> Result<()> {
        let target = target!(VERB, config);
        let vm = target.find(cx).await?;
        let (site, run) = (cx.provider().site()?, target.run(cx, &vm, &progress));
        let spec = Spec { vm_id: Some(vm.id.clone()), ..config.spec()? };
        let announce = |id: &str| run.report(&format!("taking snapshot {id}"));
        let taken = async { Store::open(site, &run, &vm.id)?.add(&spec, &announce).await };
        taken.await.map_err(target.failed_on(&vm))?;
        run.report("done");
        Ok(())
    }
}
