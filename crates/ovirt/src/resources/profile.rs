//! vNIC profiles.

use async_trait::async_trait;
use glebe_core::Result;
use glebe_vm::Reference;
use serde::{Deserialize, Serialize};

use super::network::Network;
use super::object::{complete, differing, id_in, stamped};
use super::{EngineRun, Heading, Labels, Object, Outcome, Spec, Stage, Step};
use crate::api::{operations as api, types as wire};
use crate::convert::{id_of, link, required};
use crate::inventory::among;

/// A way to connect to a network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// Its place is its network.
    pub heading: Heading,
    /// Whether its NICs get a copy of the network's traffic on their host.
    pub port_mirroring: bool,
}

/// What a profile should be.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Profile`")]
pub struct ProfileSpec {
    pub labels: Labels,
    pub network: Option<Reference>,
    pub port_mirroring: Option<bool>,
}

impl Spec for ProfileSpec {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn place(&self) -> Option<&str> {
        id_in(&self.network)
    }
}

fn read(profile: wire::VnicProfile, networks: &[Heading]) -> Result<Profile> {
    let network_id = required(id_of(&profile.network), "a vNIC profile's `network`")?;
    let network = among(networks.iter().map(|network| &network.named), network_id);
    let heading = Heading::read(profile.id, profile.name, profile.description)?.within(network);
    Ok(Profile { heading, port_mirroring: profile.port_mirroring == Some(true) })
}

impl EngineRun<'_> {
    /// The profiles of the networks with these ids.
    pub(super) async fn profiles_on(self, network_ids: &[&str]) -> Result<Vec<wire::VnicProfile>> {
        let mut profiles = self.client.read(self.run, api::list_vnic_profiles()).await?.vnic_profile;
        profiles.retain(|profile| id_of(&profile.network).is_some_and(|id| network_ids.contains(&id)));
        Ok(profiles)
    }

    /// The id of the profile that came with a network: the one that it was `earlier`, or else has its name.
    pub(super) async fn own_profile(self, id: &str, name: &str, earlier: Option<&str>) -> Result<Option<String>> {
        let profiles = self.profiles_on(&[id]).await?;
        let known = profiles.iter().find(|profile| profile.id.as_deref() == earlier);
        let namesake = profiles.iter().find(|profile| profile.name.as_deref() == Some(name));
        Ok(known.or(namesake).and_then(|profile| profile.id.clone()))
    }
}

#[async_trait]
impl Object for Profile {
    const KIND: &'static str = "vNIC profile";
    const PLACE: &'static str = "on network";
    type Spec = ProfileSpec;
    type Action = ();

    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn steps(&self, spec: &ProfileSpec) -> Outcome<Vec<Step<()>>> {
        self.heading.stays_in(&spec.network, "network")?;
        let mirroring = differing(&spec.port_mirroring, &self.port_mirroring).map(|&is_on| {
            Step::live("port_mirroring", (), format!("turn port mirroring {}", if is_on { "on" } else { "off" }))
        });
        Ok(mirroring.into_iter().chain(self.heading.steps(&spec.labels, ())).collect())
    }

    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
        let profiles = engine.client.read(engine.run, api::list_vnic_profiles()).await?.vnic_profile;
        let networks = Network::headings(engine).await?;
        profiles.into_iter().map(|profile| Ok(read(profile, &networks)?.heading)).collect()
    }

    async fn get(engine: EngineRun<'_>, id: &str, _: Option<&Self>) -> Result<Option<Self>> {
        let Some(profile) = engine.client.find(engine.run, api::get_vnic_profile(id)).await? else { return Ok(None) };
        read(profile, &Network::headings(engine).await?).map(Some)
    }

    async fn resolve(engine: EngineRun<'_>, spec: &mut ProfileSpec, have: Option<&Self>, stage: Stage) -> Outcome<()> {
        let mut networks = Network::headings(engine).await?;
        // A namesake that turns up later in another data center is not meant.
        let own = have.map(|have| &have.heading.place);
        if let Some(own) = own.filter(|own| spec.network.as_ref().is_some_and(|wanted| wanted.matches(own))) {
            networks.retain(|network| network.id() == own.id);
        }
        complete::<Network>(&mut spec.network, networks, "network", stage).map(drop)
    }

    async fn add(engine: EngineRun<'_>, spec: &ProfileSpec) -> Outcome<()> {
        let profile = wire::VnicProfile {
            name: spec.labels.name.clone(),
            description: stamped(engine.run, &spec.labels.description),
            network: spec.place().and_then(link),
            port_mirroring: spec.port_mirroring,
            ..Default::default()
        };
        let add = api::add_vnic_profile(&profile);
        engine.client.write_unless(engine.run, add, || engine.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, engine: EngineRun<'_>, (): &(), spec: &ProfileSpec) -> Outcome<()> {
        let (name, description) = self.heading.relabelled(&spec.labels);
        let edit = wire::VnicProfile { name, description, port_mirroring: spec.port_mirroring, ..Default::default() };
        engine.client.write(engine.run, api::update_vnic_profile(self.heading.id(), &edit)).await?;
        Ok(())
    }

    async fn users(&self, engine: EngineRun<'_>) -> Result<Vec<String>> {
        engine.users_of_profiles(&self.heading.place.name, &[self.heading.id().into()]).await
    }

    async fn remove(&self, engine: EngineRun<'_>) -> Result<()> {
        let remove = api::remove_vnic_profile(self.heading.id());
        engine.client.write_unless(engine.run, remove, || engine.is_gone(self)).await.map(drop)
    }
}
