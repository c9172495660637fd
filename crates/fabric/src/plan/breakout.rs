//! Plans the splitting of cages, and foresees the Config DB that it leaves.

use glebe_core::Impact;
use glebe_inventory::Diagnostic;

use super::impact::Usage;
use super::layers::layers;
use super::stages::stage;
use super::step::{Action, Change, Step};
use crate::check;
use crate::configdb::{ConfigDb, Row, RowChange, text};
use crate::intent::Intent;
use crate::observed::Observed;
use crate::platform::{Cage, Child, PortLayout};

/// The steps, and Config DB after them.
pub(super) fn plan(
    intent: &Intent,
    platform: Option<&PortLayout>,
    observed: &Observed,
    problems: &mut Vec<Diagnostic>,
) -> (Vec<Step>, ConfigDb) {
    problems.extend(platform.into_iter().flat_map(|platform| check::against_platform(intent, platform)));
    let current = &observed.db;
    let (mut steps, mut db) = (Vec::new(), current.clone());
    for port in intent.ports.iter().flatten() {
        let (parent, Some(mode)) = (port.name.as_str(), &port.breakout) else { continue };
        let refusal = |message: String, hint: &str| Diagnostic::error(message).at(&mode.origin).with_hint(hint);
        let cage = platform.and_then(|platform| platform.cages.get(parent));
        let cage = cage.and_then(|cage| Some((cage, cage.children(parent, mode)?)));
        match (current.get("BREAKOUT_CFG", parent, "brkout_mode"), cage) {
            // The check against the platform has said why.
            (_, None) if platform.is_some() => {}
            (Some(now), None) if now == mode.as_str() => {}
            (None, _) | (_, None) => {
                let hint = "It has no platform.json, or no BREAKOUT_CFG row for this port.";
                problems.push(refusal(format!("this switch cannot break out {parent}"), hint));
            }
            (Some(recorded), Some((cage, children))) => {
                let Some(mended) = mend(&db, parent, recorded, cage) else {
                    let message = format!("the ports of {parent} fit none of its breakout modes");
                    problems.push(refusal(message, "Remove the cage's rows from PORT, and Glebe writes them anew."));
                    continue;
                };
                steps.extend(stage(
                    "ports of an unfinished breakout",
                    &db,
                    &mended,
                    &Usage::of(&db, observed),
                    &mended,
                ));
                db = mended;
                if let Some(now) = db.get("BREAKOUT_CFG", parent, "brkout_mode").filter(|now| *now != mode.as_str()) {
                    let after = split(&db, parent, mode, cage, children);
                    steps.push(step(parent, (now, mode), cage, (&db, &after), observed));
                    db = after;
                }
            }
        }
    }
    (steps, db)
}

/// `db` with the cage whole. SONiC's command deletes the old ports, adds the new ones and then records the mode, and can
/// stop anywhere between. It refuses a cage that it has left so.
fn mend(db: &ConfigDb, parent: &str, recorded: &str, cage: &Cage) -> Option<ConfigDb> {
    let lanes = |row: &Row| text(row, "lanes").map(|lanes| lanes.replace(' ', ""));
    let present: Vec<_> = db.table("PORT").filter(|(_, port)| is_in(cage, port)).collect();
    let fits = |children: &[Child]| {
        let is_child =
            |(name, row): &(&str, &Row)| children.iter().any(|it| it.name == *name && lanes(&it.row) == lanes(row));
        present.iter().all(is_child)
    };
    let speed = |children: &[Child]| {
        children.first().is_some_and(|it| text(&it.row, "speed") == db.get("PORT", parent, "speed"))
    };
    let modes =
        [recorded].into_iter().chain(cage.modes()).filter_map(|mode| Some((mode, cage.children(parent, mode)?)));
    // Two modes may differ only in speed.
    let (mode, children) =
        modes.filter(|(_, children)| fits(children)).min_by_key(|(mode, it)| (*mode != recorded, !speed(it)))?;
    let mut mended = db.clone();
    for child in children.into_iter().filter(|child| db.row("PORT", &child.name).is_none()) {
        *mended.row_mut("PORT", &child.name) = child.row;
    }
    if cage.children(parent, recorded).is_some() {
        mended.set("BREAKOUT_CFG", parent, "brkout_mode", mode);
    }
    Some(mended)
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

fn step(
    parent: &str,
    (from, to): (&str, &str),
    cage: &Cage,
    (before, after): (&ConfigDb, &ConfigDb),
    observed: &Observed,
) -> Step {
    let old_ports: Vec<_> = before.table("PORT").filter(|(_, port)| is_in(cage, port)).collect();
    let (mut rows, usage) = (before.changes_to(after), Usage::of(before, observed));
    let is_used = old_ports.iter().any(|(name, _)| usage.uses_port(name))
        || rows.iter().any(|row| row.table != "PORT" && row.after.is_none() && usage.impact(row) != Impact::Live);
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
    let undo = layers(&rows.iter().map(RowChange::reversed).collect::<Vec<_>>(), after, before);
    Step::new(Action::Breakout { parent: parent.into(), from: from.into(), to: to.into(), rows, undo }, changes)
}
