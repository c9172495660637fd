//! A VM's NICs, which are paired with the spec by name.

use glebe_core::Impact;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Settings;
use crate::catalog::VnicProfile;
use crate::encoding::present;
use crate::plan::{Change, Draft, Proposal, unbound};
use crate::{Action, Argument, Named, Needs, NicModel, Port, PortSpec, Reference};

/// One managed NIC.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NicSpec {
    /// Which NIC.
    pub name: String,
    /// What it is connected to.
    pub profile: Option<Reference>,
    /// Whether it is to have a profile that is not known yet.
    pub awaits_profile: bool,
    /// How the guest sees it.
    pub model: Option<NicModel>,
    /// Its MAC address, in lower case with colons.
    pub mac: Option<String>,
    /// Whether its link is up.
    pub linked: Option<bool>,
    /// Its place on a software-defined network.
    pub port: PortSpec,
}

impl NicSpec {
    /// Those of its port are apart.
    pub(crate) fn settings(&mut self) -> Settings<'_> {
        let Self { name: _, awaits_profile: _, port: _, profile, model, mac, linked } = self;
        vec![
            (Argument::NicProfile, profile),
            (Argument::NicModel, model),
            (Argument::NicMac, mac),
            (Argument::NicLinked, linked),
        ]
    }
}

/// A network interface.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Nic {
    /// The platform's id.
    pub id: String,
    /// Its name, unique within the VM.
    pub name: String,
    /// What it is connected to.
    pub profile: Option<Named>,
    /// Whether that profile is on a software-defined network.
    pub on_sdn: bool,
    /// Its model, if Glebe knows that kind.
    pub model: Option<NicModel>,
    /// Its MAC address, in lower case.
    pub mac: Option<String>,
    /// Whether its link is up.
    pub linked: bool,
    /// Whether the guest sees it.
    pub plugged: bool,
    /// Where it joins a software-defined network. It may have none before its first start.
    pub port: Option<Port>,
}

/// A NIC's settings to write. Whatever is `None` stays, or is chosen by the platform.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NicEdit {
    /// The id of its profile, or none to disconnect it.
    #[serde(default, deserialize_with = "present")]
    pub profile: Option<Option<String>>,
    /// How the guest sees it.
    pub model: Option<NicModel>,
    /// Its MAC address.
    pub mac: Option<String>,
    /// Whether its link is up.
    pub linked: Option<bool>,
}

impl<'a> Draft<'a> {
    /// Removes NICs, and disconnects those whose network stays behind in the old cluster.
    pub(crate) fn release_nics(&mut self) {
        let (vm, spec) = (self.vm, self.spec);
        for have in spec.removed_nics.iter().filter_map(|name| vm.nic(name)) {
            let impact = if have.plugged { Impact::Disruptive } else { Impact::Live };
            let change = Change::new(Argument::Nic.of(&have.name), impact, format!("remove NIC `{}`", have.name));
            self.propose(Action::RemoveNic(have.id.clone()), change, self.rules.needs(Argument::Nic));
        }
        if !self.changes_cluster() {
            return;
        }
        for want in &spec.nics {
            if let Some(have) = vm.nic(&want.name).filter(|have| have.profile.is_some())
                && new_profile(have, want).is_some_and(|profile| !self.keeps_network(have, profile))
            {
                let edit = NicEdit { profile: Some(None), ..NicEdit::default() };
                self.proposals
                    .push(Proposal { action: Action::EditNic { id: have.id.clone(), edit }, changes: Vec::new() });
            }
        }
    }

    /// Whether `profile` is on the network that the NIC is on already.
    fn keeps_network(&self, have: &Nic, profile: &Reference) -> bool {
        let new = self.bindings.profiles.get(profile).map(|profile| &profile.network.id);
        new.is_some() && new == have.profile.as_ref().and_then(|old| self.bindings.networks.get(&old.id))
    }

    pub(crate) fn connect_nics(&mut self) {
        let mut declared: Vec<_> = self.spec.nics.iter().collect();
        // Existing NICs go first, since a new one may take over a MAC address. New ones go by name, as guests count them.
        declared.sort_by_key(|want| (self.vm.nic(&want.name).is_none(), want.name.len(), &want.name));
        for (index, want) in declared.iter().enumerate() {
            self.check_mac(want, &declared[..index]);
            match self.vm.nic(&want.name) {
                Some(have) => self.edit_nic(have, want),
                None => self.add_nic(want),
            }
        }
    }

    /// An address is free only once the NIC that has it is removed, or was given another `earlier` in the plan.
    fn check_mac(&mut self, want: &NicSpec, earlier: &[&NicSpec]) {
        let vm = self.vm;
        let is_new = |mac: &&String| vm.nic(&want.name).is_none_or(|have| have.mac.as_ref() != Some(mac));
        let Some(mac) = want.mac.as_ref().filter(is_new) else { return };
        let lets_go = |name: &String| {
            self.spec.removed_nics.contains(name)
                || earlier.iter().any(|other| other.name == *name && other.mac.is_some())
        };
        if let Some(holder) = vm.nics.iter().find(|have| have.mac.as_ref() == Some(mac) && !lets_go(&have.name)) {
            let message = format!("NIC `{}` still has the MAC address {mac}", holder.name);
            self.refuse(
                Argument::NicMac.of(&want.name),
                message,
                "Give that NIC another first, in an apply of its own.",
            );
        }
    }

