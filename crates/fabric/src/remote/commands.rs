//! Turns a step into the keeper's actions, each with those that undo it.
//!
//! Commands are lists of words, and texts travel in files, so nothing here passes through a shell.

use serde::Serialize;
use serde_json::{Value, json};

use crate::configdb::{ConfigDb, RowChange, address_of, head};
use crate::frr::FrrConfig;
use crate::observed::Observed;
use crate::plan::{Action, Layer, SONICS_OWN, Spellings, is_optional};
use crate::record::{self, Checkpoint, HISTORY_FOLDER, KEPT, MEMORY_FILE, Memory, Records};
use crate::render;
use crate::secrets::Secrets;

/// The `bgp` container sees this folder as `/etc/frr`.
const FRR_FILE: &str = "/etc/sonic/frr/frr.conf";
const FRR_DRAFT: &str = "/etc/sonic/frr/glebe-draft.conf";
const FRR_DRAFT_INSIDE: &str = "/etc/frr/glebe-draft.conf";
pub const SPELLINGS_FILE: &str = "/etc/sonic/glebe-frr-spellings.json";
const SNMP_FILE: &str = "/etc/sonic/snmp.yml";
const ACL_FILE: &str = "/etc/sonic/iptables.json";

/// What the keeper needs for one step.
#[derive(Debug, Default, Serialize)]
pub struct Commands {
    actions: Vec<Value>,
    /// Run at a rollback, before those of earlier steps.
    undo: Vec<Value>,
    /// Run at the end of a rollback, by services that must find Config DB restored.
    afterwards: Vec<Value>,
}

impl Commands {
    /// The commands of `action`, on a switch that is in the state `before` but for the plan's earlier steps.
    pub fn of(action: &Action, before: &Observed, secrets: &Secrets) -> Self {
        let running = before.routing.as_ref().map(|routing| routing.config.clone()).unwrap_or_default();
        let old_file = write(FRR_FILE, before.frr_file.as_deref(), 0o640);
        let undone = |actions, undo| Self { actions, undo, afterwards: Vec::new() };
        let repeated = |actions: Vec<Value>| Self { afterwards: actions.clone(), actions, undo: Vec::new() };
        match action {
            Action::WithdrawFrr(config) | Action::ReloadFrr(config) => undone(
                vec![write_frr(FRR_FILE, config), converge(config, Some(&running))],
                vec![converge(&running, Some(config)), old_file],
            ),
            Action::WriteFrr(config) => undone(vec![write_frr(FRR_FILE, config)], vec![old_file]),
            Action::RestartFrr(config) => Self {
                actions: restart_frr(config),
                undo: Vec::new(),
                afterwards: [restart_frr(&running), vec![old_file]].concat(),
            },
            Action::Breakout { parent, from, to, rows, undo } => {
                let breakout = |mode| json!({"do": "breakout", "parent": parent, "mode": mode});
                let ports =
                    rows.iter().filter(|row| row.table == "PORT").map(|row| (row.key.clone(), json!(row.before)));
                let mut restore = restore(undo, secrets);
                restore["cage"] = Value::Object(ports.collect());
                undone(vec![breakout(to)], vec![breakout(from), restore])
            }
            Action::Patch { rows, layers, undo, .. } => {
                let write = json!({"do": "write_rows", "layers": described(layers, secrets)});
                undone(
                    [write].into_iter().chain(rows.iter().filter_map(flush_neighbours)).collect(),
                    vec![restore(undo, secrets)],
                )
            }
            Action::Restart(service) => repeated(restart(service)),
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
            Action::Note { path, old, new } => {
                undone(vec![write(path, new.as_deref(), 0o600)], vec![write(path, old.as_deref(), 0o600)])
            }
            Action::Save => undone(vec![json!({"do": "save", "path": "/etc/sonic/config_db.json"})], Vec::new()),
        }
    }

    /// Asks the switch's own models whether it may go from `current` to `wanted`.
    pub fn validation(current: &ConfigDb, wanted: &ConfigDb, secrets: &Secrets) -> Self {
        // Only a dry run needs these, and it would log a secret.
        let rows: Vec<_> = current.changes_to(wanted).iter().map(|row| describe(row, secrets)).collect();
        Self {
            actions: vec![json!({"do": "validate", "current": current, "wanted": wanted, "rows": rows})],
            ..Self::default()
        }
    }

