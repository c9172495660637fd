//! What a breakout deletes from Config DB and adds to it.

use std::cmp::Reverse;

use anyhow::Result;

use super::config::{Config, Entry};
use super::models::Models;
use super::validate::validate;
use crate::fabric::Image;
use crate::fabric::platform::{Cage, Mode};

pub struct Breakout {
    pub old_ports: Vec<String>,
    pub new_ports: Vec<(String, Entry)>,
    /// The tables and keys of the entries that refer to the old ports, in an order in which they can go.
    pub dependants: Vec<(String, String)>,
    pub tables_without_models: Vec<String>,
}

impl Breakout {
    /// Fails if anything in `config` is invalid, however little it has to do with the cage.
    pub fn plan(image: Image, config: &Config, cage: &Cage, from: Mode, to: Mode) -> Result<Self> {
        let models = Models::of(image);
        validate(&models, config)?;
        let (old, new) = (port_entries(cage, from, image), port_entries(cage, to, image));
        let is_kept = |(name, port): &(String, Entry), others: &[(String, Entry)]| {
            image.is_202111()
                && others.iter().any(|other| other.0 == *name && other.1.text("speed") == port.text("speed"))
        };
        let old_ports: Vec<_> = old.iter().filter(|port| !is_kept(port, &new)).map(|(name, _)| name.clone()).collect();
        let new_ports = new.iter().filter(|port| !is_kept(port, &old)).cloned().collect();

        let refers = |table: &str, key: &str| {
            let names_a_port = key.split('|').any(|part| old_ports.iter().any(|port| port == part));
            names_a_port && models.cover(table) && !["PORT", "BREAKOUT_CFG"].contains(&table)
        };
        let referring = config.entries().filter(|(table, key, _)| refers(table, key));
        let mut dependants: Vec<_> = referring.map(|(table, key, _)| (table.to_owned(), key.to_owned())).collect();
        dependants.sort_by_key(|(table, key)| Reverse(models.rank(table, key)));
        let tables_without_models = config.tables().filter(|table| !models.cover(table)).map(str::to_owned).collect();
        Ok(Self { old_ports, new_ports, dependants, tables_without_models })
    }
}

/// The PORT entries of a cage. They have no `admin_status`, and so are down.
pub fn port_entries(cage: &Cage, mode: Mode, image: Image) -> Vec<(String, Entry)> {
    let mut entries = Vec::new();
    for (port, subport) in cage.ports(mode).into_iter().zip(1..) {
        let (speed, index) = (port.speed.to_string(), cage.index.to_string());
        let mut entry =
            Entry::of(&[("alias", &port.alias), ("lanes", &port.lanes), ("speed", &speed), ("index", &index)]);
        if image.is_master() {
            entry.put("subport", &(if mode.1 == 1 { 0 } else { subport }).to_string());
        }
        entries.push((port.name, entry));
    }
    entries
}
