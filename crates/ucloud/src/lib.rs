//! The UCloud platform: one region of one project.
//!
//! `api` is generated, and `client` signs and sends it. `observe` and `catalog` read, `convert` and `marks` interpret,
//! and `steps` writes. [`network`] has the objects that only this platform has.

mod api;
mod catalog;
mod client;
mod convert;
mod credentials;
mod hosting;
mod marks;
pub mod network;
mod observe;
mod platform;
pub mod profile;
mod rules;
#[cfg(test)]
mod scenarios;
mod steps;

use glebe_core::profile::Profile;
use glebe_core::text::suggest;
use glebe_core::{Error, ErrorKind, Result, Run};

use crate::api::operations::{get_projects, get_zones};
pub use crate::catalog::Image;
use crate::client::Client;
use crate::profile::{Quota, Settings};
pub use crate::rules::RULES;

/// A session with one region.
pub struct Ucloud {
    client: Client,
    identity: String,
    region: String,
    /// Every zone of every region that the account may use, each after its region.
    zones: Vec<(String, String)>,
    /// Where whatever names no zone goes.
    home_zone: Option<String>,
    quota: Quota,
    cache: catalog::Cache,
    survey: observe::Survey,
}

fn choose(what: &str, wanted: &str, known: Vec<&str>) -> Result<()> {
    let unknown = || Error::invalid(format!("the account has no {what} `{wanted}`"));
    if known.contains(&wanted) { Ok(()) } else { Err(unknown().with_hint(suggest(wanted, known))) }
}

async fn choose_project(client: &Client, run: &Run, wanted: Option<&String>) -> Result<String> {
    match (wanted, client.read(run, get_projects()).await) {
        // A sub-account may not be allowed to list them.
        (Some(id), Err(error)) if error.kind() == ErrorKind::Refused => Ok(id.clone()),
        (Some(id), listed) => {
            choose("project", id, listed?.project_set.iter().filter_map(|it| it.project_id.as_deref()).collect())
                .map(|()| id.clone())
        }
        (None, listed) => {
            let default = listed?.project_set.into_iter().find(|project| project.is_default == Some(true));
            default.and_then(|project| project.project_id).ok_or_else(|| credentials::missing("project_id"))
        }
    }
}

impl Ucloud {
    /// Checks the keys and the place that `profile` names. It must have a `url`: the default in [`profile::SETTINGS`] is not applied here.
    pub async fn connect(profile: &Profile, run: &Run) -> Result<Self> {
        let Settings { region, zone, project_id, .. } = Settings::of(&profile.own);
        let region = region.ok_or_else(|| credentials::missing("region"))?;
        let mut client = Client::new(profile, run).await?;
        let listed = client.read(run, get_zones()).await?.regions;
        let zones: Vec<_> = listed.into_iter().filter_map(|row| row.region.zip(row.zone)).collect();
        choose("region", &region, zones.iter().map(|(region, _)| region.as_str()).collect())?;
        let project = choose_project(&client, run, project_id.as_ref()).await?;
        client.enter(&region, &project);
        // One profile often serves several regions, and its zone is in only one of them.
        let is_elsewhere = |wanted: &String| zones.iter().any(|(at, zone)| zone == wanted && *at != region);
        let home_zone = zone.filter(|zone| !is_elsewhere(zone));
        let identity = format!("{}/{project}/{region}", client.authority());
        let (quota, cache, survey) = (Quota::of(&profile.own), Default::default(), Default::default());
        let cloud = Self { client, identity, region, zones, home_zone, quota, cache, survey };
        cloud.home_zone.iter().try_for_each(|zone| choose("zone", zone, cloud.zones().collect()))?;
        Ok(cloud)
    }

    /// The availability zones of its region.
    pub fn zones(&self) -> impl Iterator<Item = &str> {
        self.zones.iter().filter(|(region, _)| *region == self.region).map(|(_, zone)| zone.as_str())
    }
}
