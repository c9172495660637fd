//! The resources that only UCloud has. `resource` is their life cycle, and most other files are one schema each.

mod data;
mod eip;
mod fields;
mod firewall;
mod ranges;
mod resource;
mod subnet;
mod udpn;
mod vpc;

use glebe_tfplugin::{Diagnostic, Result, Server};
use glebe_ucloud::Ucloud;
use glebe_vm::Site;

pub(crate) use self::ranges::Ranges;
use self::resource::Managed;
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
    site.platform().and_then(|platform| platform.downcast_ref()).ok_or_else(|| {
        let summary = format!("`{type_name}` is not available on platform `{}`", site.rules().platform);
        Diagnostic::error(summary, "It needs a provider that is connected straight to UCloud.").into()
    })
}
