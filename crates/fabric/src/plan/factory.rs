//! The rows that a new switch ships with: on every port a /31, and a BGP neighbour that nobody has.

use crate::configdb::{ConfigDb, text};

/// One port's share of them.
pub(crate) struct Placeholder {
    pub port: String,
    /// The key of its row in `INTERFACE`.
    pub address: String,
    /// The key of its row in `BGP_NEIGHBOR`.
    pub neighbor: String,
}

/// They are known by the names that SONiC's preset gives the neighbours.
pub(crate) fn placeholders(db: &ConfigDb) -> Vec<Placeholder> {
    let stock =
        db.table("BGP_NEIGHBOR").filter(|(_, row)| text(row, "name").is_some_and(|it| it.starts_with("ARISTA")));
    let placeholder = |(neighbor, row): (&str, _)| {
        let ending = format!("|{}/31", text(row, "local_addr").filter(|address| address.starts_with("10.0."))?);
        let (address, port) = db.table("INTERFACE").find_map(|(key, _)| Some((key, key.strip_suffix(&ending)?)))?;
        Some(Placeholder { port: port.into(), address: address.into(), neighbor: neighbor.into() })
    };
    stock.filter_map(placeholder).collect()
}

impl Placeholder {
    /// Whether the port has no routed job beside it.
    pub fn is_alone_in(&self, db: &ConfigDb) -> bool {
        let mut own = db.table("INTERFACE").filter(|(key, _)| crate::configdb::head(key) == self.port);
        own.all(|(key, row)| key == self.address || (key == self.port && row.is_empty()))
    }

    pub fn remove_from(&self, db: &mut ConfigDb) {
        if self.is_alone_in(db) {
            db.remove("INTERFACE", &self.port);
        }
        db.remove("INTERFACE", &self.address);
        db.remove("BGP_NEIGHBOR", &self.neighbor);
    }
}
