//! The fields that Glebe reads, taken from the descriptions from which its clients are generated.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use super::recording::Exchange;

/// The type of the members of each collection.
const COLLECTIONS: &str = "affinitygroups:AffinityGroup cdroms:Cdrom clusters:Cluster datacenters:DataCenter \
    diskattachments:DiskAttachment disks:Disk events:Event hosts:Host imagetransfers:ImageTransfer jobs:Job \
    networks:Network nics:Nic openstacknetworkproviders:NetworkProvider operatingsystems:OperatingSystemInfo \
    snapshots:Snapshot storagedomains:StorageDomain tags:Tag templates:Template vms:Vm vnicprofiles:VnicProfile \
    ports:Port subnets:Subnet security-groups:SecurityGroup security-group-rules:SecurityGroupRule";

/// The types of one API, each with the types of its fields.
pub struct Model(HashMap<String, Value>);

impl Model {
    pub fn read(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models");
        let read = |file: &str| -> Value {
            serde_saphyr::from_str(&std::fs::read_to_string(folder.join(file)).unwrap()).unwrap()
        };
        let main = read(&format!("{name}.yaml"));
        let parts = main["parts"].as_array().unwrap().iter().map(|part| read(part.as_str().unwrap()));
        let mut types = HashMap::new();
        for file in parts.chain([main.clone()]) {
            for (name, described) in file["types"].as_object().unwrap() {
                types.insert(name.clone(), described["fields"].clone());
                types.extend(described["list"].as_str().map(|list| (format!("{name}s"), json!({list: [name]}))));
                types.extend(described["one"].as_str().map(|one| (format!("One{name}"), json!({one: name}))));
            }
        }
        Self(types)
    }

    /// The type of a field: a name, a list of one, or null if Glebe does not read the field.
    pub fn field(&self, of: &Value, name: &str) -> Value {
        match of.as_str() {
            Some("json") => of.clone(),
            of => of.and_then(|of| self.0.get(of)).map(|fields| fields[name].clone()).unwrap_or_default(),
        }
    }

    /// The type of the reply to a request that succeeded.
    pub fn reply(&self, exchange: &Exchange) -> Value {
        let segments = &exchange.segments()[usize::from(exchange.is_for_provider())..];
        let collection = segments.iter().step_by(2).next_back().map(|last| format!("{last}:"));
        let member =
            collection.map_or(Some("Api"), |it| COLLECTIONS.split(' ').find_map(|pair| pair.strip_prefix(&it)));
        let name = match (member, exchange.method.as_str()) {
            (None, _) | (_, "DELETE") => "Action".to_owned(),
            (Some(member), "GET") if segments.len() % 2 == 1 => format!("{member}s"),
            (Some(member), _) if exchange.is_for_provider() => format!("One{member}"),
            (Some(member), _) => member.to_owned(),
        };
        assert!(self.0.contains_key(&name), "the models have no type {name}, for {}", exchange.path);
        name.into()
    }
}
