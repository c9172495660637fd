//! The steps of a plan: what the executor does, and what people are told.

use glebe_core::Impact;
use serde::Serialize;
use serde_json::Value;

use super::Layer;
use crate::configdb::RowChange;
use crate::frr::FrrConfig;
use crate::render::acl::Rules;
use crate::secrets::Secrets;

/// One thing that is done to a switch.
#[derive(Clone, Debug)]
pub enum Action {
    /// Takes peers and VNIs out of FRR before Config DB takes away what they stand on.
    WithdrawFrr(FrrConfig),
    /// Splits or joins a cage.
    Breakout {
        /// The cage's first port.
        parent: String,
        /// The mode that it has.
        from: String,
        /// The mode that it gets.
        to: String,
        /// The rows that go and come with the ports.
        rows: Vec<RowChange>,
        /// The way back for those rows.
        undo: Vec<Layer>,
    },
    /// Patches Config DB.
    Patch {
        /// What this patch is for.
        purpose: &'static str,
        /// The RFC 6902 operations.
        operations: Vec<Value>,
        /// The same, row by row.
        rows: Vec<RowChange>,
        /// Those rows, in the order in which they are written.
        layers: Vec<Layer>,
        /// The way back.
        undo: Vec<Layer>,
    },
    /// Writes `frr.conf`, and types the difference into vtysh.
    ReloadFrr(FrrConfig),
    /// Writes `frr.conf` and restarts the `bgp` container.
    RestartFrr(FrrConfig),
    /// Writes `frr.conf`, which FRR is already running.
    WriteFrr(FrrConfig),
    /// Writes `iptables.json` and restarts caclmgrd.
    Acl(Rules),
    /// Restarts the SNMP agent, which does not follow Config DB.
    RestartSnmp {
        /// Whether `snmp.yml` is emptied first.
        clears_seeds: bool,
    },
    /// Restarts a service that reads Config DB only when it starts.
    Restart(&'static str),
    /// Sets up the management port anew.
    RestartManagement,
    /// Writes one of Glebe's own records.
    Note {
        /// Its file.
        path: &'static str,
        /// The text that it has, if it exists.
        old: Option<String>,
        /// The text that it gets, if it stays.
        new: Option<String>,
    },
    /// Saves Config DB for the next boot. It comes last, after verification.
    Save,
}

impl Action {
    /// Its name in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::WithdrawFrr(_) => "frr_withdraw",
            Self::Breakout { .. } => "breakout",
            Self::Patch { .. } => "patch",
            Self::ReloadFrr(_) => "frr_reload",
            Self::RestartFrr(_) => "frr_restart",
            Self::WriteFrr(_) => "frr_write",
            Self::Acl(_) => "cacl",
            Self::RestartSnmp { .. } => "snmp_restart",
            Self::Restart(_) => "service_restart",
            Self::RestartManagement => "management_restart",
            Self::Note { .. } => "note",
            Self::Save => "save",
        }
    }
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::WithdrawFrr(_) => f.write_str("withdraw from FRR"),
            Self::Breakout { parent, to, .. } => write!(f, "break out {parent} to {to}"),
            Self::Patch { purpose, .. } => write!(f, "patch Config DB ({purpose})"),
            Self::ReloadFrr(_) => f.write_str("reload FRR"),
            Self::RestartFrr(_) => f.write_str("restart FRR"),
            Self::WriteFrr(_) => f.write_str("write frr.conf"),
            Self::Acl(_) => f.write_str("apply control-plane ACLs"),
            Self::RestartSnmp { .. } => f.write_str("restart SNMP"),
            Self::Restart(service) => write!(f, "restart {service}"),
            Self::RestartManagement => f.write_str("restart the management port"),
            Self::Note { .. } => f.write_str("note it on the switch"),
            Self::Save => f.write_str("save Config DB"),
        }
    }
}

/// An action, and the changes that it makes.
#[derive(Clone, Debug)]
pub struct Step {
    /// For the executor. It may hold secrets.
    pub action: Action,
    /// For people.
    pub changes: Vec<Change>,
}

impl Step {
    pub(super) fn new(action: Action, changes: Vec<Change>) -> Self {
        Self { action, changes }
    }

    /// The most harm that one of its changes does.
    pub fn impact(&self) -> Impact {
        self.changes.iter().map(|change| change.impact).max().unwrap_or(Impact::Live)
    }

    /// The rows of Config DB that it changes.
    pub fn rows(&self) -> &[RowChange] {
        match &self.action {
            Action::Breakout { rows, .. } | Action::Patch { rows, .. } => rows,
            _ => &[],
        }
    }

    /// Whether it writes to Config DB.
    pub fn writes_rows(&self) -> bool {
        !self.rows().is_empty()
    }

    /// Whether it changes a table whose name starts with `prefix`.
    pub fn touches(&self, prefix: &str) -> bool {
        self.rows().iter().any(|row| row.table.starts_with(prefix))
    }
}

/// What happens to the subject of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// It comes.
    Add,
    /// It goes.
    Remove,
    /// It stays, and differs.
    Edit,
}

/// One line of a diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What happens.
    pub operation: Operation,
    /// A row, an FRR line, a rule, a file or a service.
    pub subject: String,
    /// The fields concerned, or a reason.
    pub detail: String,
    /// How much it hurts.
    pub impact: Impact,
}

impl Change {
    pub(super) fn new(operation: Operation, subject: impl Into<String>, impact: Impact) -> Self {
        Self { operation, subject: subject.into(), detail: String::new(), impact }
    }

    pub(super) fn restart(service: &str, impact: Impact) -> Self {
        Self::new(Operation::Edit, format!("service {service}"), impact)
    }

    pub(super) fn write(file: &str) -> Self {
        Self::new(Operation::Edit, file, Impact::Live)
    }

    pub(super) fn because(self, reason: impl Into<String>) -> Self {
        Self { detail: reason.into(), ..self }
    }

    pub(super) fn of_row(row: &RowChange, impact: Impact) -> Self {
        let operation = match (&row.before, &row.after) {
            (None, _) => Operation::Add,
            (_, None) => Operation::Remove,
            _ => Operation::Edit,
        };
        let fields = row.fields().map(|(name, old, new)| match (old, new) {
            (Some(old), Some(new)) => format!("{name}: {old} -> {new}"),
            (Some(old), None) if operation == Operation::Edit => format!("{name}: {old} -> (none)"),
            (value, None) | (None, value) => format!("{name}: {}", value.map(ToString::to_string).unwrap_or_default()),
        });
        Self::new(operation, format!("{}|{}", row.table, row.key), impact)
            .because(fields.collect::<Vec<_>>().join(", "))
    }

    pub(super) fn mask(&mut self, secrets: &Secrets) {
        self.subject = secrets.mask(&self.subject);
        self.detail = secrets.mask(&self.detail);
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = match self.operation {
            Operation::Add => '+',
            Operation::Remove => '-',
            Operation::Edit => '~',
        };
        let gap = if self.detail.is_empty() { "" } else { "  " };
        write!(f, "{sign} {}{gap}{}", self.subject, self.detail)
    }
}
