//! Keeps passwords and SNMP communities out of whatever is shown or logged.
//!
//! They are masked by value, because SONiC's commands quote them wherever they like.

use serde_json::Value;

use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::intent::Intent;
use crate::observed::Observed;

/// What stands in for a secret.
pub const MASK: &str = "********";

/// Parts of the names of Config DB fields that hold a secret.
const SECRET_FIELDS: [&str; 8] =
    ["password", "passwd", "passkey", "secret", "_cak", "auth_key", "priv_key", "community_name"];
/// Words of FRR whose line ends in a secret.
const SECRET_WORDS: [&str; 5] = ["password", "key-string", "authentication-key", "message-digest-key", "secret"];

/// The secrets of one switch, the longest first.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Those that an intent declares and those that the switch holds.
    pub fn of(intent: &Intent, observed: &Observed) -> Self {
        let mut found = [&intent.secrets[..], &observed.records.memory.secrets].concat();
        found.extend(intent.sections().flat_map(|(_, section)| section.secrets()));
        let extra = intent.config_db_extra.iter();
        found.extend(
            extra.clone().flat_map(|it| &it.absent).filter(|row| row.0 == "SNMP_COMMUNITY").map(|row| row.1.clone()),
        );
        found.extend(
            extra.map(|extra| &extra.present).chain([&observed.db]).chain(&observed.saved).flat_map(in_config_db),
        );
        let file = observed.frr_file.as_deref().map(FrrConfig::parse);
        let running = observed.routing.iter().map(|routing| &routing.config);
        found.extend(running.chain(&file).chain(intent.frr_extra.as_deref()).flat_map(in_frr));
        Self::new(found)
    }

    pub(crate) fn new(found: Vec<String>) -> Self {
        // A patch shows a secret escaped, in a pointer and in JSON.
        let spellings = |secret: String| {
            let pointer = secret.replace('~', "~0").replace('/', "~1");
            let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
            [quoted(&pointer), quoted(&secret), pointer, secret]
        };
        let mut secrets = Self::default();
        secrets.add(&Self(found.into_iter().filter(|secret| !secret.is_empty()).flat_map(spellings).collect()));
        secrets
    }

    /// Takes in the secrets of `other`.
    pub fn add(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
        self.0.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.0.dedup();
    }

    /// Those that occur in `value`.
    pub(crate) fn within(&self, value: &impl serde::Serialize) -> Vec<String> {
        let json = serde_json::to_string(value).unwrap_or_default();
        let occurs = |secret: &&String| {
            let quoted = Value::from(secret.as_str()).to_string();
            json.contains(&quoted[1..quoted.len() - 1])
        };
        self.0.iter().filter(occurs).cloned().collect()
    }

    /// Masks each secret that is not merely a part of a longer word.
    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| {
            let (mut masked, mut done) = (String::new(), 0);
            for (start, _) in text.match_indices(secret.as_str()) {
                let end = start + secret.len();
                if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
                    masked.extend([&text[done..start], MASK]);
                    done = end;
                }
            }
            masked + &text[done..]
        })
    }

    /// Masks every key and text of a JSON value.
    pub fn mask_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.mask(text).into(),
            Value::Array(items) => items.iter().map(|item| self.mask_json(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, item)| (self.mask(key), self.mask_json(item))).collect()
            }
            other => other.clone(),
        }
    }
}

fn in_config_db(db: &ConfigDb) -> Vec<String> {
    let mut found = Vec::new();
    for (table, key, row) in db.rows() {
        if table.ends_with("_COMMUNITY") {
            found.push(key.to_owned());
        }
        for (name, value) in row {
            let name = name.to_lowercase();
            if SECRET_FIELDS.iter().any(|part| name.contains(part)) || (table == "NTP_KEY" && name == "value") {
                found.extend(value.items().iter().cloned());
            }
        }
    }
    found
}

fn in_frr(config: &FrrConfig) -> Vec<String> {
    let secrets = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        // FRR takes the start of a command's word for the whole.
        let command = match words[..] {
            ["neighbor", ..] => 2,
            ["enable", ..] => 1,
            _ => 0,
        };
        let is_short = |word: &str| word.len() > 3 && SECRET_WORDS.iter().any(|whole| whole.starts_with(word));
        let found = words
            .iter()
            .enumerate()
            .position(|(at, word)| SECRET_WORDS.contains(word) || (at == command && is_short(word)));
        let rest = found.filter(|_| !line.contains("description ")).map_or(&[][..], |at| &words[at + 1..]);
        // A key's number and its kind of hash may come first.
        let is_secret = |(at, word): &(usize, &&str)| at + 1 == rest.len() || (word.len() > 1 && **word != "md5");
        rest.iter().enumerate().filter(is_secret).map(|(_, word)| (*word).to_owned()).collect::<Vec<_>>()
    };
    config.paths().iter().filter_map(|path| path.last()).flat_map(|line| secrets(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frr_secrets_are_found_however_they_are_typed() {
        let lines = "neighbor A pass one\nneighbor A password two three\nip ospf message-digest-key 1 md5 four\n\
                     neighbor A passive\nip prefix-list pass seq 5 permit any\nkey chain K";
        assert_eq!(in_frr(&FrrConfig::parse(lines)), ["one", "two", "three", "four"]);
    }

    #[test]
    fn secrets_are_masked_in_every_spelling_but_not_inside_words() {
        let secrets = Secrets::new(vec!["a/b\"c".into(), "Vlan".into()]);
        assert_eq!(secrets.mask(r#"["/SNMP_COMMUNITY/a~1b\"c", a/b"c]"#), r#"["/SNMP_COMMUNITY/********", ********]"#);
        assert_eq!(secrets.mask("Vlan100 Vlan"), "Vlan100 ********");
    }
}
