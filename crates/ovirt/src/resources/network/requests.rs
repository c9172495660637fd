//! Reads and writes a network, and the SDN's network behind it.

use async_trait::async_trait;
use glebe_core::{Error, Result};
use glebe_vm::{Named, Reference};

use super::{Action, Network, NetworkSpec};
use crate::api::{operations as api, types as wire};
use crate::convert::{id_of, link, required};
use crate::inventory::among;
use crate::ovn::{operations as sdn, types as ovn};
use crate::resources::object::{choose, differing, id_in, stamped};
use crate::resources::sdn::only_one_called;
use crate::resources::subnet::Subnet;
use crate::resources::users::user;
use crate::resources::{EngineRun, Failure, Heading, Object, Outcome, Spec, Stage, Step};

fn heading(network: wire::Network, data_centers: &[Named]) -> Result<Heading> {
    let home = among(data_centers.iter(), required(id_of(&network.data_center), "a network's `data_center`")?);
    Ok(Heading::read(network.id, network.name, network.description)?.within(home))
}

fn tag(vlan: u64) -> wire::Vlan {
    wire::Vlan { id: Some(vlan).filter(|&vlan| vlan != 0) }
}

impl EngineRun<'_> {
    async fn is_attached(self, network_id: &str, cluster_id: &str) -> Result<bool> {
        let attached = self.client.read(self.run, api::list_cluster_networks(cluster_id)).await?.network;
        Ok(attached.iter().any(|network| network.id.as_deref() == Some(network_id)))
    }

    pub(super) async fn clusters_with(self, network: &Heading) -> Result<Vec<Named>> {
        let mut found = Vec::new();
        for cluster in self.engine.cluster_list(self.run).await?.iter() {
            if cluster.data_center.id == network.place.id && self.is_attached(network.id(), &cluster.named.id).await? {
                found.push(cluster.named.clone());
            }
        }
        Ok(found)
    }

    /// A second network of one name on the SDN would cut the walk from either avatar.
    async fn check_free_on_sdn(self, name: &Option<String>) -> Outcome<()> {
        let Some(other) = self.sdn_networks().await?.into_iter().find(|other| other.name == *name) else {
            return Ok(());
        };
        let message = format!("the SDN has a network of that name already, with id {}", other.id.unwrap_or_default());
        let hint = "Choose another `name`. To take that network over, import it into the data center in the portal, \
                    then run:\n  terraform import <resource address> <its name>";
        Err(Failure::at("name", message, hint))
    }
}

