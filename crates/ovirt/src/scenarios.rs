//! Runs the sets of `models/scenarios/ovirt` on the lab, or on the engine that `GLEBE_ACCEPTANCE_PROFILE` names.

mod sets {
    glebe_scenario::sets!(ovirt);
}

use std::time::Duration;

use glebe_core::profile::{Password, Profile};
use glebe_core::{Result, Run};
use glebe_lab::ovirt::{Engine, Options};
use glebe_scenario::{Set, acceptance_profile};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Ovirt;
use crate::api::wire::Operation;

pub(crate) struct Site(Ovirt);

/// The collections that still have something of the set's.
fn leftovers(lab: &Engine) -> Vec<String> {
    let operator = lab.operator();
    let cluster = operator.call("GET", "/clusters?search=name%3DDefault", Value::Null).1["cluster"][0]["id"].take();
    let groups = format!("/clusters/{}/affinitygroups", cluster.as_str().unwrap());
    let of_engine = ["/vms", "/disks", "/templates", "/tags", "/networks", "/vnicprofiles", &groups];
    let of_engine = of_engine.map(|path| (path, operator.call("GET", path, Value::Null)));
    let of_sdn = ["/networks", "/subnets", "/ports", "/security-groups"]
        .map(|path| (path, operator.call_ovn("GET", path, Value::Null)));
    let is_left = |(status, listing): &(u16, Value)| *status != 200 || listing.to_string().contains("glebe-test-");
    of_engine.into_iter().chain(of_sdn).filter(|(_, reply)| is_left(reply)).map(|(path, _)| path.into()).collect()
}

impl Site {
    async fn send<Reply: DeserializeOwned, Mark>(&self, run: &Run, operation: Operation<Reply, Mark>) -> Result<Reply> {
        self.0.client.send_any(run, operation).await
    }

    async fn on_lab(set: &Set) -> Result<(Self, Engine)> {
        let lab = Engine::start(Options { step: Duration::from_millis(1), ..Options::default() }).await.unwrap();
        let (access, ca_file) = (lab.access(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&ca_file, access.ca_pem).unwrap();
        let profile = Profile {
            url: Some(access.url),
            username: Some(access.username),
            password: Some(Password::Literal(access.password.into())),
            ca_file: Some(ca_file.path().into()),
            ..Profile::default()
        };
        Ok((Self(Ovirt::connect(&profile, &set.run()).await?), lab))
    }

    async fn prove(play: impl AsyncFn(&Self, &Set) -> Result<()>) -> Result<()> {
        let Some(profile) = acceptance_profile(&crate::profile::SETTINGS)? else {
            let set = Set::on_lab();
            let (site, _lab) = Self::on_lab(&set).await?;
            return play(&site, &set).await;
        };
        let set = Set::on_real_site();
        let site = Self(Ovirt::connect(&profile, &set.run()).await?);
        let outcome = play(&site, &set).await;
        glebe_vm::Platform::close(&site.0).await;
        outcome
    }

    async fn disturb(play: impl AsyncFn(&Self, &Set) -> Result<()>) -> Result<()> {
        Set::fail_each_step(async |set| {
            let (site, lab) = Self::on_lab(set).await?;
            play(&site, set).await.ok();
            Ok(leftovers(&lab))
        })
        .await
    }
}
