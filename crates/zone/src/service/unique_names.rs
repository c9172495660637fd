//! Keeps names unique within a project while VMs are renamed, through the zone or behind its back.
//!
//! Invariant: a VM gives up a name only when it has been seen under another.

use super::Zone;
use crate::api::{Code, Fault, Reply};
use crate::store::Record;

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

    /// Notes the name that the VM was seen under. If that is taken here, the index keeps the old one.
    pub(super) async fn note_name(&self, record: &Record, name: &str, may_yet_change: bool) {
        let is_decided = record.next_name.as_ref().is_some_and(|next| next == name || !may_yet_change);
        if (name == record.name && !is_decided) || check_name(Some(name)).is_err() {
            return;
        }
        let mut renamed =
            Record { name: name.into(), next_name: record.next_name.clone().filter(|_| !is_decided), ..record.clone() };
        // One that has no id yet is found by the name that it was made under.
        if let Some(resident) = renamed.resident().filter(|resident| resident.local_id.is_some()) {
            resident.local_name = self.naming(&record.project).local_name(name);
        }
        // A row that has changed since was not the one that this was seen for. The next look does it.
        self.store.save(&mut renamed).await.ok();
    }
}
