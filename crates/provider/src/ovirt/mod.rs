//! The resources that only an oVirt engine has. Most files here are one schema each.

mod affinity;
mod data;
pub(crate) mod network;
mod profile;
pub(crate) mod reading;
mod rule;
mod security;
mod subnet;
mod tag;

use glebe_ovirt::Ovirt;
use glebe_ovirt::resources::{Object, Spec};
use glebe_tfplugin::{Result, Server};
use glebe_vm::Site;

use crate::object::{Announcement, Managed, Model, platform_of};
use crate::provider::Glebe;

fn engine_of<'a>(site: &'a dyn Site, type_name: &str) -> Result<&'a Ovirt> {
    platform_of(site, type_name, "an oVirt engine")
}

/// The part of a [`Model`] that follows from its being this object of an engine.
macro_rules! on_engine {
    ($object:ty) => {
        type Spec = <$object as glebe_ovirt::resources::Object>::Spec;
        type Observed = $object;

        fn open<'a>(
            &self,
            site: &'a dyn glebe_vm::Site,
            run: &'a glebe_core::Run,
        ) -> Result<crate::object::Objects<'a, Self>> {
            Ok(Box::new(super::engine_of(site, Self::TYPE)?.objects::<$object>(run)))
        }

        fn announce(&self, spec: &Self::Spec) -> crate::object::Announcement {
            super::announce(self, spec)
        }

        fn claim(&self, provider: &crate::provider::Glebe, spec: &mut Self::Spec) -> Result<()> {
            super::claim::<$object>(self, provider, spec)
        }
    };
}
use on_engine;

pub(crate) fn announce(config: &impl Model, spec: &impl Spec) -> Announcement {
    let sentences = [format!("create {}", config.title())].into_iter().chain(spec.particulars());
    config.announcing(sentences.filter(|_| !config.has_unknowns()))
}

pub(crate) fn claim<T: Object>(config: &impl Model, provider: &Glebe, spec: &T::Spec) -> Result<()> {
    let Some((place, name)) = spec.place().zip(spec.labels().name.as_ref()) else { return Ok(()) };
    let place = if place.is_empty() { String::new() } else { format!(" {} {place}", T::PLACE) };
    match T::IS_ALONE {
        true => provider.registry.claim_name(format!("the {}{place}", T::KIND), &config.locate("network")),
        false => provider.registry.claim_name(format!("{} `{name}`{place}", T::KIND), "name"),
    }
}

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    data::register(server)
        .resource(Managed::<affinity::AffinityGroupModel>::default())
        .resource(Managed::<network::SdnNetworkModel>::default())
        .resource(Managed::<profile::ProfileModel>::default())
        .resource(Managed::<security::SecurityGroupModel>::default())
        .resource(Managed::<subnet::SubnetModel>::default())
        .resource(Managed::<tag::TagModel>::default())
}
