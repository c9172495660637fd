//! Reads and writes a network, and the SDN's network behind it.

use async_trait::async_trait;
use glebe_core::{Error, Result};
use glebe_vm::{Named, Reference};

use super::{Action, Network, NetworkSpec};
use crate::api::{operations as api, types as wire};
use crate::convert::{id_of, link, required};
use crate::estate::object::{choose, differing, id_in, stamped};
use crate::estate::sdn::only_one_called;
use crate::estate::subnet::Subnet;
use crate::estate::users::user;
use crate::estate::{Estate, Failure, Heading, Object, Outcome, Spec, Stage, Step};
use crate::inventory::among;
use crate::ovn::{operations as sdn, types as ovn};

fn heading(network: wire::Network, data_centers: &[Named]) -> Result<Heading> {
    let home = among(data_centers.iter(), required(id_of(&network.data_center), "a network's `data_center`")?);
    Ok(Heading::read(network.id, network.name, network.description)?.within(home))
}

fn tag(vlan: u64) -> wire::Vlan {
    wire::Vlan { id: Some(vlan).filter(|&vlan| vlan != 0) }
}

impl Estate<'_> {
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
    async fn edit(&self, estate: Estate<'_>, spec: &NetworkSpec) -> Outcome<()> {
        let (name, description) = self.heading.relabelled(&spec.labels);
        if self.backing.as_ref().is_some_and(|backing| backing.name != name) {
            estate.check_free_on_sdn(&name).await?;
        }
        let (vlan, mtu) = (differing(&spec.vlan, &self.vlan).copied().map(tag), spec.mtu);
        let edit = wire::Network { name: name.clone(), description, vlan, mtu, ..Default::default() };
        // After an interruption only the SDN's half may be left.
        let avatar = Self { backing: None, ..self.clone() };
        if avatar.differences(spec)?.iter().any(|change| change.action == Action::Edit) {
            estate.client.write(estate.run, api::update_network(self.heading.id(), &edit)).await?;
        }

        let Some(backing) = &self.backing else { return Ok(()) };
        let wanted = ovn::Network { name, mtu: mtu.or(backing.mtu), ..backing.clone() };
        if let Some(id) = backing.id.as_ref().filter(|_| wanted != *backing) {
            let edit = ovn::OneNetwork { network: Some(ovn::Network { id: None, ..wanted }) };
            estate.client.write(estate.run, sdn::update_network(id, &edit)).await?;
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

    async fn headings(estate: Estate<'_>) -> Result<Vec<Heading>> {
        let data_centers = estate.engine.data_centers(estate.run).await?;
        let networks = estate.client.read(estate.run, api::list_networks()).await?.network;
        networks.into_iter().map(|network| heading(network, &data_centers)).collect()
    }

    async fn get(estate: Estate<'_>, id: &str, earlier: Option<&Self>) -> Result<Option<Self>> {
        let Some(found) = estate.client.find(estate.run, api::get_network(id)).await? else { return Ok(None) };
        let heading = heading(found.clone(), &estate.engine.data_centers(estate.run).await?)?;
        let (name, is_sdn) = (&heading.named.name, found.external_provider.is_some());
        let backing = match earlier.and_then(|earlier| earlier.backing.as_ref()) {
            // Once it is known, the id holds the two together while their names differ.
            Some(known) => estate.sdn_networks().await?.into_iter().find(|network| network.id == known.id),
            None if is_sdn => only_one_called(estate.sdn_networks().await?, name)?,
            None => None,
        };
        let physical = match id_of(&found.external_provider_physical_network) {
            Some(id) => Some(among(Self::headings(estate).await?.iter().map(|network| &network.named), id)),
            None => None,
        };
        let profile_id =
            estate.own_profile(id, name, earlier.and_then(|earlier| earlier.profile_id.as_deref())).await?;
        let had_profile = earlier.is_some_and(|earlier| earlier.profile_id.is_some() || earlier.lost_profile);
        Ok(Some(Self {
            lost_profile: had_profile && profile_id.is_none(),
            vlan: found.vlan.and_then(|vlan| vlan.id).unwrap_or_default(),
            mtu: found.mtu.unwrap_or_default(),
            clusters: estate.clusters_with(&heading).await?,
            profile_id,
            is_sdn,
            backing,
            physical,
            heading,
        }))
    }

    async fn resolve(estate: Estate<'_>, spec: &mut NetworkSpec, have: Option<&Self>, stage: Stage) -> Outcome<()> {
        super::resolve::resolve(estate, spec, have, stage).await?;
        if spec.is_sdn && have.is_none() {
            estate.client.sdn_provider(estate.run).await?;
            if spec.labels.name.is_some() && spec.place().is_some() && !estate.is_begun::<Self>(spec).await? {
                estate.check_free_on_sdn(&spec.labels.name).await?;
            }
        }
        Ok(())
    }

    async fn add(estate: Estate<'_>, spec: &NetworkSpec) -> Outcome<()> {
        let provider = if spec.is_sdn { Some(estate.client.sdn_provider(estate.run).await?) } else { None };
        let network = wire::Network {
            name: spec.labels.name.clone(),
            description: stamped(estate.run, &spec.labels.description),
            data_center: spec.place().and_then(link),
            vlan: spec.vlan.map(tag).filter(|vlan| vlan.id.is_some()),
            mtu: spec.mtu,
            external_provider: provider.and_then(|provider| link(&provider.id)),
            external_provider_physical_network: id_in(&spec.physical).and_then(link),
            ..Default::default()
        };
        estate.client.write_unless(estate.run, api::add_network(&network), || estate.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, estate: Estate<'_>, step: &Action, spec: &NetworkSpec) -> Outcome<()> {
        let (Estate { client, run, .. }, Named { id, name }) = (estate, &self.heading.named);
        match step {
            Action::Attach(name) => {
                let clusters = estate.engine.cluster_list(run).await?;
                let cluster = choose(&clusters, &Reference::by_name(name), "", "clusters")?.named.id;
                let optional = wire::Network { id: Some(id.clone()), required: Some(false), ..Default::default() };
                let attach = api::attach_network(&cluster, &optional);
                client.write_unless(run, attach, || estate.is_attached(id, &cluster)).await?;
            }
            Action::Detach(cluster) => {
                let is_done = || async { Ok(!estate.is_attached(id, cluster).await?) };
                client.write_unless(run, api::detach_network(cluster, id), is_done).await?;
            }
            Action::AddProfile => {
                let profile = wire::VnicProfile { name: Some(name.clone()), network: link(id), ..Default::default() };
                let is_done = || async { Ok(estate.own_profile(id, name, None).await?.is_some()) };
                client.write_unless(run, api::add_vnic_profile(&profile), is_done).await?;
            }
            Action::Edit => self.edit(estate, spec).await?,
        }
        Ok(())
    }

    async fn users(&self, estate: Estate<'_>) -> Result<Vec<String>> {
        let (Named { id, name }, avatars) = (&self.heading.named, estate.avatars().await?);
        // The SDN's network also serves its avatars in other data centers.
        let twins = avatars.iter().filter(|avatar| self.is_sdn && avatar.name.as_ref() == Some(name));
        let elsewhere = twins.clone().filter(|twin| twin.id.as_ref() != Some(id));
        let mut users: Vec<_> = elsewhere.map(|twin| user("another data center's network", &twin.name)).collect();
        let networks: Vec<_> = twins.filter_map(|twin| twin.id.as_deref()).chain([id.as_str()]).collect();
        let profiles = estate.profiles_on(&networks).await?;
        // The engine would delete these along with the network, and the SDN its subnet.
        let others = profiles.iter().filter(|profile| profile.id != self.profile_id);
        users.extend(others.map(|profile| user("vNIC profile", &profile.name)));
        let profiles: Vec<_> = profiles.into_iter().filter_map(|profile| profile.id).collect();
        users.extend(estate.users_of_profiles(name, &profiles).await?);

        let riders = avatars.iter().filter(|avatar| id_of(&avatar.external_provider_physical_network) == Some(id));
        users.extend(riders.map(|avatar| user("SDN network", &avatar.name)));
        if let Some(backing) = &self.backing {
            users.extend(estate.users_of_ports(|port| port.network_id == backing.id).await?);
            let subnets = Subnet::headings(estate).await?.into_iter();
            let own = subnets.filter(|subnet| backing.id.as_ref() == Some(&subnet.place.id));
            users.extend(own.map(|subnet| user("SDN subnet", &Some(subnet.named.name))));
        }
        Ok(users)
    }

    /// The avatar goes last, since it is what a later run finds the rest by.
    async fn remove(&self, estate: Estate<'_>) -> Result<()> {
        let Estate { client, run, .. } = estate;
        if let Some(id) = self.backing.as_ref().and_then(|backing| backing.id.as_ref()) {
            let is_gone =
                || async { Ok(!estate.sdn_networks().await?.iter().any(|left| left.id.as_ref() == Some(id))) };
            client.write_unless(run, sdn::remove_network(id), is_gone).await?;
            if !is_gone().await? {
                return Err(Error::failed("the SDN provider accepted the deletion, but still has the network"));
            }
        }
        client.write_unless(run, api::remove_network(self.heading.id()), || estate.is_gone(self)).await.map(drop)
    }
}
