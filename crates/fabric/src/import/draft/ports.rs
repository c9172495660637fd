//! Drafts `ports`: only what sets a port apart from how it shipped.
//!
//! Config DB does not say how that was. Where the platform does not either, what most ports have stands for it.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::{named, number, words};
use crate::configdb::{ConfigDb, Row, text};
use crate::import::yaml::{Map, Node};
use crate::observed::Observed;
use crate::platform::{PortLayout, built_in};

/// What SONiC gives every port.
const STOCK_MTU: &str = "9100";

/// Some ports, against which one is judged.
pub struct Usual<'a>(Vec<&'a Row>);

impl<'a> Usual<'a> {
    pub fn of(db: &'a ConfigDb) -> Self {
        Self(db.table("PORT").map(|(_, row)| row).collect())
    }

    /// Whether `port` sets `field` to something that at most half of these ports have.
    pub fn differs(&self, port: &Row, field: &str) -> bool {
        let alike = self.0.iter().filter(|other| other.get(field) == port.get(field)).count();
        port.contains_key(field) && alike * 2 <= self.0.len()
    }
}

pub fn ports(observed: &Observed) -> Option<Node> {
    let (db, known) = (&observed.db, observed.hwsku().and_then(built_in));
    let platform = observed.platform.as_ref().or(known.as_ref());
    let (all, used, stock_speeds) = (named(db, "PORT"), used(db), stock_speeds(db, platform));
    let usual = Usual::of(db);
    let idle = Usual(all.iter().filter(|(name, _)| !used.contains(name)).map(|(_, row)| *row).collect());
    let lanes = |row: &Row| text(row, "lanes").map(|lanes| lanes.split(',').count());

    let port = |&(name, row): &(&str, &Row)| {
        let is_plain = |mode: &str| match platform.and_then(|platform| platform.cages.get(name)) {
            Some(cage) if cage.modes().any(|known| known == mode) => cage.plain_mode() == Some(mode),
            // Builds of one model differ in their modes. Some have one for each four SFP ports, which share a speed.
            Some(cage) => text(row, "lanes").is_some_and(|lanes| lanes.split(',').map(str::trim).eq(cage.lanes())),
            None => mode.starts_with("1x"),
        };
        let has_own_speed = match stock_speeds.get(name) {
            Some(stock) => text(row, "speed") != Some(stock),
            None => Usual(usual.0.iter().copied().filter(|it| lanes(it) == lanes(row)).collect()).differs(row, "speed"),
        };
        let has_own_status = match used.contains(name) {
            true => text(row, "admin_status") != Some("up"),
            false => idle.differs(row, "admin_status"),
        };
        let autoneg = text(row, "autoneg").filter(|word| ["on", "off"].contains(word) && usual.differs(row, "autoneg"));
        let settings = [
            ("breakout", db.get("BREAKOUT_CFG", name, "brkout_mode").filter(|mode| !is_plain(mode)).map(Node::text)),
            ("speed", number(row, "speed").filter(|_| has_own_speed)),
            ("mtu", number(row, "mtu").filter(|_| text(row, "mtu") != Some(STOCK_MTU))),
            ("fec", words(row, "fec").filter(|_| usual.differs(row, "fec"))),
            ("autoneg", autoneg.map(|word| Node::flag(word == "on"))),
            ("admin_status", words(row, "admin_status").filter(|_| has_own_status)),
            ("description", words(row, "description")),
        ];
        settings.iter().find(|(_, value)| value.is_some())?;
        let port = Map::default().needs("name", Node::text(name));
        settings.into_iter().fold(port, |port, (key, value)| port.with(key, value)).node()
    };
    Node::list(all.iter().filter_map(port))
}

/// The ports that have a job, which are up unless `ports` says otherwise.
fn used(db: &ConfigDb) -> BTreeSet<&str> {
    let rows = ["PORTCHANNEL_MEMBER", "VLAN_MEMBER", "INTERFACE"].into_iter().flat_map(|table| db.table(table));
    rows.flat_map(|(key, _)| key.split('|')).collect()
}

/// The speed that its cage's mode gives each port.
fn stock_speeds(db: &ConfigDb, platform: Option<&PortLayout>) -> BTreeMap<String, String> {
    let cages = platform.into_iter().flat_map(|platform| &platform.cages);
    let children = cages.filter_map(|(parent, cage)| {
        let recorded = db.get("BREAKOUT_CFG", parent, "brkout_mode").and_then(|mode| cage.children(parent, mode));
        recorded.or_else(|| cage.children(parent, cage.plain_mode()?))
    });
    children.flatten().filter_map(|child| Some((child.name, child.speeds.first()?.to_string()))).collect()
}
