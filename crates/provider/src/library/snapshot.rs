//! `glebe_snapshot`.

use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{Impact, Run};
use glebe_tfplugin::{Attr, Context, Result};
use glebe_vm::Site;
use glebe_vm::library::snapshot::{Spec, Store, Taken, choose};

use crate::object::{Announcement, Fixed, Model, Objects, model, text};
use crate::provider::Glebe;
use crate::values::Reader;
use crate::vm::WORK_LIMIT;

const REMEDY: &str = "A snapshot never changes. Put the argument back, or declare another `glebe_snapshot`. If its VM \
                      was replaced, the snapshot went with it, and the next apply takes one of the new VM.";

model! {
    /// A snapshot of a VM, taken once. Glebe never restores it.
    ///
    /// Destroying it gives up the way back and keeps the VM's present data. It does not outlive its VM.
    guarded struct SnapshotModel {
        /// The VM. Fixed when it is taken.
        required vm_id: String,
        /// What it is called, which no other snapshot of the VM may be. Fixed when it is taken.
        required description: String,
        /// Also saves the memory of a running guest, which pauses it meanwhile. Defaults to false.
        optional_computed memory: bool,
        /// The aliases or ids of the disks to include. Defaults to all.
        optional_computed disks: Vec<Attr<String>>,
    }
    key description
    decided [disks]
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

#[async_trait]
impl Model for SnapshotModel {
    const TYPE: &'static str = "glebe_snapshot";
    const NOUN: &'static str = "snapshot";
    const IMPACTS: &'static [Impact] = &[];
    const TIME_LIMIT: Duration = WORK_LIMIT;
    type Spec = Spec;
    type Observed = Taken;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>> {
        self.opened(Store::open(site, run, text(&self.vm_id)))
    }

    fn spec(&self, _: Option<&Self>) -> Result<Spec> {
        Ok(Spec { vm_id: self.vm_id.known().cloned(), ..snapshot_spec(&self.description, &self.memory, &self.disks)? })
    }

    /// Its disks are recorded once, so that a later change of an alias is no change here.
    fn observed(&self, Taken { snapshot, disks, .. }: &Taken, _: &dyn Site) -> Self {
        let mut aliases: Vec<_> = disks.iter().flatten().map(|disk| &disk.name).collect();
        aliases.sort();
        let disks =
            if self.disks.is_known() || disks.is_none() { self.disks.clone() } else { crate::values::words(aliases) };
        Self {
            description: snapshot.description.clone().into(),
            memory: snapshot.has_memory.into(),
            disks,
            ..self.clone()
        }
    }

    fn plan_new(self) -> Result<Self> {
        Ok(Self { memory: self.memory.or(false.into()), ..self })
    }

    fn announce(&self, spec: &Spec) -> Announcement {
        let doubts = [(Impact::Live, self.description.is_unknown()), (Impact::Disruptive, self.memory.is_unknown())];
        let uncertain = doubts.into_iter().filter_map(|(impact, in_doubt)| in_doubt.then_some(impact));
        (spec.changes().into_iter().map(|change| (change.impact, change.sentence)).collect(), uncertain.collect())
    }

    fn claim(&self, provider: &Glebe, spec: &mut Spec) -> Result<()> {
        let Some(vm_id) = spec.vm_id.as_ref().filter(|_| spec.description.is_some()) else { return Ok(()) };
        provider.registry.claim_name(format!("{} of VM {vm_id}", self.title()), "description")
    }

    fn import_id(&self, id: &str) -> String {
        format!("{}/{id}", text(&self.vm_id))
    }

    async fn plan_over(mut self, cx: &Context<Glebe>, prior: &Self, have: &Taken) -> Result<Self> {
        if prior.delete_protected != Attr::Known(false) {
            cx.provider().registry.guard_snapshot(text(&prior.vm_id), prior.title())?;
        }
        // The same disks in another order, or by id, are no change.
        if let Some((keys, held)) = self.spec(None)?.disks.zip(have.disks.as_ref())
            && choose(held, &keys).is_ok_and(|ids| ids.len() == held.len())
        {
            self.disks = prior.disks.clone();
        }
        let mut fixed = Fixed::new(cx, prior, REMEDY);
        fixed.plan("vm_id", &mut self.vm_id, &prior.vm_id);
        fixed.plan("description", &mut self.description, &prior.description);
        fixed.plan("memory", &mut self.memory, &prior.memory);
        // A list with an unknown element is judged during the apply, like an unknown list.
        if !self.disks.items().iter().any(Attr::is_unknown) {
            fixed.plan("disks", &mut self.disks, &prior.disks);
        }
        fixed.finish().map(|()| self)
    }

    async fn imported(_: &Context<Glebe>, have: &Taken) -> glebe_reconcile::Outcome<Self> {
        Ok(Self { vm_id: have.vm_id.clone().into(), ..Self::default() })
    }
}
