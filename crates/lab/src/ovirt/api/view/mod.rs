//! How entities look in replies. A `null` stands for a field that the engine leaves out.
//!
//! Invariant: every link and action that an entity advertises is emulated.

mod audit;
mod console;
mod inventory;
mod machine;
mod network;
mod ovf;
pub mod statistics;
mod storage;

use serde_json::{Map, Value, json};
use uuid::Uuid;

pub use audit::{event, job};
pub use console::{console, viewer_file};
pub use inventory::{affinity_group, attached_domain, cluster, data_center, domain, host, host_nic, root, system, tag};
pub use machine::{Detail, Owner, attachment, disk, disk_in_snapshot, nic, reported_devices, template, vm};
pub use network::{cluster_network, filter, network, profile, provider, provider_network};
pub use storage::{cdrom, snapshots, transfer};

use crate::ovirt::model::{API, reference};

/// The id of the administrator, who stands for every caller.
const ADMIN: Uuid = Uuid::from_u128(0xad_0000_0000_4000_8000_0000_0000_0001);

/// `{"<element>": [..]}`, or nothing for no members.
pub fn wrap(element: &str, members: impl IntoIterator<Item = Value>) -> Option<Value> {
    let members: Vec<_> = members.into_iter().collect();
    (!members.is_empty()).then(|| Value::Object(Map::from_iter([(element.to_owned(), Value::Array(members))])))
}

/// Adds `more` to the fields of `base`.
pub fn extend(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

/// Gives `fields` the identity of a member of `collection`, with links to its sub-collections and actions.
fn entity(collection: &str, id: Uuid, links: &[&str], actions: &[&str], fields: Value) -> Value {
    let link = |rel: &&str| json!({"href": format!("{API}/{collection}/{id}/{rel}"), "rel": rel});
    let mut entity = extend(fields, reference(collection, id));
    if !links.is_empty() {
        entity["link"] = links.iter().map(link).collect();
    }
    if let Some(actions) = wrap("link", actions.iter().map(link)) {
        entity["actions"] = actions;
    }
    entity
}