    fn profile(&mut self, nic: &str, reference: &Reference) -> Option<&'a VnicProfile> {
        let profile = self.bindings.profiles.get(reference);
        if profile.is_none() {
            self.problems.push(unbound(Argument::NicProfile.of(nic), reference));
        }
        profile
    }

    fn check_link(&mut self, name: &str, on_sdn: bool, linked: bool) {
        if on_sdn && !linked && self.rules.sdn_rewiring != Needs::Nothing {
            let message = format!("NIC `{name}` cannot have its link down on a software-defined network");
            self.refuse(Argument::NicLinked.of(name), message, "Set `linked = true`, or remove the NIC.");
        }
    }

    fn add_nic(&mut self, want: &NicSpec) {
        let name = &want.name;
        let profile = want.profile.as_ref().and_then(|reference| self.profile(name, reference));
        self.check_link(name, profile.is_some_and(|profile| profile.on_sdn), want.linked.unwrap_or(true));
        if self.rules.nics_need_profiles && want.profile.is_none() && !want.awaits_profile {
            let message = format!("on `{}`, the new NIC `{name}` needs a `vnic_profile`", self.rules.platform);
            return self.refuse(Argument::Nic.of(name), message, "Give it one.");
        }
        let settings = NicEdit {
            profile: profile.map(|profile| Some(profile.named.id.clone())),
            model: want.model,
            mac: want.mac.clone(),
            linked: want.linked,
        };
        let place = profile.map(|profile| format!(" on `{}`", profile.named.name)).unwrap_or_default();
        let (change, needs) = self.ruled(Argument::Nic.of(name), format!("add NIC `{name}`{place}"));
        // A running guest gets it only once its port is set up, which the next plan sees to.
        let has_port = profile.is_some_and(|profile| profile.on_sdn) && want.port != PortSpec::default();
        let plugged = !(self.vm.status.has_guest() && has_port);
        self.propose(Action::AddNic { name: name.clone(), settings, plugged }, change, needs);
        self.port(want, profile.filter(|profile| profile.on_sdn).map(|profile| &profile.named), None);
    }

    fn edit_nic(&mut self, have: &Nic, want: &NicSpec) {
        let name = &have.name;
        let profile = new_profile(have, want).and_then(|reference| self.profile(name, reference));
        let edit = NicEdit {
            profile: profile.map(|profile| Some(profile.named.id.clone())),
            model: want.model.filter(|&model| Some(model) != have.model),
            mac: want.mac.clone().filter(|mac| Some(mac) != have.mac.as_ref()),
            linked: want.linked.filter(|&linked| linked != have.linked),
        };
        let ends_on_sdn = profile.map_or(have.on_sdn, |profile| profile.on_sdn);
        let sdn = profile.map(|profile| &profile.named).or(have.profile.as_ref()).filter(|_| ends_on_sdn);
        // The port follows its NIC to another profile, but not to another network.
        let keeps_port = new_profile(have, want).is_none_or(|profile| self.keeps_network(have, profile));
        let port = have.port.as_ref().filter(|_| keeps_port);
        if edit == NicEdit::default() && have.plugged {
            return self.port(want, sdn, port);
        }
        self.check_link(name, ends_on_sdn, want.linked.unwrap_or(have.linked));

        let rewiring = if have.on_sdn || ends_on_sdn { self.rules.sdn_rewiring } else { Needs::Nothing };
        let old_profile = have.profile.as_ref().map(|profile| format!("`{}`", profile.name));
        let differences = [
            (Argument::NicProfile, old_profile, profile.map(|profile| format!("`{}`", profile.named.name)), rewiring),
            (Argument::NicModel, have.model.map(|m| m.to_string()), edit.model.map(|m| m.to_string()), Needs::Nothing),
            (Argument::NicMac, have.mac.clone(), edit.mac.clone(), Needs::Nothing),
            (Argument::NicLinked, Some(have.linked.to_string()), edit.linked.map(|up| up.to_string()), rewiring),
        ];
        let changes = differences.into_iter().filter_map(|(argument, from, to, at_least)| {
            let sentence =
                format!("NIC `{name}`: {} from {} to {}", argument.name(), from.as_deref().unwrap_or("none"), to?);
            let (mut change, needs) = self.ruled(argument.of(name), sentence);
            if argument == Argument::NicLinked && have.linked && have.plugged {
                change.impact = Impact::Disruptive;
            }
            Some((change, if have.plugged { needs.max(at_least) } else { Needs::Nothing }))
        });
        let changes: Vec<_> = changes.collect();
        if !changes.is_empty() {
            self.proposals.push(Proposal { action: Action::EditNic { id: have.id.clone(), edit }, changes });
        }
        self.port(want, sdn, port);
        if !have.plugged {
            let (change, needs) = self.ruled(Argument::Nic.of(name), format!("plug NIC `{name}`"));
            self.propose(Action::PlugNic { id: have.id.clone(), plugged: true }, change, needs);
        }
    }
}

fn new_profile<'a>(have: &Nic, want: &'a NicSpec) -> Option<&'a Reference> {
    want.profile.as_ref().filter(|reference| !have.profile.as_ref().is_some_and(|profile| reference.matches(profile)))
}
