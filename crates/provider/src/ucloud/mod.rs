//! The resources that only UCloud has. Most files here are one schema each.

mod data;
mod eip;
mod fields;
mod firewall;
mod ranges;
mod subnet;
mod udpn;
mod vpc;

use glebe_tfplugin::{Result, Server};
use glebe_ucloud::Ucloud;
use glebe_vm::Site;

pub(crate) use self::ranges::Ranges;
use crate::object::{Managed, platform_of};
use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
        .data_source(data::ImagesSource)
        .data_source(data::ZonesSource)
        .resource(Managed::<eip::EipModel>::default())
        .resource(Managed::<firewall::FirewallModel>::default())
        .resource(Managed::<subnet::SubnetModel>::default())
        .resource(Managed::<udpn::UdpnModel>::default())
        .resource(Managed::<vpc::VpcModel>::default())
}

fn region_of<'a>(site: &'a dyn Site, type_name: &str) -> Result<&'a Ucloud> {
    platform_of(site, type_name, "UCloud")
}

/// The part of a model that follows from its being this object of UCloud.
macro_rules! in_cloud {
    ($object:ty) => {
        const NOUN: &'static str = <$object as glebe_ucloud::network::Object>::KIND;
        const IMPACTS: &'static [glebe_core::Impact] = &[glebe_core::Impact::Live, glebe_core::Impact::Disruptive];
        // A tainted one would be given up and bought again.
        const STORES_UNFINISHED: bool = false;
        type Spec = <$object as glebe_ucloud::network::Object>::Spec;
        type Observed = $object;

        fn open<'a>(
            &self,
            site: &'a dyn glebe_vm::Site,
            run: &'a glebe_core::Run,
        ) -> Result<crate::object::Objects<'a, Self>> {
            Ok(Box::new(super::region_of(site, Self::TYPE)?.objects::<$object>(run)))
        }
    };
}
use in_cloud;
