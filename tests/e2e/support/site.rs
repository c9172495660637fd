//! The lab as a `Site` in this process, for tests of more cases than a client could run.

use std::time::Duration;

use glebe_core::profile::{Password, Profile};
use glebe_core::{CancellationToken, Run};
use glebe_ovirt::Ovirt;
use glebe_vm::plan::Change;
use glebe_vm::{LocalSite, Outcome, Site, VmSpec};

use super::Lab;

/// A new session, as a new process would have.
pub async fn connect(lab: &Lab) -> (LocalSite, Run) {
    let (access, run) = (lab.access(), Run::new(CancellationToken::new(), Duration::from_secs(120)));
    let profile = Profile {
        url: Some(access.url),
        username: Some(access.username),
        password: Some(Password::Literal(access.password.into())),
        ca_file: Some(lab.home().join("ca.pem")),
        ..Profile::default()
    };
    (LocalSite::new(Ovirt::connect(&profile, &run).await.unwrap()), run)
}

/// What it takes to bring the VM of the spec's name to the spec.
pub async fn preview(site: &dyn Site, run: &Run, spec: &VmSpec) -> Outcome<Vec<Change>> {
    let vm = site.find(run, spec.name.as_ref().unwrap()).await?;
    Ok(site.preview(run, &vm, spec).await?.changes().cloned().collect())
}

/// Makes, resumes or changes that VM. Returns what was announced for a change.
pub async fn apply(site: &dyn Site, run: &Run, spec: &VmSpec) -> Outcome<Vec<Change>> {
    let Some(vm) = site.find(run, spec.name.as_ref().unwrap()).await.ok().filter(|vm| !vm.is_unfinished()) else {
        return site.create(run, spec, &()).await.map(|_| Vec::new());
    };
    let announced = preview(site, run, spec).await?;
    site.converge(run, &vm.id, spec, &announced).await.map(|_| announced)
}
