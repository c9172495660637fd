//! Plans the splitting of cages, and foresees the Config DB that it leaves.

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use super::step::{Action, Change, Step};
use crate::check;
use crate::configdb::{ConfigDb, Row, RowChange, text};
use crate::intent::Intent;
use crate::platform::{Cage, Child, PortLayout};

/// The steps, and Config DB after them.
pub(super) fn plan(
    intent: &Intent,
    platform: Option<&PortLayout>,
    current: &ConfigDb,
    problems: &mut Vec<Diagnostic>,
) -> (Vec<Step>, ConfigDb) {
    problems.extend(platform.into_iter().flat_map(|platform| check::against_platform(intent, platform)));
    let (mut steps, mut db) = (Vec::new(), current.clone());
    for port in intent.ports.iter().flatten() {
        let (parent, Some(mode)) = (port.name.as_str(), &port.breakout) else { continue };
        let refusal = |message: String, hint: &str| Diagnostic::error(message).at(&mode.origin).with_hint(hint);
        let cage = platform.and_then(|platform| platform.cages.get(parent));
        match (
            current.get("BREAKOUT_CFG", parent, "brkout_mode"),
            cage.and_then(|cage| Some((cage, cage.children(parent, mode)?))),
        ) {
            // The check against the platform has said why.
            (_, None) if platform.is_some() => {}
            (Some(now), None) if now == mode.as_str() => {}
            (None, _) | (_, None) => {
                let hint = "It has no platform.json, or no BREAKOUT_CFG row for this port.";
                problems.push(refusal(format!("this switch cannot break out {parent}"), hint));
            }
            (Some(now), Some((_, children))) if now == mode.as_str() => {
                let lanes = |row: &Row| text(row, "lanes").map(|lanes| lanes.replace(' ', ""));
                if let Some(child) =
                    children.iter().find(|child| current.row("PORT", &child.name).and_then(lanes) != lanes(&child.row))
                {
                    let message =
                        format!("{parent} is recorded as `{now}`, but the lanes of {} do not match", child.name);
                    problems.push(refusal(message, "A breakout was cut short. Apply another mode, and then this one."));
                }
            }
            (Some(now), Some((cage, children))) => {
                let after = split(&db, parent, mode, cage, children);
                steps.push(step(parent, now, mode, cage, &db, &after));
                db = after;
            }
        }
    }
    (steps, db)
}

fn is_in(cage: &Cage, port: &Row) -> bool {
    text(port, "lanes").is_some_and(|lanes| lanes.split(',').any(|lane| cage.lanes().any(|ours| ours == lane.trim())))
}

fn split(before: &ConfigDb, parent: &str, mode: &str, cage: &Cage, children: Vec<Child>) -> ConfigDb {
    let mut after = before.clone();
    after.remove_where("PORT", |_, port| is_in(cage, port));
    after.remove_orphans_since(before);
    for child in children {
        *after.row_mut("PORT", &child.name) = child.row;
    }
    after.set("BREAKOUT_CFG", parent, "brkout_mode", mode);
    after
}

fn step(parent: &str, from: &str, to: &str, cage: &Cage, before: &ConfigDb, after: &ConfigDb) -> Step {
    let old_ports: Vec<_> = before.table("PORT").filter(|(_, port)| is_in(cage, port)).collect();
    let mut rows = before.changes_to(after);
    let is_used = old_ports.iter().any(|(_, port)| text(port, "admin_status") == Some("up"))
        || rows.iter().any(|row| row.table != "PORT" && row.after.is_none());
    let describe = |row: &RowChange| {
        Change::of_row(row, if is_used && row.before.is_some() { Impact::Disruptive } else { Impact::Live })
    };
    let mut changes: Vec<_> = rows.iter().map(describe).collect();

    // The command also drops the ports from tables that Glebe does not model, such as those of buffers and ACLs.
    let names_old_port =
        |text: &str| text.split(['|', ',', ';']).any(|part| old_ports.iter().any(|(name, _)| *name == part));
    for (table, key, row) in
        before.rows().filter(|(table, key, row)| after.row(table, key) == Some(row) && *table != "PORT")
    {
        let mut texts = row.iter().flat_map(|(name, value)| [name].into_iter().chain(value.items()));
        if names_old_port(key) || texts.any(|text| names_old_port(text)) {
            let row =
                RowChange { table: table.into(), key: key.into(), before: Some(row.clone()), after: Some(row.clone()) };
            changes.push(describe(&row).because("SONiC may drop the old ports from it"));
            rows.push(row);
        }
    }
    Step::new(Action::Breakout { parent: parent.into(), from: from.into(), to: to.into(), rows }, changes)
}
