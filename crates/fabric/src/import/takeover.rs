//! BGP that frrcfgd configures from Config DB, and the state of its switch once `bgp` has moved it to frr.conf.

use glebe_inventory::Diagnostic;

use super::frrcfgd;
use super::snapshot::Snapshot;
use crate::configdb::ConfigDb;
use crate::intent::BGP_TABLES;
use crate::observed::Observed;

const MODE: &str = "docker_routing_config_mode";

pub fn runs_frrcfgd(db: &ConfigDb) -> bool {
    db.get("DEVICE_METADATA", "localhost", "frr_mgmt_framework_config") == Some("true")
}

pub fn has_bgp_in_tables(db: &ConfigDb) -> bool {
    runs_frrcfgd(db) && db.table("BGP_GLOBALS").next().is_some()
}

/// What becomes of a switch's BGP tables.
pub enum Move {
    Needless,
    /// Why they stay.
    Impossible(String),
    /// The switch afterwards.
    To(Box<Observed>),
}

impl Move {
    pub fn state(&self) -> Option<&Observed> {
        if let Self::To(state) = self { Some(state) } else { None }
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        match self {
            Self::Needless => None,
            Self::Impossible(reason) => Some(Diagnostic::warning(format!("BGP stays in Config DB, because {reason}"))),
            Self::To(_) => Some(
                Diagnostic::warning("BGP is in Config DB, and the first apply moves it to frr.conf, which restarts it")
                    .with_hint("Read that plan. For an empty one, import again with --leave-bgp."),
            ),
        }
    }
}

pub fn after_move(switch: &Snapshot<'_>) -> Move {
    let (before, modes) = (switch.observed, switch.image().routing_modes());
    if switch.leaves_bgp || !has_bgp_in_tables(&before.db) {
        return Move::Needless;
    }
    let Some(mode) = modes.iter().find(|mode| **mode == switch.routing_mode()).or(modes.first()) else {
        return Move::Impossible("this image has no routing mode that keeps frr.conf".into());
    };
    // What FRR runs is the truth, and has what was typed into vtysh too.
    let mut routing = before.routing.clone().unwrap_or_default();
    if routing.config.asn().is_none() {
        match frrcfgd::lines(&before.db) {
            Ok(lines) => routing.config.merge(&lines),
            Err(unknown) => {
                return Move::Impossible(format!("without `show running-config`, {unknown} cannot be read"));
            }
        }
    }
    routing.config = routing.config.filter(&|path| path != ["no service integrated-vtysh-config"]);

    let mut db = before.db.clone();
    BGP_TABLES.iter().for_each(|table| db.remove_where(table, |_, _| true));
    db.set("DEVICE_METADATA", "localhost", MODE, mode);
    routing.config.asn().inspect(|asn| db.set("DEVICE_METADATA", "localhost", "bgp_asn", asn));
    let (saved, frr_file) = (Some(db.clone()), Some(routing.config.to_text()));
    Move::To(Box::new(Observed { db, saved, frr_file, routing: Some(routing), ..before.clone() }))
}
