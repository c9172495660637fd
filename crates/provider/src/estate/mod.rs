//! The resources that only an oVirt engine has. `resource` is their life cycle, and each other file one schema.

mod affinity;
mod data;
mod network;
mod profile;
mod reading;
mod resource;
mod rule;
mod security;
mod subnet;
mod tag;

use glebe_tfplugin::Server;

use self::resource::Managed;
use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    data::register(server)
        .resource(Managed::<affinity::AffinityGroupModel>::default())
        .resource(Managed::<network::NetworkModel>::default())
        .resource(Managed::<network::SdnNetworkModel>::default())
        .resource(Managed::<profile::ProfileModel>::default())
        .resource(Managed::<security::SecurityGroupModel>::default())
        .resource(Managed::<subnet::SubnetModel>::default())
        .resource(Managed::<tag::TagModel>::default())
}