    /// Stores how FRR prints `frr_extra`, and writes `frr.conf` that way.
    pub fn remembering(spellings: &Spellings, config: &FrrConfig, before: &Observed) -> Self {
        Self {
            actions: vec![write(SPELLINGS_FILE, spellings.to_json().as_deref(), 0o600), write_frr(FRR_FILE, config)],
            undo: vec![write(SPELLINGS_FILE, before.spellings_file.as_deref(), 0o600)],
            afterwards: Vec::new(),
        }
    }

    /// Puts a run on record before these commands, and drops the oldest checkpoints after them.
    pub fn on_record(self, checkpoint: &Checkpoint, memory: &Memory, before: &Records) -> Self {
        let number = checkpoint.entry.number;
        let file = |number: u32, text: Option<&str>| write(&format!("{HISTORY_FOLDER}/{number}.json"), text, 0o600);
        let remember = |memory: &Memory| {
            write(MEMORY_FILE, (*memory != Memory::default()).then(|| record::encode(memory)).as_deref(), 0o600)
        };
        let expired = before.checkpoints.iter().filter(|old| number - **old >= KEPT).map(|old| file(*old, None));
        let first = [file(number, Some(&record::encode(checkpoint))), remember(memory)];
        Self {
            actions: first.into_iter().chain(self.actions).chain(expired).collect(),
            undo: vec![remember(&before.memory), file(number, None)],
            afterwards: Vec::new(),
        }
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

/// Types what FRR lacks of `config`. Given what it ran `earlier`, this first takes away what it has beyond `config`.
fn converge(config: &FrrConfig, earlier: Option<&FrrConfig>) -> Value {
    // SONiC adds lines by itself at any time, so such a line goes only by name.
    let gone = earlier.into_iter().flat_map(|earlier| earlier.missing_from(config));
    let unwanted: Vec<_> = gone.filter(|path| is_optional(path)).collect();
    json!({
        "do": "converge_frr",
        "text": config.to_text(),
        "may_remove": earlier.is_some(),
        "unwanted": unwanted,
        "sonics_own": SONICS_OWN,
        "draft": FRR_DRAFT,
        "type_draft": in_bgp(&["vtysh", "-f", FRR_DRAFT_INSIDE]),
    })
}

/// A start hides the lines that FRR refuses, and in some routing modes ignores the file. So what it lacks is typed.
fn restart_frr(config: &FrrConfig) -> Vec<Value> {
    let until_bgpd_answers = run(&["vtysh", "-d", "bgpd", "-c", "show version"], 70);
    [vec![write_frr(FRR_FILE, config)], restart("bgp"), vec![until_bgpd_answers, converge(config, None)]].concat()
}

/// The kernel would go on answering for the neighbours of an address that a VLAN has lost.
fn flush_neighbours(row: &RowChange) -> Option<Value> {
    let subnet = address_of(&row.key).filter(|_| row.table == "VLAN_INTERFACE" && row.after.is_none())?.trunc();
    let command = ["ip", "neigh", "flush", "dev", head(&row.key), &subnet.to_string()];
    Some(json!({"do": "run", "command": command, "may_fail": true}))
}

fn restore(layers: &[Layer], secrets: &Secrets) -> Value {
    json!({"do": "restore_rows", "layers": described(layers, secrets)})
}

fn described(layers: &[Layer], secrets: &Secrets) -> Vec<Value> {
    let layer = |layer: &Layer| {
        let rows = layer.rows.iter().map(|(row, evidence)| {
            let mut described = describe(row, secrets);
            described["evidence"] = json!(evidence);
            described
        });
        json!({"rows": rows.collect::<Vec<_>>(), "is_foreign": layer.is_foreign, "needs_pause": layer.needs_pause})
    };
    layers.iter().map(layer).collect()
}

fn describe(row: &RowChange, secrets: &Secrets) -> Value {
    let mut described = json!({"table": row.table, "key": row.key, "before": row.before, "after": row.after});
    described["is_secret"] = (secrets.mask_json(&described) != described).into();
    described
}
