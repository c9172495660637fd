//! Runs the sets of `models/scenarios/ucloud` on the lab, or in the account that `GLEBE_ACCEPTANCE_PROFILE` names.

mod sets {
    glebe_scenario::sets!(ucloud);
}

use std::time::Duration;

use glebe_core::profile::{Password, Profile};
use glebe_core::{Result, Run};
use glebe_lab::ucloud::{Cloud, Options};
use glebe_scenario::{Set, acceptance_profile};
use serde::de::DeserializeOwned;

use crate::Ucloud;
use crate::api::wire::Operation;
use crate::profile::{SETTINGS, Settings};

pub(crate) struct Site(Ucloud);

impl Site {
    async fn send<Reply: DeserializeOwned, Mark>(&self, run: &Run, operation: Operation<Reply, Mark>) -> Result<Reply> {
        self.0.client.send(run, operation).await
    }

    async fn on_lab(set: &Set) -> Result<(Self, Cloud)> {
        let lab = Cloud::start(Options { step: Duration::from_millis(1), ..Options::default() }).await.unwrap();
        let access = lab.access();
        let own = Settings {
            region: Some(access.region.into()),
            public_key: Some(access.public_key),
            private_key: Some(Password::Literal(access.private_key.into())),
            ..Settings::default()
        };
        Ok((
            Self(
                Ucloud::connect(&Profile { url: Some(access.url), own: own.into(), ..Profile::default() }, &set.run())
                    .await?,
            ),
            lab,
        ))
    }

    async fn prove(play: impl AsyncFn(&Self, &Set) -> Result<()>) -> Result<()> {
        let Some(profile) = acceptance_profile(&SETTINGS)? else {
            let set = Set::on_lab();
            let (site, _lab) = Self::on_lab(&set).await?;
            return play(&site, &set).await;
        };
        let set = Set::on_real_site();
        play(&Self(Ucloud::connect(&SETTINGS.completed(profile), &set.run()).await?), &set).await
    }

    async fn disturb(play: impl AsyncFn(&Self, &Set) -> Result<()>) -> Result<()> {
        Set::fail_each_step(async |set| {
            let (site, lab) = Self::on_lab(set).await?;
            play(&site, set).await.ok();
            Ok(lab.holdings())
        })
        .await
    }
}
