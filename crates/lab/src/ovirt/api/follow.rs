//! `follow=`: replaces links with what they point at, by one internal GET each.
//!
//! The traps: one link that is unknown, unset or dangling on any entity fails the whole request with an HTML 500. And a
//! link counts as followed once it has been for one group of entities, so on a list a third link reaches only the
//! first member.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Parameters, read, segments};
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::model::World;

const BROKEN: Failure = Failure::Page(500);
const MAX_DEPTH: usize = 8;

/// The attributes to follow, each with those to follow beneath it.
#[derive(Default)]
struct Paths<'a> {
    beneath: BTreeMap<&'a str, Paths<'a>>,
    followed: bool,
}

pub fn inline(world: &World, document: &mut Value, parameters: &Parameters) -> Result<()> {
    let follow = parameters.query.get("follow").unwrap_or_default();
    let mut paths = Paths::default();
    for path in follow.split(',').filter(|path| !path.is_empty()) {
        if path.split('.').count() > MAX_DEPTH {
            return Err(Failure::not_emulated(format!("following links more than {MAX_DEPTH} deep")));
        }
        path.split('.').fold(&mut paths, |paths, name| paths.beneath.entry(name).or_default());
    }
    let Parameters { filtered, account, shuffle, .. } = *parameters;
    let inner = Parameters { filtered, account, shuffle, ..Parameters::default() };
    paths.beneath.iter_mut().try_for_each(|(name, link)| follow_link(world, vec![document], name, link, &inner))
}

fn follow_link(
    world: &World,
    documents: Vec<&mut Value>,
    name: &str,
    link: &mut Paths,
    parameters: &Parameters,
) -> Result<()> {
    for document in documents {
        let mut members = entities(document);
        if !link.followed {
            members.iter_mut().try_for_each(|entity| replace(world, entity, name, parameters))?;
        }
        for (next, next_link) in &mut link.beneath {
            let reached = members.iter_mut().map(|entity| entity.get_mut(name).ok_or(BROKEN)).collect::<Result<_>>()?;
            follow_link(world, reached, next, next_link, parameters)?;
        }
    }
    link.followed = true;
    Ok(())
}

fn replace(world: &World, entity: &mut Value, name: &str, parameters: &Parameters) -> Result<()> {
    if let Some(href) = sub_collection(entity, name) {
        entity[name] = fetch(world, href, parameters)?;
        return Ok(());
    }
    // A list of references, such as a disk's `storage_domains`, has no address and cannot be followed.
    entity[name] = fetch(world, entity[name]["href"].as_str().ok_or(BROKEN)?, parameters)?;
    Ok(())
}

/// The document itself if it is an entity, and otherwise the members of the list that it wraps.
fn entities(document: &mut Value) -> Vec<&mut Value> {
    if document.get("id").is_some() {
        return vec![document];
    }
    let fields = document.as_object_mut().into_iter().flat_map(|wrapper| wrapper.values_mut());
    fields.filter_map(Value::as_array_mut).flatten().filter(|member| member.is_object()).collect()
}

fn sub_collection<'a>(entity: &'a Value, attribute: &str) -> Option<&'a str> {
    // Only the attribute's spelling works: `disk_attachments`, but not the link's own `diskattachments`.
    let rel = match attribute {
        "disk_attachments" | "reported_devices" | "storage_domains" | "vnic_profiles" | "affinity_groups" => {
            attribute.replace('_', "")
        }
        "nics" | "tags" | "networks" | "clusters" | "vms" | "hosts" | "cdroms" | "snapshots" | "disks"
        | "statistics" => attribute.to_owned(),
        _ => return None,
    };
    entity["link"].as_array()?.iter().find(|link| link["rel"] == rel)?["href"].as_str()
}

fn fetch(world: &World, href: &str, parameters: &Parameters) -> Result<Value> {
    let document = read::get(world, &segments(href).ok_or(BROKEN)?, parameters);
    document.map(|document| document.value).map_err(|_| BROKEN)
}
