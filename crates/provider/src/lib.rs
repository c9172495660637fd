//! Glebe's Terraform resources: their schemas, and the mapping between them and specs.
//!
//! Decisions are the planner's and the site's. This crate keeps what only a Terraform state knows: what was declared
//! before, the guards' prior values, and which disks a VM owns.

mod changes;
mod data;
mod fabric;
mod library;
mod missing_vlans;
mod moved;
mod network;
mod object;
mod occupancy;
mod operations;
mod ovirt;
mod owner;
mod provider;
mod registry;
mod report;
mod storage_pool;
mod tainted;
mod ucloud;
mod values;
mod vm;
mod zone;

use std::sync::Arc;

use glebe_tfplugin::schema::Schemas;
use glebe_tfplugin::{ServeError, Server};

pub use crate::provider::{Connect, Reached};
use crate::provider::{Connection, Glebe};

/// The address under which configurations ask for the provider.
pub const SOURCE: &str = "terraform.local/glebe/glebe";

fn server(provider: Glebe) -> Server<Glebe> {
    let server =
        Server::new(provider).resource(vm::VmResource).resource(zone::ZoneResource).resource(fabric::FabricResource);
    let server = server
        .resource(object::Managed::<network::NetworkModel>::default())
        .resource(object::Managed::<storage_pool::PoolModel>::default());
    operations::register(library::register(ovirt::register(ucloud::register(data::register(server)))))
}

/// Serves the client that started this process, until it is done.
pub async fn serve(connect: Connect) -> Result<(), ServeError> {
    let connection = Arc::<Connection>::default();
    let outcome = server(Glebe::new(Some(connect), Arc::clone(&connection))).serve().await;
    if let Some(connected) = connection.get() {
        connected.site.close().await;
    }
    outcome
}

/// All that the provider declares.
pub fn schemas() -> Schemas {
    server(Glebe::new(None, Arc::default())).schemas()
}

/// Checks that a resource's attributes, as stored under schema `version`, still open with nothing lost.
pub fn check_stored(type_name: &str, version: i64, attributes: serde_json::Value) -> glebe_tfplugin::Result<()> {
    server(Glebe::new(None, Arc::default())).check_stored(type_name, version, attributes)
}
