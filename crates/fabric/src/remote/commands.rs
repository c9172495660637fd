//! Turns a step into the keeper's actions, each with those that undo it.
//!
//! Commands are lists of words, and texts travel in files, so nothing here passes through a shell.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::configdb::RowChange;
use crate::frr::FrrConfig;
use crate::observed::Observed;
use crate::plan::Action;
use crate::render;

/// The `bgp` container sees this folder as `/etc/frr`.
const FRR_FILE: &str = "/etc/sonic/frr/frr.conf";
const FRR_DRAFT: &str = "/etc/sonic/frr/glebe-draft.conf";
const FRR_DRAFT_INSIDE: &str = "/etc/frr/glebe-draft.conf";
const SNMP_FILE: &str = "/etc/sonic/snmp.yml";
const ACL_FILE: &str = "/etc/sonic/iptables.json";

/// What the keeper needs for one step.
#[derive(Debug, Default, Serialize)]
pub struct Commands {
    pub actions: Vec<Value>,
    /// Run at a rollback, before those of earlier steps.
    undo: Vec<Value>,
    /// Run at the end of a rollback, by services that must find Config DB restored.
    afterwards: Vec<Value>,
}

impl Commands {
    /// The commands of `action`, on a switch that is in the state `before` but for the plan's earlier steps.
    pub fn of(action: &Action, before: &Observed) -> Self {
        let running = before.routing.as_ref().map(|routing| routing.config.clone()).unwrap_or_default();
        let old_file = write(FRR_FILE, before.frr_file.as_deref(), 0o640);
        let undone = |actions, undo| Self { actions, undo, afterwards: Vec::new() };
        let repeated = |actions: Vec<Value>| Self { afterwards: actions.clone(), actions, undo: Vec::new() };
        match action {
            Action::WithdrawFrr(config) | Action::ReloadFrr(config) => {
                undone(vec![reload(config)], vec![reload(&running), old_file])
            }
            Action::WriteFrr(config) => undone(vec![write_frr(FRR_FILE, config)], vec![old_file]),
            Action::RestartFrr(config) => {
                // In the old routing mode the restart may ignore frr.conf, so the old lines are typed in as well.
                let retype = with_draft(
                    &running,
                    json!({"do": "run", "command": in_bgp(&["vtysh", "-f", FRR_DRAFT_INSIDE]), "may_fail": true}),
                );
                let afterwards = [restart_frr(&running), retype, vec![old_file]].concat();
                Self { actions: restart_frr(config), undo: Vec::new(), afterwards }
            }
            Action::Breakout { parent, from, to, rows } => {
                let breakout = |mode| json!({"do": "breakout", "parent": parent, "mode": mode});
                undone(vec![breakout(to)], vec![breakout(from), restore(rows)])
            }
            Action::Patch { operations, rows, .. } => {
                undone(vec![json!({"do": "patch", "operations": operations})], vec![restore(rows)])
            }
            Action::Acl(rules) => {
                let apply = |text| [vec![write(ACL_FILE, text, 0o644)], restart("caclmgrd")].concat();
                undone(apply(Some(&rules.to_json())), apply(before.acl_file.as_deref()))
            }
            Action::RestartSnmp { clears_seeds: false } => repeated(restart("snmp")),
            Action::RestartSnmp { clears_seeds: true } => Self {
                actions: [vec![write(SNMP_FILE, Some("{}\n"), 0o644)], restart("snmp")].concat(),
                undo: vec![write(SNMP_FILE, before.snmp_file.as_deref(), 0o644)],
                afterwards: restart("snmp"),
            },
            Action::RestartManagement => repeated(restart("interfaces-config")),
            Action::Save => undone(vec![json!({"do": "save", "path": "/etc/sonic/config_db.json"})], Vec::new()),
        }
    }

    /// Asks SONiC whether it would take a patch.
    pub fn dry_run(operations: &[Value]) -> Self {
        Self { actions: vec![json!({"do": "patch", "operations": operations, "is_dry": true})], ..Self::default() }
    }

    /// Asks FRR whether it can read a configuration.
    pub fn syntax_check(config: &FrrConfig) -> Self {
        let actions = with_draft(config, run(&in_bgp(&["vtysh", "-C", "-f", FRR_DRAFT_INSIDE]), 1));
        Self { actions, undo: vec![write(FRR_DRAFT, None, 0)], afterwards: Vec::new() }
    }
}

fn run(command: &[&str], tries: u32) -> Value {
    json!({"do": "run", "command": command, "tries": tries})
}

fn in_bgp<'a>(command: &[&'a str]) -> Vec<&'a str> {
    [&["docker", "exec", "bgp"], command].concat()
}

/// Removes the file if there is no text. A file that exists keeps its mode.
fn write(path: &str, text: Option<&str>, mode: u32) -> Value {
    json!({"do": "write", "path": path, "text": text, "mode": mode})
}

fn write_frr(path: &str, config: &FrrConfig) -> Value {
    write(path, Some(&render::frr::file(config)), 0o640)
}

fn with_draft(config: &FrrConfig, action: Value) -> Vec<Value> {
    vec![write_frr(FRR_DRAFT, config), action, write(FRR_DRAFT, None, 0)]
}

/// Systemd refuses to start a service that was restarted often, unless its count is reset.
fn restart(service: &str) -> Vec<Value> {
    let unit = format!("{service}.service");
    let reset = json!({"do": "run", "command": ["systemctl", "reset-failed", unit], "may_fail": true});
    vec![reset, run(&["systemctl", "restart", &unit], 1)]
}

fn reload(config: &FrrConfig) -> Value {
    let command =
        in_bgp(&["/usr/lib/frr/frr-reload.py", "--reload", "--stdout", "--log-level", "warning", "/etc/frr/frr.conf"]);
    json!({"do": "reload", "path": FRR_FILE, "text": render::frr::file(config), "command": command, "draft": FRR_DRAFT,
        "type_draft": in_bgp(&["vtysh", "-f", FRR_DRAFT_INSIDE])})
}

fn restart_frr(config: &FrrConfig) -> Vec<Value> {
    let until_bgpd_answers = run(&["vtysh", "-d", "bgpd", "-c", "show version"], 70);
    [vec![write_frr(FRR_FILE, config)], restart("bgp"), vec![until_bgpd_answers]].concat()
}

fn restore(rows: &[RowChange]) -> Value {
    let mut tables: BTreeMap<&str, BTreeMap<&str, _>> = BTreeMap::new();
    for row in rows {
        tables.entry(&row.table).or_default().insert(&row.key, &row.before);
    }
    json!({"do": "restore", "rows": tables})
}
