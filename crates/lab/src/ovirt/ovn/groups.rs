//! Security groups. The one named `Default` appears with the first secured port.

use serde_json::{Value, json};
use uuid::Uuid;

use super::rules::Rule;
use super::{Ovn, Refusal, Result, check_keys, given};
use crate::ovirt::wire::{self, Doc, parse_id};

pub const DEFAULT: &str = "Default";
const FAMILIES: [&str; 2] = ["IPv4", "IPv6"];

pub struct Group {
    pub id: Uuid,
    /// OVN's own name for it, by which it can be found too.
    pub port_group: String,
    name: String,
    description: Option<String>,
    tenant: Option<String>,
    project: Option<String>,
    pub rules: Vec<Rule>,
    pub revision: u32,
    created: u64,
    updated: u64,
}

impl Group {
    fn new(name: &str, body: &Doc, now: u64) -> Self {
        Self {
            id: Uuid::new_v4(),
            port_group: match name {
                DEFAULT => DEFAULT.to_owned(),
                _ => format!("ovirt_{}", Uuid::new_v4()).replace('-', "_"),
            },
            name: name.to_owned(),
            description: given(body, "description"),
            tenant: given(body, "tenant_id"),
            project: given(body, "project_id"),
            rules: FAMILIES.map(|family| Rule::new(false, family, None)).into(),
            revision: 1,
            created: now,
            updated: now,
        }
    }
}

impl Ovn {
    pub(super) fn group_at(&self, id: &str) -> Result<usize> {
        let found = self.groups.iter().position(|group| Some(group.id) == parse_id(id) || group.port_group == id);
        found.ok_or_else(|| Refusal::new(404, format!("Security Group {id} does not exist")))
    }

    pub fn group_name(&self, id: Uuid) -> Option<&str> {
        self.groups.iter().find(|group| group.id == id).map(|group| group.name.as_str())
    }

    pub(super) fn group_view(&self, group: &Group) -> Result<Value> {
        let date = |millis| format!("{}000", wire::date_and_time(millis));
        Ok(json!({
            "id": group.id.to_string(),
            "name": group.name,
            "description": group.description,
            "security_group_rules": self.rule_views(group)?,
            "tags": [],
            "revision_number": group.revision,
            "created_at": date(group.created),
            "updated_at": date(group.updated),
            "project_id": group.project,
            "tenant_id": group.tenant,
        }))
    }

    /// Its members may send anything, and receive anything from each other.
    pub(super) fn default_group(&mut self, now: u64) -> Uuid {
        if let Ok(index) = self.group_at(DEFAULT) {
            return self.groups[index].id;
        }
        let mut group = Group::new(DEFAULT, &Doc::default(), now);
        let id = group.id;
        group.rules.extend(FAMILIES.map(|family| Rule::new(true, family, Some(DEFAULT.to_owned()))));
        self.groups.push(group);
        id
    }

    pub(super) fn add_group(&mut self, body: &Doc, now: u64) -> Result<Uuid> {
        check_keys(body, &["name"], &["description", "tenant_id", "project_id"])?;
        let name = body.text("name").unwrap_or_default();
        if name == "DropAll" {
            return Err(Refusal::not_emulated("a group with the name of the provider's hidden one"));
        }
        if name == DEFAULT && self.group_at(DEFAULT).is_ok() {
            return Err(Refusal::new(500, "Port group Default exists"));
        }
        let group = Group::new(name, body, now);
        let id = group.id;
        self.groups.push(group);
        Ok(id)
    }

    pub(super) fn update_group(&mut self, id: &str, body: &Doc, now: u64) -> Result<()> {
        check_keys(body, &[], &["name", "description"])?;
        let name = body.text("name").ok_or_else(|| Refusal::new(500, "'name'"))?;
        let index = self.group_at(id).map_err(|_| Refusal::no_row(404, "Port_Group", id))?;
        let group = &mut self.groups[index];
        if group.port_group == DEFAULT {
            return Err(Refusal::bad("Updating default security group not allowed."));
        }
        group.description = given(body, "description").or(group.description.take());
        (group.name, group.updated, group.revision) = (name.to_owned(), now, group.revision + 1);
        Ok(())
    }

    /// Rules of other groups that name it do not stop this, and cannot be read afterwards.
    pub(super) fn remove_group(&mut self, id: &str) -> Result<()> {
        let index = self.group_at(id)?;
        let group = &self.groups[index];
        if group.port_group == DEFAULT {
            return Err(Refusal::bad("Cannot delete the 'Default' security group"));
        }
        if self.ports.iter().any(|port| port.member_of.contains(&group.id)) {
            return Err(Refusal::bad(format!("Security Group {} in use", group.id)));
        }
        self.groups.remove(index);
        Ok(())
    }
}
