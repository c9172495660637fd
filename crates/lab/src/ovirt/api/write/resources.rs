//! Writes to what VMs live in: networks, profiles, tags and affinity groups.

use serde_json::json;
use uuid::Uuid;

use super::{Call, Reply, accepted};
use crate::ovirt::api::{Document, id, read};
use crate::ovirt::commands::{affinity, hosts, networks, profiles, tags};
use crate::ovirt::model::{Members, World};
use crate::ovirt::wire::schema;

impl Call<'_> {
    pub(super) fn on_estate(&self, world: &mut World, path: &[&str]) -> Reply {
        let (method, correlation) = (self.request.method.as_str(), self.correlation);
        // A member must be where the path says that it is.
        if matches!(method, "PUT" | "DELETE") && path.len() == 4 {
            read::get(world, path, &self.parameters)?;
        }
        let parent = || path.get(1).map(|parent| id(parent)).transpose();
        let made = match (method, path) {
            ("POST", ["networks"] | ["datacenters", _, "networks"]) => {
                networks::create(world, parent()?, &self.input(&schema::NETWORK)?)?
            }
            ("POST", ["clusters", cluster, "networks"]) => {
                networks::attach(world, id(cluster)?, &self.input(&schema::NETWORK)?)?
            }
            ("POST", ["vnicprofiles"] | ["networks", _, "vnicprofiles"]) => {
                profiles::create(world, parent()?, &self.input(&schema::PROFILE)?)?
            }
            ("POST", ["hosts", host, action @ ("activate" | "deactivate")]) => {
                self.input(&schema::ACTION)?;
                let command = if *action == "activate" { hosts::activate } else { hosts::deactivate };
                return accepted(command(world, id(host)?, correlation)?, world);
            }
            ("POST", ["tags"]) => tags::create(world, &self.input(&schema::TAG)?)?,
            ("POST", ["clusters", cluster, "affinitygroups"]) => {
                affinity::create(world, id(cluster)?, &self.input(&schema::AFFINITY_GROUP)?)?
            }
            ("POST", [source @ .., "import"]) if source.len() == 4 && source[0] == "openstacknetworkproviders" => {
                read::get(world, source, &self.parameters)?;
                return accepted(networks::import(world, id(source[3])?, &self.input(&schema::ACTION)?)?, world);
            }
            (_, ["clusters", _, "affinitygroups", group, rest @ ..]) if !rest.is_empty() => {
                return self.on_members(world, id(group)?, rest);
            }
            ("PUT", _) => return self.update_estate(world, path),
            ("DELETE", _) => {
                let job = match path {
                    ["networks", it] | ["datacenters", _, "networks", it] => {
                        networks::remove(world, id(it)?, correlation)
                    }
                    ["clusters", cluster, "networks", it] => {
                        networks::detach(world, id(cluster)?, id(it)?, correlation)
                    }
                    ["vnicprofiles", it] | ["networks", _, "vnicprofiles", it] => {
                        profiles::remove(world, id(it)?, correlation)
                    }
                    ["tags", it] => tags::remove(world, id(it)?, correlation),
                    ["clusters", _, "affinitygroups", it] => affinity::remove(world, id(it)?, correlation),
                    _ => Err(self.not_emulated()),
                };
                return accepted(job?, world);
            }
            _ => return Err(self.not_emulated()),
        };
        self.created(world, path, made)
    }

    fn update_estate(&self, world: &mut World, path: &[&str]) -> Reply {
        match path {
            ["networks", it] | ["datacenters", _, "networks", it] => {
                networks::update(world, id(it)?, &self.input(&schema::NETWORK)?)?;
            }
            ["vnicprofiles", it] => profiles::update(world, id(it)?, &self.input(&schema::PROFILE)?)?,
            ["tags", it] => tags::update(world, id(it)?, &self.input(&schema::TAG)?)?,
            ["clusters", _, "affinitygroups", it] => {
                affinity::update(world, id(it)?, &self.input(&schema::AFFINITY_GROUP)?)?;
            }
            _ => return Err(self.not_emulated()),
        }
        self.updated(world, path)
    }

    fn on_members(&self, world: &mut World, group: Uuid, path: &[&str]) -> Reply {
        let (members, schema) = match path.first() {
            Some(&"vms") => (Members::Vms, &schema::VM),
            Some(&"hosts") => (Members::Hosts, &schema::HOST),
            _ => return Err(self.not_emulated()),
        };
        match (self.request.method.as_str(), path) {
            ("POST", [_]) => {
                let member = affinity::join(world, group, members, &self.input(schema)?)?;
                Ok((200, Document { root: schema.root, value: json!({"id": member.to_string()}) }))
            }
            ("DELETE", [_, it]) => accepted(affinity::leave(world, group, members, id(it)?, self.correlation)?, world),
            _ => Err(self.not_emulated()),
        }
    }
}
