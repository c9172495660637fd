//! One recorded run, and what it tells about the objects in it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::aliases::ids_in;

#[derive(Deserialize)]
pub struct Exchange {
    pub second: f64,
    pub method: String,
    pub path: String,
    #[serde(default)]
    pub request: Value,
    pub status: u16,
    #[serde(default)]
    pub reply: Value,
    /// Set if the engine sent it to the OVN provider.
    pub by: Option<String>,
}

impl Exchange {
    /// The segments of its path below the API's root, which for the OVN provider begin with `v2.0`.
    pub fn segments(&self) -> Vec<&str> {
        let path = self.path.split('?').next().unwrap().trim_start_matches("/ovirt-engine/api");
        path.split('/').filter(|segment| !segment.is_empty()).collect()
    }

    pub fn is_for_provider(&self) -> bool {
        self.path.starts_with("/v2.0")
    }

    /// The objects in its reply: the one, or the members of a list.
    pub fn entities(&self) -> Vec<&Value> {
        if self.status >= 300 || self.reply["status"] == "complete" {
            Vec::new()
        } else if self.reply.get("id").is_some() {
            vec![&self.reply]
        } else {
            members(&self.reply)
        }
    }

    /// The id of what it brought into being.
    fn made(&self) -> Option<&str> {
        let only_links =
            matches!(self.segments()[..], [_, _, "diskattachments" | "tags" | "networks"] | [_, _, _, _, _]);
        self.entities().first().filter(|_| self.method == "POST" && !only_links)?["id"].as_str()
    }
}

/// The objects with an id that a wrapper holds.
pub fn members(wrapper: &Value) -> Vec<&Value> {
    let fields = wrapper.as_object().into_iter().flat_map(|fields| fields.values());
    let all = fields.flat_map(|field| field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice));
    all.filter(|member| member.get("id").is_some()).collect()
}

pub fn id(entity: &Value) -> &str {
    entity["id"].as_str().unwrap_or_default()
}

pub struct Recording {
    pub name: String,
    pub exchanges: Vec<Exchange>,
    /// The VM or template to which a disk, a NIC, a snapshot or a port belongs.
    owners: HashMap<String, String>,
    made: HashSet<String>,
    addressed: HashSet<String>,
}

impl Recording {
    pub fn read(file: &Path) -> Self {
        let text = std::fs::read_to_string(file).unwrap();
        let exchanges: Vec<Exchange> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let mut owners = HashMap::new();
        exchanges.iter().for_each(|exchange| note_owners(&exchange.reply, &mut owners));
        Self {
            name: file.file_stem().unwrap().to_string_lossy().into_owned(),
            made: exchanges.iter().filter_map(Exchange::made).map(str::to_owned).collect(),
            addressed: exchanges.iter().flat_map(|exchange| ids_in(&exchange.path)).map(str::to_owned).collect(),
            exchanges,
            owners,
        }
    }

    /// The VM or template that `id` is a part of, or else `id` itself.
    pub fn whole<'a>(&'a self, id: &'a str) -> &'a str {
        self.owners.get(id).filter(|owner| *owner != id).map_or(id, |owner| self.whole(owner))
    }

    /// Whether the run itself made this object.
    pub fn made(&self, id: &str) -> bool {
        self.made.contains(id)
    }

    /// Whether the run ever names this object in a path. Other work went on beside the runs, and shows in their lists.
    pub fn addresses(&self, id: &str) -> bool {
        self.addressed.contains(id)
    }

    /// Each sight of an object at such a path, in order, with the exchange that gave it to Glebe.
    pub fn sights(&self, at: impl Fn(&[&str]) -> bool) -> impl Iterator<Item = (&Exchange, &Value)> {
        let exchanges = self.exchanges.iter().filter(move |exchange| exchange.by.is_none() && at(&exchange.segments()));
        exchanges.flat_map(|exchange| exchange.entities().into_iter().map(move |entity| (exchange, entity)))
    }

    /// The objects in `collection` that the run did not make, each as it was first seen.
    pub fn found(&self, collection: &[&str]) -> Vec<&Value> {
        let is_there = |path: &[&str]| path.starts_with(collection) && path.len() <= collection.len() + 1;
        let mut seen = HashSet::new();
        let sights = self.sights(is_there).map(|(_, entity)| entity);
        sights.filter(|entity| !self.made(id(entity)) && seen.insert(id(entity))).collect()
    }
}

fn note_owners(value: &Value, owners: &mut HashMap<String, String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| note_owners(item, owners)),
        Value::Object(fields) => {
            let href = value["href"].as_str().unwrap_or_default().trim_start_matches("/ovirt-engine/api/");
            let owner = match href.split('/').collect::<Vec<_>>()[..] {
                ["vms" | "templates", owner, "diskattachments" | "nics" | "snapshots", _] => Some(owner),
                _ => value["device_id"].as_str(),
            };
            owners.extend(owner.map(|owner| (id(value).to_owned(), owner.to_owned())));
            fields.values().for_each(|field| note_owners(field, owners));
        }
        _ => {}
    }
}
