//! Keeps names unique within a project while VMs are renamed, through the zone or behind its back, and apart between projects.
//!
//! Invariant: a VM gives up a name only when it has been seen under another.

use glebe_core::Result;
use glebe_vm::{Filter, Site};

use super::residents::Home;
use super::{Zone, reading};
use crate::api::{Code, Fault, Reply};
use crate::store::{Place, Record, Resident, Stored};

/// No platform takes a longer name, and an index entry must stay small.
const LONGEST_NAME: usize = 255;

pub(super) fn check_name(name: Option<&str>) -> Reply<()> {
    match name {
        Some(name) if name.len() > LONGEST_NAME => {
            Err(Fault::invalid(format!("a VM's name has at most {LONGEST_NAME} bytes")))
        }
        _ => Ok(()),
    }
}

pub(super) fn taken(name: &str, id: &str) -> Fault {
    let fault = Fault::new(Code::NameTaken, format!("a VM named `{name}` already exists, with id {id}"));
    Fault { vm: Some(id.into()), ..fault.with_hint("Choose another name.") }
}

impl Zone {
    /// Fails if another VM than that of `record` holds `name`.
    pub(super) async fn check_is_free(&self, record: &Record, name: &str) -> Reply<()> {
        let holders = self.store.vms_named(Some(&record.project), name).await?;
        holders.iter().find(|other| other.id != record.id).map_or(Ok(()), |other| Err(taken(name, &other.id)))
    }

    /// Holds `name` too for a VM that is about to get it.
    pub(super) async fn reserve_name(&self, record: Record, name: Option<&str>) -> Reply<Record> {
        let Some(name) = name.filter(|name| *name != record.name && !name.is_empty()) else { return Ok(record) };
        self.check_is_free(&record, name).await?;
        let reserve = |record: &mut Record| {
            record.next_name = Some(name.to_owned()).filter(|name| *name != record.name);
            record.is_live()
        };
        Ok(self.store.amend(&record.id, reserve).await?.unwrap_or(record))
    }

    /// What a site is to call the project's VM `name`, as far as the index can tell.
    pub(super) async fn local_name_for(&self, project: &str, name: &str) -> Stored<String> {
        if let Some(Place::Here(own)) = self.store.vms_named(Some(project), name).await?.pop().map(|it| it.place) {
            return Ok(own.local_name);
        }
        self.unused_local_name(project, name).await
    }

    async fn unused_local_name(&self, project: &str, name: &str) -> Stored<String> {
        let (naming, usual) = (self.naming(project), self.naming(project).local_name(name));
        Ok(if self.store.vm_called(&usual).await?.is_some() {
            naming.spare_name(name, fastrand::u32(..))
        } else {
            usual
        })
    }

    /// Whether a site's VM is in the way of another of its name. Only a caller who may see it is told of it, and only
    /// if no project has it.
    pub(super) async fn must_avoid(&self, local_id: &str, is_limited: bool) -> Stored<bool> {
        Ok(is_limited || self.store.vm(local_id).await?.is_some_and(|adopted| adopted.is_live()))
    }

    /// If `name` is a new one for the VM, that and what its site is to call it.
    pub(super) async fn next_names(
        &self,
        home: &Home<'_>,
        name: Option<&str>,
        is_limited: bool,
    ) -> Result<Option<(String, String)>> {
        let Some(name) = name.filter(|name| *name != home.record.name) else { return Ok(None) };
        if let Some(chosen) = home.resident.next_names.as_ref().filter(|(public, _)| public == name) {
            return Ok(Some(chosen.clone()));
        }
        let mut local = self.unused_local_name(&home.record.project, name).await?;
        let filter = Filter { name: Some(local.clone()), is_rough: true, ..Filter::default() };
        for other in home.site.list(&reading(), &filter).await? {
            if home.resident.local_id.as_ref() != Some(&other.id) && self.must_avoid(&other.id, is_limited).await? {
                local = home.naming.spare_name(name, fastrand::u32(..));
            }
        }
        Ok(Some((name.into(), local)))
    }

    /// Notes the name that the VM was seen under, and `local_name` on a site. If it is taken here, the index keeps the old one.
    pub(super) async fn note_name(&self, record: &Record, name: &str, local_name: Option<&str>, may_yet_change: bool) {
        let is_decided = record.next_name.as_ref().is_some_and(|next| next == name || !may_yet_change);
        let is_as_noted = |resident: &Resident| local_name.is_none_or(|local| local == resident.local_name);
        let is_same = name == record.name && if let Place::Here(it) = &record.place { is_as_noted(it) } else { true };
        if (is_same && !is_decided) || check_name(Some(name)).is_err() {
            return;
        }
        let mut renamed =
            Record { name: name.into(), next_name: record.next_name.clone().filter(|_| !is_decided), ..record.clone() };
        // One that has no id yet is found by the name that it was made under.
        if let Some((resident, local_name)) = renamed.resident().filter(|it| it.local_id.is_some()).zip(local_name) {
            resident.local_name = local_name.into();
            resident.next_names.take_if(|_| is_decided);
        }
        // A row that has changed since was not the one that this was seen for. The next look does it.
        self.store.save(&mut renamed).await.ok();
    }
}
