//! Turns names into identifiers that are valid and distinct.
//!
//! Invariant: the result does not depend on the order of the input, and a name that needs no change and has no namesake
//! keeps its spelling.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

/// Terraform's labels, by key.
pub fn labels<'a>(named: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    distinct(named, |name| {
        let label = spell(name, "-");
        if label.starts_with(|c: char| c.is_alphabetic() || c == '_') { label } else { format!("_{label}") }
    })
}

/// What follows the prefix in the names of Ansible's groups, by key.
pub fn groups<'a>(named: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    distinct(named, |name| spell(name, ""))
}

/// Ansible's host names, by key. It would read `:` as a port and `[` as a range, and SSH a leading `-` as a flag.
pub fn hosts<'a>(named: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    distinct(named, |name| format!("{}{}", if name.starts_with('-') { "_" } else { "" }, spell(name, ".-")))
}

fn spell(name: &str, punctuation: &str) -> String {
    // The clients' Unicode tables are older than ours, so only letters of long standing are kept.
    let is_old = |c| matches!(c, 'À'..='ɏ' | 'Ά'..='ӿ' | 'ぁ'..='ヾ' | '一'..='龥' | '가'..='힣');
    let is_kept = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c) || (is_old(c) && c.is_alphabetic());
    name.chars().map(|c| if is_kept(c) { c } else { '_' }).collect()
}

fn distinct<'a>(
    named: impl IntoIterator<Item = (&'a str, &'a str)>,
    spell: impl Fn(&str) -> String,
) -> BTreeMap<String, String> {
    let mut rivals: BTreeMap<String, BTreeMap<&str, &str>> = BTreeMap::new();
    for (key, name) in named {
        rivals.entry(spell(name)).or_default().insert(key, name);
    }
    let mut taken: BTreeSet<_> = rivals.keys().cloned().collect();
    let mut chosen = BTreeMap::new();
    for (plain, rivals) in &rivals {
        let exact = rivals.values().filter(|name| *name == plain).count();
        for (key, name) in rivals {
            let mut identifier = plain.clone();
            if rivals.len() > 1 && (name != plain || exact > 1) {
                while !taken.insert(identifier.clone()) {
                    identifier = format!("{identifier}_{}", fingerprint(key));
                }
            }
            chosen.insert((*key).to_owned(), identifier);
        }
    }
    chosen
}

/// The first eight digits of an id, or of a digest of any other key.
fn fingerprint(key: &str) -> String {
    let id = Uuid::try_parse(key).unwrap_or_else(|_| Uuid::new_v5(&Uuid::NAMESPACE_OID, key.as_bytes()));
    format!("{:08x}", id.as_fields().0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_valid_distinct_and_independent_of_order() {
        let cases = [
            ("web-1", "web-1"),
            ("1st", "_1st"),
            ("-x", "_-x"),
            ("база.Ⓐ", "база__"),
            ("a_b", "a_b"),
            ("a.b", "a_b_00000005"),
            ("db", "db_00000006"),
            ("db", "db_00000007_00000007"),
            ("db_00000007", "db_00000007"),
        ];
        let ids: Vec<_> = (0..cases.len()).map(|n| format!("{n:08}-0000-0000-0000-000000000000")).collect();
        let named = || ids.iter().map(String::as_str).zip(cases.map(|(name, _)| name));
        assert_eq!(labels(named()).into_values().collect::<Vec<_>>(), cases.map(|(_, label)| label));
        assert_eq!(labels(named().rev()), labels(named()));
    }

    #[test]
    fn a_host_name_is_no_port_range_or_flag() {
        let named = hosts([("1", "db-1.eu"), ("2", "db[1:2]"), ("3", "-x")]);
        assert_eq!(named.into_values().collect::<Vec<_>>(), ["db-1.eu", "db_1_2_", "_-x"]);
    }
}
