//! A switch model's cages, and the ports into which each can be split.

mod builtin;
mod mode;

use std::collections::BTreeMap;

use glebe_core::{Error, Result};
use serde::Deserialize;

pub use self::builtin::{BUILT_IN, built_in};
use crate::configdb::{Field, Row};

/// The cages of one model, each by the name of its first port.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct PortLayout {
    /// The cages.
    #[serde(rename = "interfaces", default)]
    pub cages: BTreeMap<String, Cage>,
}

/// One socket on the front panel, as `platform.json` describes it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Cage {
    /// The number on the panel, once for each lane.
    index: String,
    lanes: String,
    /// Each mode with the aliases of its ports.
    #[serde(rename = "breakout_modes")]
    modes: BTreeMap<String, Vec<String>>,
}

/// A port that a mode makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Child {
    /// Its name.
    pub name: String,
    /// Its row in `PORT`, as a breakout writes it.
    pub row: Row,
    /// The speeds that the mode allows it.
    pub speeds: Vec<u32>,
}

impl PortLayout {
    /// Reads a `platform.json`.
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json)
            .map_err(|cause| Error::invalid("not a platform.json with breakout modes").caused_by(cause))
    }

    /// The highest speed that any mode gives the port `name`.
    pub fn fastest(&self, name: &str) -> Option<u32> {
        let number = |port: &str| port.strip_prefix("Ethernet")?.parse::<u32>().ok();
        let below = self.cages.iter().filter(|(parent, _)| number(parent) <= number(name));
        let (parent, cage) = below.max_by_key(|(parent, _)| number(parent))?;
        let children = cage.modes().filter_map(|mode| cage.children(parent, mode)).flatten();
        children.filter(|child| child.name == name).flat_map(|child| child.speeds).max()
    }
}

impl Cage {
    /// The modes that it has.
    pub fn modes(&self) -> impl Iterator<Item = &str> {
        self.modes.keys().map(String::as_str)
    }

    /// The mode with the fewest and fastest ports, which is how cages ship.
    pub fn plain_mode(&self) -> Option<&str> {
        let speed = |mode: &str| mode::parse(mode, self.lanes().count())?.first()?.speeds.first().copied();
        let rank = |(mode, aliases): &(&String, &Vec<String>)| (aliases.len(), std::cmp::Reverse(speed(mode)));
        self.modes.iter().min_by_key(rank).map(|(mode, _)| mode.as_str())
    }

    /// Its lanes, in order.
    pub fn lanes(&self) -> impl Iterator<Item = &str> {
        self.lanes.split(',').map(str::trim)
    }

    /// The ports of the cage named `parent` in `mode`, unless it lacks that mode or describes it wrongly.
    pub fn children(&self, parent: &str, mode: &str) -> Option<Vec<Child>> {
        let first: usize = parent.strip_prefix("Ethernet")?.parse().ok()?;
        let (aliases, lanes) = (self.modes.get(mode)?, self.lanes().collect::<Vec<_>>());
        let child = |(position, slice): (usize, mode::Slice)| {
            let fields = [
                ("alias", aliases.get(position)?.clone()),
                ("index", self.index.split(',').nth(slice.lanes.start)?.trim().to_owned()),
                ("lanes", lanes.get(slice.lanes.clone())?.join(",")),
                ("speed", slice.speeds.first()?.to_string()),
            ];
            let row = fields.into_iter().map(|(name, value)| (name.to_owned(), Field::Text(value))).collect();
            Some(Child {
                name: format!("Ethernet{}", first.checked_add(slice.lanes.start)?),
                row,
                speeds: slice.speeds,
            })
        };
        mode::parse(mode, lanes.len())?.into_iter().enumerate().map(child).collect()
    }
}
