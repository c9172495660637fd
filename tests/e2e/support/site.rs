//! The lab as a `Site` in this process, for tests of more cases than a client could run.

use std::time::Duration;

use glebe_core::profile::{Password, Profile};
use glebe_core::{CancellationToken, Run};
use glebe_ovirt::Ovirt;
use glebe_vm::LocalSite;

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
