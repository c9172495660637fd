//! What the typed variables do not say, as the two escape hatches.
//!
//! What the image writes by itself stays out of them: it is unowned, so it survives, and an upgrade may change it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use glebe_core::text::quoted_list;
use glebe_inventory::Diagnostic;

use super::draft::{Usual, is_from_config_db};
use super::stock::{is_stock_line, operators_part};
use super::yaml::{Map, Node};
use crate::configdb::{ConfigDb, Field};
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::Intent;
use crate::plan::target;
use crate::render::{self, control_plane::PREFIX};

const ABSENT: &str = "__absent__";

/// Tables that come with the image or the hardware. A `*` stands for any start or end.
const SYSTEM_TABLES: &str = "ASIC_SENSORS AUTO_TECHSUPPORT* BANNER_MESSAGE BGP_DEVICE_GLOBAL BMP BREAKOUT_* BUFFER_* \
    CABLE_LENGTH CLASSIFIER_TABLE CONSOLE_SWITCH COPP_* COREDUMP CRM DEFAULT_LOSSLESS_* DEVICE_METADATA *_TC_MAP \
    DSCP_TO_* ECMP_LOADSHARE_* EXP_TO_* FEATURE FLEX_COUNTER_TABLE HARDWARE HOST_FEATURE KDUMP LOGGER LOSSLESS_* \
    MAP_PFC_* MGMT_PORT NAT_GLOBAL NEIGH_GLOBAL PASSW_HARDENING PFC_* POLICY_* PORT PORT_QOS_MAP QUEUE SCHEDULER \
    SWITCH SYSLOG_CONFIG* SYSTEM_DEFAULTS TC_TO_* VERSIONS WRED_PROFILE ZTP";
/// Holds the hashes of login passwords, which do not belong in an inventory.
const ACCOUNTS: &str = "USER";
/// Fields of `PORT` that operators set and that have no variable.
const PORT_SETTINGS: [&str; 7] =
    ["adv_interface_types", "adv_speeds", "interface_type", "link_training", "macsec", "pfc_asym", "tpid"];

/// A row's fields, each with its value or with none to remove it. No fields at all remove the row.
type Correction<'a> = Option<BTreeMap<&'a str, Option<&'a Field>>>;

/// `config_db_extra`: the operator's rows that `typed` lacks, and whatever undoes a change that it would make.
pub fn config_db(typed: &Intent, image: Image, db: &ConfigDb, warnings: &mut Vec<Diagnostic>) -> Option<Node> {
    let mut declared = ConfigDb::default();
    if db.row("MGMT_VRF_CONFIG", "vrf_global").is_some() {
        // `mgmt_vrf_enabled: false` is rendered only where this row is.
        declared.row_mut("MGMT_VRF_CONFIG", "vrf_global");
    }
    render::config_db::write(typed, image, &mut declared);
    let (usual, own) = (Usual::of(db), operators_part(db, image));
    // These are rendered after `config_db_extra`, so it cannot correct them.
    let is_of_cacl = |table: &str, key: &str| {
        typed.cacl.is_some() && !image.has_extended_cacl() && table.starts_with("ACL_") && key.starts_with(PREFIX)
    };
    let mut rows: BTreeMap<(&str, &str), Correction<'_>> = BTreeMap::new();
    for (table, key, row) in own.rows().filter(|(table, key, _)| !is_of_cacl(table, key)) {
        let (known, is_carried) = (declared.row(table, key), !is_system_table(table) && table != ACCOUNTS);
        let is_port_setting = |name: &str| table == "PORT" && PORT_SETTINGS.contains(&name) && usual.differs(row, name);
        let fields = row.iter().filter(|(name, _)| is_carried || is_port_setting(name));
        let fields = fields.filter(|(name, _)| known.is_none_or(|known| !known.contains_key(*name)));
        let fields: BTreeMap<_, _> = fields.map(|(name, value)| (name.as_str(), Some(value))).collect();
        if !fields.is_empty() || (is_carried && known.is_none()) {
            rows.insert((table, key), Some(fields));
        }
    }

    let (undoings, mut overridden) = (target(typed, image, db).changes_to(db), BTreeSet::new());
    for change in undoings.iter().filter(|change| !is_of_cacl(&change.table, &change.key)) {
        let correction = rows.entry((&change.table, &change.key)).or_default();
        if change.after.is_some() {
            correction.get_or_insert_default().extend(change.fields().map(|(name, _, real)| (name, real)));
        }
        let is_typed = |name| declared.row(&change.table, &change.key).is_some_and(|row| row.contains_key(name));
        let names = change.fields().map(|(name, ..)| name).filter(|name| is_typed(*name));
        overridden.extend(names.map(|name| format!("{}.{name}", change.table)));
    }
    if !overridden.is_empty() {
        let message = format!("`config_db_extra` overrides what the variables give {}", quoted_list(overridden));
        warnings.push(Diagnostic::warning(message).with_hint("Remove those entries to let the variables decide."));
    }
    tables(rows, warnings)
}

fn is_system_table(table: &str) -> bool {
    SYSTEM_TABLES.split(' ').any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => table.starts_with(start) && table.ends_with(end),
        None => table == pattern,
    })
}

fn tables(rows: BTreeMap<(&str, &str), Correction<'_>>, warnings: &mut Vec<Diagnostic>) -> Option<Node> {
    let (mut tables, mut omitted) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for ((table, key), correction) in rows {
        let is_table = table.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match row(correction).filter(|_| is_table && is_name(table) && is_name(key)) {
            Some(row) => tables.entry(table).or_default().push((key.to_owned(), row)),
            None => drop(omitted.insert(table)),
        }
    }
    if !omitted.is_empty() {
        let message = format!("rows of {} are left unmanaged: `config_db_extra` cannot say them", quoted_list(omitted));
        warnings.push(Diagnostic::warning(message));
    }
    tables
        .into_iter()
        .map(|(table, rows)| (table.to_owned(), Node::Map(rows.into_iter().collect())))
        .collect::<Map>()
        .node()
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_control)
}

fn row(correction: Correction<'_>) -> Option<Node> {
    let Some(fields) = correction else { return Some(Node::text(ABSENT)) };
    let field = |(name, value): (&str, Option<&Field>)| {
        let value = match value {
            None => Node::text(ABSENT),
            Some(Field::Text(text)) if text != ABSENT => Node::text(text),
            Some(Field::List(items)) if !items.concat().contains(',') => Node::list(items.iter().map(Node::text))?,
            Some(_) => return None,
        };
        is_name(name).then(|| (name.to_owned(), value))
    };
    fields.into_iter().map(field).collect::<Option<_>>().map(Node::Map)
}

/// `frr_extra`: the operator's lines that `typed` does not render.
pub fn frr(typed: &Intent, running: &FrrConfig, db: &ConfigDb) -> Option<Node> {
    let mut rendered = running.filter(&|path| is_stock_line(path, db));
    render::frr::write(typed, &mut rendered);
    let missing: HashSet<_> = running.missing_from(&rendered).into_iter().collect();
    let extra = running.filter(&|path| {
        let mut plain = path.to_vec();
        // Paths name an interface's block without its VRF.
        if let Some(block) = plain.first_mut().filter(|block| block.starts_with("interface ")) {
            *block = block.split(" vrf ").next().unwrap_or(block);
        }
        missing.contains(&plain) && !path.last().is_some_and(|line| is_from_config_db(line, db))
    });
    let text = extra.to_text();
    let lines: Vec<_> = text.lines().filter(|line| line.trim() != "!").collect();
    (!lines.is_empty()).then(|| Node::Lines(lines.join("\n") + "\n"))
}
