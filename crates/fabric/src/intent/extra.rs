//! The two escape hatches, which pass on what has no variable.

use glebe_inventory::{Key, Kind, Value};

use super::variable::{Reader, Shape, Variable};
use crate::configdb::{ConfigDb, Field};
use crate::frr::FrrConfig;

/// Fields to merge into Config DB, and rows and fields to take out of it.
#[derive(Clone, Debug, Default)]
pub struct ConfigDbExtra {
    /// What must be there.
    pub present: ConfigDb,
    /// Table, key and, unless the whole row goes, field.
    pub absent: Vec<(String, String, Option<String>)>,
}

impl Variable for ConfigDbExtra {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let mut extra = Self::default();
        for (table, rows) in entries(value, reader, "table names to tables") {
            if !table.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                let message = format!("`{}` is not a table's name", table.name.escape_debug());
                reader.error(&table.origin, message, "Put the key, such as `Vlan100|Ethernet0`, one level down.");
                continue;
            }
            for (key, row) in entries(rows, reader, "keys to rows") {
                extra.read_row(&table.name, &key.name, row, reader);
            }
        }
        Some(extra)
    }

    fn shape() -> Shape {
        Shape::Tables
    }
}

impl ConfigDbExtra {
    fn read_row(&mut self, table: &str, key: &str, row: &Value, reader: &mut Reader) {
        if is_removal(row) {
            self.absent.push((table.into(), key.into(), None));
            return;
        }
        self.present.row_mut(table, key);
        for (name, value) in entries(row, reader, "fields to values") {
            if table == "BREAKOUT_CFG" || (table == "PORT" && &*name.name == "lanes") {
                let message = "`config_db_extra` cannot change how a port is split".to_owned();
                reader.error(&name.origin, message, "Use `breakout` under `ports`. A patch to `lanes` never ends.");
            } else if is_removal(value) {
                self.absent.push((table.into(), key.into(), Some(name.name.to_string())));
            } else if let Some(field) = field(value, reader) {
                self.present.row_mut(table, key).insert(name.name.to_string(), field);
            }
        }
    }
}

/// The word that removes a row or a field. A blank does not, since a slip of the hand makes one.
const REMOVAL: &str = "__absent__";

fn is_removal(value: &Value) -> bool {
    match &value.kind {
        Kind::Scalar(scalar) => scalar.text() == REMOVAL,
        Kind::List(items) => items.is_empty(),
        _ => false,
    }
}

fn entries<'a>(value: &'a Value, reader: &mut Reader, of: &str) -> &'a [(Key, Value)] {
    match &value.kind {
        Kind::Map(entries) => {
            if let Some((key, _)) =
                entries.iter().find(|(key, _)| key.name.is_empty() || key.name.contains(char::is_control))
            {
                let message = "a name in `config_db_extra` is empty or has a control character".to_owned();
                reader.error(&key.origin, message, "Write it as Config DB shows it.");
            }
            entries
        }
        Kind::Null => &[],
        _ => {
            reader.wrong_kind(value, &format!("a mapping of {of} here"), "The levels are table, key and field.");
            &[]
        }
    }
}

fn field(value: &Value, reader: &mut Reader) -> Option<Field> {
    let Kind::List(items) = &value.kind else {
        return reader.scalar(value, &"a text or a list of texts", |text| Ok(Field::Text(text.to_owned())));
    };
    let item =
        |text: &str| if text.contains(',') { Err("Config DB splits lists at commas.".into()) } else { Ok(text.into()) };
    Some(Field::List(items.iter().filter_map(|value| reader.scalar(value, &"a text without a comma", item)).collect()))
}

impl Variable for FrrConfig {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let parts = if let Kind::List(items) = &value.kind { items } else { std::slice::from_ref(value) };
        let lines: Vec<String> =
            parts.iter().filter_map(|part| reader.scalar(part, &Self::shape(), |text| Ok(text.into()))).collect();
        let mut config = Self::parse(&lines.join("\n"));
        config.number_entries();
        if let Some(word) = config.stray_word() {
            let message = format!("`frr_extra` has a `{word}` line outside any block");
            reader.error(&value.origin, message, "Indent it under its block, as `show running-config` does.");
        }
        Some(config)
    }

    fn shape() -> Shape {
        Shape::Lines
    }
}
