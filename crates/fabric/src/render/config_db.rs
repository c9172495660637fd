//! The rows and fields that an intent declares.

use std::fmt::Display;

use crate::configdb::{ConfigDb, Field, interface_table};
use crate::image::Image;
use crate::intent::{Address, AdminStatus, At, Intent, VrfName};

/// Writes them into `db`, and leaves whatever else it holds.
pub fn write(intent: &Intent, image: Image, db: &mut ConfigDb) {
    const MODE: &str = "docker_routing_config_mode";
    let keeps_frr =
        db.get("DEVICE_METADATA", "localhost", MODE).is_some_and(|mode| image.routing_modes().contains(&mode));
    row(db, "DEVICE_METADATA", "localhost")
        .maybe(MODE, image.routing_modes().first().filter(|_| intent.manages_frr() && !keeps_frr));
    for link in intent.links().filter(|link| link.name.starts_with("Ethernet")) {
        row(db, "PORT", link.name).set("admin_status", AdminStatus::Up);
    }
    intent.sections().for_each(|(_, section)| section.write_rows(intent, image, db));
    if let Some(extra) = &intent.config_db_extra {
        db.merge(&extra.present);
        for (table, key, field) in &extra.absent {
            match field {
                Some(field) => db.unset(table, key, field),
                None => db.remove(table, key),
            }
        }
    }
    if let Some(rules) = intent.cacl.as_deref().filter(|_| !image.has_extended_cacl()) {
        super::control_plane::write(rules, image, db);
    }
}

/// Sets the fields of one row. The row is made only by a field or by [`Fields::exists`].
pub(crate) struct Fields<'a> {
    db: &'a mut ConfigDb,
    table: &'a str,
    key: String,
}

pub(crate) fn row<'a>(db: &'a mut ConfigDb, table: &'a str, key: impl Display) -> Fields<'a> {
    Fields { db, table, key: key.to_string() }
}

impl Fields<'_> {
    pub fn exists(&mut self) -> &mut Self {
        self.db.row_mut(self.table, &self.key);
        self
    }

    pub fn set(&mut self, field: &str, value: impl Display) -> &mut Self {
        self.db.set(self.table, &self.key, field, value);
        self
    }

    pub fn maybe(&mut self, field: &str, value: Option<impl Display>) -> &mut Self {
        if let Some(value) = value { self.set(field, value) } else { self }
    }

    /// Config DB cannot hold an empty list.
    pub fn list(&mut self, field: &str, items: impl Iterator<Item = impl Display>) -> &mut Self {
        let items: Vec<_> = items.map(|item| item.to_string()).collect();
        if !items.is_empty() {
            self.db.row_mut(self.table, &self.key).insert(field.to_owned(), Field::List(items));
        }
        self
    }
}

pub(crate) fn routed(db: &mut ConfigDb, name: &str, vrf: Option<&VrfName>, addresses: &[At<Address>]) {
    let table = interface_table(name);
    row(db, table, name).exists().maybe("vrf_name", vrf);
    for address in addresses {
        row(db, table, format_args!("{name}|{}", **address)).exists();
    }
}
