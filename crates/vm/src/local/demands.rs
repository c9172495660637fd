//! Looks up what a change of system or hardware rests on. A plan without such a change asks nothing.

use std::borrow::Cow;

use glebe_core::Run;

use super::LocalSite;
use super::resolve::LOOKING_UP;
use crate::{Demands, Failure, Outcome, Vm, VmSpec};

impl LocalSite {
    pub(super) async fn demands(&self, run: &Run, os_type: Option<&String>, cluster_id: &str) -> Outcome<Demands> {
        self.platform.demands(run, os_type.map(String::as_str), cluster_id).await.map_err(Failure::during(LOOKING_UP))
    }

    /// What holds for `vm` once it is as `spec` says.
    pub(super) async fn demands_on(&self, run: &Run, vm: &Vm, spec: &VmSpec) -> Outcome<Demands> {
        if !spec.changes_hardware(vm) {
            return Ok(Demands::default());
        }
        let cluster_id = match spec.cluster.as_ref().filter(|want| !want.matches(&vm.cluster)) {
            Some(reference) => self.cluster(run, reference).await?.named.id,
            None => vm.cluster.id.clone(),
        };
        self.demands(run, spec.os_type.as_ref().or(vm.os_type.as_ref()), &cluster_id).await
    }

    /// `vm` with what a refresh of many VMs may leave out, if `spec` makes that matter.
    pub(super) async fn in_full<'a>(&self, run: &Run, vm: &'a Vm, spec: &VmSpec) -> Outcome<Cow<'a, Vm>> {
        if !spec.changes_hardware(vm) {
            return Ok(Cow::Borrowed(vm));
        }
        self.platform.complete(run, vm.clone()).await.map(Cow::Owned).map_err(Failure::during("reading it"))
    }
}