impl Network {
    async fn edit(&self, engine: EngineRun<'_>, spec: &NetworkSpec) -> Outcome<()> {
        let (name, description) = self.heading.relabelled(&spec.labels);
        if self.backing.as_ref().is_some_and(|backing| backing.name != name) {
            engine.check_free_on_sdn(&name).await?;
        }
        let (vlan, mtu) = (differing(&spec.vlan, &self.vlan).copied().map(tag), spec.mtu);
        let edit = wire::Network { name: name.clone(), description, vlan, mtu, ..Default::default() };
        // After an interruption only the SDN's half may be left.
        let avatar = Self { backing: None, ..self.clone() };
        if avatar.differences(spec)?.iter().any(|change| change.action == Action::Edit) {
            engine.client.write(engine.run, api::update_network(self.heading.id(), &edit)).await?;
        }

        let Some(backing) = &self.backing else { return Ok(()) };
        let wanted = ovn::Network { name, mtu: mtu.or(backing.mtu), ..backing.clone() };
        if let Some(id) = backing.id.as_ref().filter(|_| wanted != *backing) {
            let edit = ovn::OneNetwork { network: Some(ovn::Network { id: None, ..wanted }) };
            engine.client.write(engine.run, sdn::update_network(id, &edit)).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Object for Network {
    const KIND: &'static str = "network";
    const PLACE: &'static str = "in data center";
    type Spec = NetworkSpec;
    type Action = Action;

    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn steps(&self, spec: &NetworkSpec) -> Outcome<Vec<Step<Action>>> {
        self.differences(spec)
    }

    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
        let data_centers = engine.engine.data_centers(engine.run).await?;
        let networks = engine.client.read(engine.run, api::list_networks()).await?.network;
        networks.into_iter().map(|network| heading(network, &data_centers)).collect()
    }

    async fn get(engine: EngineRun<'_>, id: &str, earlier: Option<&Self>) -> Result<Option<Self>> {
        let Some(found) = engine.client.find(engine.run, api::get_network(id)).await? else { return Ok(None) };
        let heading = heading(found.clone(), &engine.engine.data_centers(engine.run).await?)?;
        let (name, is_sdn) = (&heading.named.name, found.external_provider.is_some());
        let backing = match earlier.and_then(|earlier| earlier.backing.as_ref()) {
            // Once it is known, the id holds the two together while their names differ.
            Some(known) => engine.sdn_networks().await?.into_iter().find(|network| network.id == known.id),
            None if is_sdn => only_one_called(engine.sdn_networks().await?, name)?,
            None => None,
        };
        let physical = match id_of(&found.external_provider_physical_network) {
            Some(id) => Some(among(Self::headings(engine).await?.iter().map(|network| &network.named), id)),
            None => None,
        };
        let profile_id =
            engine.own_profile(id, name, earlier.and_then(|earlier| earlier.profile_id.as_deref())).await?;
        let had_profile = earlier.is_some_and(|earlier| earlier.profile_id.is_some() || earlier.lost_profile);
        Ok(Some(Self {
            lost_profile: had_profile && profile_id.is_none(),
            vlan: found.vlan.and_then(|vlan| vlan.id).unwrap_or_default(),
            mtu: found.mtu.unwrap_or_default(),
            clusters: engine.clusters_with(&heading).await?,
            profile_id,
            is_sdn,
            backing,
            physical,
            heading,
        }))
    }

    async fn resolve(engine: EngineRun<'_>, spec: &mut NetworkSpec, have: Option<&Self>, stage: Stage) -> Outcome<()> {
        super::resolve::resolve(engine, spec, have, stage).await?;
        if spec.is_sdn && have.is_none() {
            engine.client.sdn_provider(engine.run).await?;
            if spec.labels.name.is_some() && spec.place().is_some() && !engine.is_begun::<Self>(spec).await? {
                engine.check_free_on_sdn(&spec.labels.name).await?;
            }
        }
        Ok(())
    }

    async fn add(engine: EngineRun<'_>, spec: &NetworkSpec) -> Outcome<()> {
        let provider = if spec.is_sdn { Some(engine.client.sdn_provider(engine.run).await?) } else { None };
        let network = wire::Network {
            name: spec.labels.name.clone(),
            description: stamped(engine.run, &spec.labels.description),
            data_center: spec.place().and_then(link),
            vlan: spec.vlan.map(tag).filter(|vlan| vlan.id.is_some()),
            mtu: spec.mtu,
            external_provider: provider.and_then(|provider| link(&provider.id)),
            external_provider_physical_network: id_in(&spec.physical).and_then(link),
            ..Default::default()
        };
        engine.client.write_unless(engine.run, api::add_network(&network), || engine.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, engine: EngineRun<'_>, step: &Action, spec: &NetworkSpec) -> Outcome<()> {
        let (EngineRun { client, run, .. }, Named { id, name }) = (engine, &self.heading.named);
        match step {
            Action::Attach(name) => {
                let clusters = engine.engine.cluster_list(run).await?;
                let cluster = choose(&clusters, &Reference::by_name(name), "", "clusters")?.named.id;
                let optional = wire::Network { id: Some(id.clone()), required: Some(false), ..Default::default() };
                let attach = api::attach_network(&cluster, &optional);
                client.write_unless(run, attach, || engine.is_attached(id, &cluster)).await?;
            }
            Action::Detach(cluster) => {
                let is_done = || async { Ok(!engine.is_attached(id, cluster).await?) };
                client.write_unless(run, api::detach_network(cluster, id), is_done).await?;
            }
            Action::AddProfile => {
                let profile = wire::VnicProfile { name: Some(name.clone()), network: link(id), ..Default::default() };
                let is_done = || async { Ok(engine.own_profile(id, name, None).await?.is_some()) };
                client.write_unless(run, api::add_vnic_profile(&profile), is_done).await?;
            }
            Action::Edit => self.edit(engine, spec).await?,
        }
        Ok(())
    }

    async fn users(&self, engine: EngineRun<'_>) -> Result<Vec<String>> {
        let (Named { id, name }, avatars) = (&self.heading.named, engine.avatars().await?);
        // The SDN's network also serves its avatars in other data centers.
        let twins = avatars.iter().filter(|avatar| self.is_sdn && avatar.name.as_ref() == Some(name));
        let elsewhere = twins.clone().filter(|twin| twin.id.as_ref() != Some(id));
        let mut users: Vec<_> = elsewhere.map(|twin| user("another data center's network", &twin.name)).collect();
        let networks: Vec<_> = twins.filter_map(|twin| twin.id.as_deref()).chain([id.as_str()]).collect();
        let profiles = engine.profiles_on(&networks).await?;
        // The engine would delete these along with the network, and the SDN its subnet.
        let others = profiles.iter().filter(|profile| profile.id != self.profile_id);
        users.extend(others.map(|profile| user("vNIC profile", &profile.name)));
        let profiles: Vec<_> = profiles.into_iter().filter_map(|profile| profile.id).collect();
        users.extend(engine.users_of_profiles(name, &profiles).await?);

        let riders = avatars.iter().filter(|avatar| id_of(&avatar.external_provider_physical_network) == Some(id));
        users.extend(riders.map(|avatar| user("SDN network", &avatar.name)));
        if let Some(backing) = &self.backing {
            users.extend(engine.users_of_ports(|port| port.network_id == backing.id).await?);
            let subnets = Subnet::headings(engine).await?.into_iter();
            let own = subnets.filter(|subnet| backing.id.as_ref() == Some(&subnet.place.id));
            users.extend(own.map(|subnet| user("SDN subnet", &Some(subnet.named.name))));
        }
        Ok(users)
    }

    /// The avatar goes last, since it is what a later run finds the rest by.
    async fn remove(&self, engine: EngineRun<'_>) -> Result<()> {
        let EngineRun { client, run, .. } = engine;
        if let Some(id) = self.backing.as_ref().and_then(|backing| backing.id.as_ref()) {
            let is_gone =
                || async { Ok(!engine.sdn_networks().await?.iter().any(|left| left.id.as_ref() == Some(id))) };
            client.write_unless(run, sdn::remove_network(id), is_gone).await?;
            if !is_gone().await? {
                return Err(Error::failed("the SDN provider accepted the deletion, but still has the network"));
            }
        }
        client.write_unless(run, api::remove_network(self.heading.id()), || engine.is_gone(self)).await.map(drop)
    }
}
