//! Logical networks: those that hosts carry, and the avatars of the SDN's. This file compares; `requests` acts.

mod requests;
mod resolve;

use glebe_core::Impact;
use glebe_reconcile::Argument;
use glebe_vm::{Named, Reference};
use serde::{Deserialize, Serialize};

use super::object::{differing, id_in};
use super::{Failure, Heading, Labels, Outcome, Problem, Spec, Step};
use crate::ovn::types as ovn;

/// A logical network.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Network {
    /// Its place is its data center.
    pub heading: Heading,
    /// Its tag, or 0 for none.
    pub vlan: u64,
    /// The engine's MTU for it, or 0 for the default.
    pub mtu: u64,
    /// The clusters that it is attached to.
    pub clusters: Vec<Named>,
    /// The id of the vNIC profile that came with it.
    pub profile_id: Option<String>,
    /// Whether it had such a profile, and somebody has deleted that.
    #[serde(default)]
    pub lost_profile: bool,
    /// Whether it is an avatar.
    pub is_sdn: bool,
    /// The SDN's network behind an avatar, unless that is gone.
    pub backing: Option<ovn::Network>,
    /// The network that carries an avatar's traffic in place of tunnels.
    pub physical: Option<Named>,
}

/// What a network should be.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Network`")]
pub struct NetworkSpec {
    pub labels: Labels,
    pub data_center: Option<Reference>,
    pub vlan: Option<u64>,
    pub mtu: Option<u64>,
    /// By name.
    pub clusters: Option<Vec<String>>,
    pub is_sdn: bool,
    pub physical: Option<Reference>,
}

/// One write to a network.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Attach it to the cluster of this name.
    Attach(String),
    /// Detach it from the cluster with this id.
    Detach(String),
    /// Give it the profile that the engine should have made.
    AddProfile,
    /// Write its settings.
    Edit,
}

impl Spec for NetworkSpec {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn place(&self) -> Option<&str> {
        id_in(&self.data_center)
    }

    fn particulars(&self) -> Vec<String> {
        let attachments = match &self.clusters {
            Some(names) => names.iter().map(|name| attaching(name)).collect(),
            None if self.physical.is_some() => vec!["attach it to the clusters of its physical network".into()],
            None => vec!["attach it to every cluster of its data center".into()],
        };
        [vec!["give it a vNIC profile of the same name".into()], attachments].concat()
    }
}

fn attaching(cluster: &str) -> String {
    format!("attach it to cluster `{cluster}`")
}

fn or_word(number: u64, for_zero: &str) -> String {
    if number == 0 { for_zero.into() } else { number.to_string() }
}

impl Network {
    /// The MTU that guests get, or 0 for the engine's default.
    pub fn effective_mtu(&self) -> u64 {
        self.backing.as_ref().and_then(|backing| backing.mtu).unwrap_or(self.mtu)
    }

    /// Refuses a network of the other sort than a resource is for.
    pub fn check_sort(&self, is_sdn: bool) -> Outcome<()> {
        match (self.is_sdn, is_sdn) {
            (true, false) => Err(Failure::at("name", "it is an SDN network", "Use `glebe_sdn_network`.")),
            (false, true) => Err(Failure::at("name", "it is not an SDN network", "Use `glebe_network`.")),
            _ => Ok(()),
        }
    }

    fn differences(&self, spec: &NetworkSpec) -> Outcome<Vec<Step<Action>>> {
        self.check_sort(spec.is_sdn)?;
        self.heading.stays_in(&spec.data_center, "data_center")?;
        if spec.physical.is_some() && id_in(&spec.physical) != self.physical.as_ref().map(|have| have.id.as_str()) {
            let is = self.physical.as_ref().map_or("none".into(), |have| format!("`{}`", have.name));
            return Err(Problem::fixed("physical_network", &is).into());
        }
        let mut changes = self.attachments(spec);
        if self.lost_profile || (self.heading.unfinished && self.profile_id.is_none()) {
            changes.push(Step::live("name", Action::AddProfile, "give it a vNIC profile"));
        }
        // Hosts carry traffic of their own on a network, so a lack of NICs does not make these harmless.
        let resetting = |argument, what, from: String, to: String| {
            let sentence = format!("change its {what} from {from} to {to}, which interrupts whatever uses it");
            Step::new(argument, Impact::Disruptive, Action::Edit, sentence)
        };
        if let Some(&vlan) = differing(&spec.vlan, &self.vlan) {
            changes.push(resetting("vlan", "VLAN", or_word(self.vlan, "none"), or_word(vlan, "none")));
        }
        let mtus = [Some(self.effective_mtu()), Some(self.mtu).filter(|&mtu| mtu != 0)];
        if let Some((from, to)) = mtus.into_iter().find_map(|have| have.zip(spec.mtu).filter(|(from, to)| from != to)) {
            changes.push(resetting("mtu", "MTU", or_word(from, "the default"), or_word(to, "the default")));
        }
        let name = &self.heading.named.name;
        let is_astray = self.backing.as_ref().is_some_and(|backing| backing.name.as_ref() != Some(name));
        if is_astray && spec.labels.name.as_ref() == Some(name) {
            changes.push(Step::live("name", Action::Edit, format!("rename it to `{name}` on the SDN provider")));
        }
        changes.extend(self.heading.steps(&spec.labels, Action::Edit));
        Ok(changes)
    }

    fn attachments(&self, spec: &NetworkSpec) -> Vec<Step<Action>> {
        let Some(wanted) = &spec.clusters else { return Vec::new() };
        let missing = wanted.iter().filter(|&name| !self.clusters.iter().any(|have| have.name == *name));
        let surplus = self.clusters.iter().filter(|have| !wanted.contains(&have.name));
        let attach = |name: &String| Step::live("clusters".of(name), Action::Attach(name.clone()), attaching(name));
        let detach = |have: &Named| {
            let sentence = format!("detach it from cluster `{}`", have.name);
            Step::new("clusters".of(&have.name), Impact::Disruptive, Action::Detach(have.id.clone()), sentence)
        };
        missing.map(attach).chain(surplus.map(detach)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_halves_of_an_sdn_network_are_compared() {
        let cases = [
            ("the engine's default is no difference", ("net", 0), ("net", 1400), vec![]),
            ("only the avatar has the new MTU", ("net", 1400), ("net", 1442), vec!["mtu"]),
            ("only the SDN has the new MTU", ("net", 1442), ("net", 1400), vec!["mtu"]),
            ("only the avatar has the new name", ("net", 1400), ("old", 1400), vec!["name"]),
            ("only the SDN has the new name", ("old", 1400), ("net", 1400), vec!["name"]),
        ];
        let labels = Labels { name: Some("net".into()), description: None };
        let spec = NetworkSpec { labels, mtu: Some(1400), is_sdn: true, ..Default::default() };
        for (case, (name, mtu), (sdn_name, sdn_mtu), expected) in cases {
            let heading = Heading::read(Some("id".into()), Some(name.into()), None).unwrap();
            let backing = Some(ovn::Network { name: Some(sdn_name.into()), mtu: Some(sdn_mtu), ..Default::default() });
            let changes = Network { heading, mtu, is_sdn: true, backing, ..Default::default() }.differences(&spec);
            assert_eq!(
                changes.unwrap().iter().map(|step| step.changes[0].subject.argument).collect::<Vec<_>>(),
                expected,
                "{case}"
            );
        }
    }
}
