//! Compares a reply of the lab with the recorded one.
//!
//! A field that Glebe reads must be equal, or be missing from both. Any other the lab may leave out, but not invent.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::aliases::{Aliases, is_id};
use super::exemptions::{self, Kind};
use super::models::Model;
use super::recording::{Recording, id};

pub struct Difference {
    /// The fields that lead to it, after the type of the reply.
    pub path: String,
    /// The recorded id of the innermost object around it.
    pub subject: String,
    pub recorded: Value,
    pub found: Value,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (recorded, found) = (self.recorded.to_string(), self.found.to_string());
        write!(formatter, "{} of {}: recorded {recorded:.400}, but the lab has {found:.400}", self.path, self.subject)
    }
}

#[derive(Default)]
pub struct Outcome {
    pub differences: Vec<Difference>,
    /// Pairs of a recorded id and the lab's that met for the first time.
    pub met: Vec<(String, String)>,
    /// The exemptions that were needed.
    pub excused: Vec<&'static str>,
}

pub struct Comparison<'a> {
    pub model: &'a Model,
    pub recording: &'a Recording,
    pub aliases: &'a Aliases,
}

#[derive(Clone)]
pub struct Place<'a> {
    pub path: String,
    pub subject: &'a str,
    /// The model's type for it, or null.
    pub described: Value,
}

impl Comparison<'_> {
    pub fn compare(&self, place: &Place, recorded: &Value, found: &Value, outcome: &mut Outcome) {
        let is_read = !place.described.is_null();
        match (recorded, found) {
            (Value::Object(_), Value::Object(_)) => self.objects(place, recorded, found, outcome),
            // A wrapper may hold an empty list or none.
            (Value::Array(items), Value::Null) if items.iter().all(Value::is_object) && is_read => {
                self.lists(place, items, &[], outcome);
            }
            (Value::Array(recorded), Value::Array(found)) if is_read => self.lists(place, recorded, found, outcome),
            (Value::Null, Value::Null) => {}
            (Value::Null, _) => self.differ(place, Kind::Invented, recorded, found, outcome),
            (_, Value::Null) if is_read => self.differ(place, Kind::Missing, recorded, found, outcome),
            (Value::String(text), Value::String(other)) if is_read => self.texts(place, text, other, outcome),
            _ if is_read && recorded != found => self.differ(place, Kind::Unequal, recorded, found, outcome),
            _ => {}
        }
    }

    fn objects(&self, place: &Place, recorded: &Value, found: &Value, outcome: &mut Outcome) {
        let is_whole = recorded.as_object().is_some_and(|fields| fields.len() > 2);
        let subject = recorded["id"].as_str().filter(|id| is_whole && is_id(id)).unwrap_or(place.subject);
        let names = recorded.as_object().into_iter().chain(found.as_object()).flat_map(|fields| fields.keys());
        for name in names.collect::<std::collections::BTreeSet<_>>() {
            let described = if name == "href" { Value::Null } else { self.model.field(&place.described, name) };
            let place = Place { path: format!("{}.{name}", place.path), subject, described };
            match (recorded[name].as_str(), found[name].as_str()) {
                (Some(recorded), Some(found)) if place.path.ends_with("configuration.data") => {
                    if devices_in(recorded) != devices_in(found) {
                        self.differ(&place, Kind::Unequal, &devices_in(recorded), &devices_in(found), outcome);
                    }
                }
                _ => self.compare(&place, &recorded[name], &found[name], outcome),
            }
        }
    }

    /// Objects may come in any order, so each recorded one takes the lab's that is most like it.
    fn lists(&self, place: &Place, recorded: &[Value], found: &[Value], outcome: &mut Outcome) {
        let place = Place { described: place.described.get(0).unwrap_or(&json!("json")).clone(), ..place.clone() };
        if recorded.iter().chain(found).any(|item| !item.is_object()) {
            let texts = |items: Vec<Value>| {
                let mut texts: Vec<_> = items.iter().map(ToString::to_string).collect();
                texts.sort_by_key(|text| place.path.ends_with("security_groups").then(|| text.clone()));
                texts
            };
            if texts(recorded.iter().map(|item| self.aliases.value(item)).collect()) != texts(found.to_vec()) {
                self.differ(&place, Kind::Unequal, &recorded.into(), &found.into(), outcome);
            }
            return;
        }
        let mut left: Vec<_> = found.iter().collect();
        let mut strangers = Vec::new();
        for item in recorded {
            match left.iter().position(|other| is_id(id(other)) && id(other) == self.aliases.text(id(item))) {
                Some(at) => self.compare(&place, item, left.remove(at), outcome),
                None if exemptions::is_bystander(self.recording, &place.described, item) => {}
                None => strangers.push(item),
            }
        }
        for item in strangers {
            let distance = |other: &Value| {
                let mut trial = Outcome::default();
                self.compare(&place, item, other, &mut trial);
                trial.differences.len()
            };
            let is_free = |other: &Value| {
                let is_namesake = place.described != "Statistic" || other["name"] == item["name"];
                is_namesake && !self.aliases.knows(id(item)) && self.aliases.recorded(id(other)).is_none()
            };
            match (0..left.len()).filter(|&at| is_free(left[at])).min_by_key(|&at| distance(left[at])) {
                Some(at) => self.compare(&place, item, left.remove(at), outcome),
                None => self.differ(&place.about(id(item)), Kind::Missing, item, &Value::Null, outcome),
            }
        }
        for item in left {
            let subject = self.aliases.recorded(id(item)).unwrap_or(id(item));
            self.differ(&place.about(subject), Kind::Invented, &Value::Null, item, outcome);
        }
    }

    fn texts(&self, place: &Place, recorded: &str, found: &str, outcome: &mut Outcome) {
        let expected = exemptions::as_in_the_lab(&self.aliases.text(recorded));
        let is_new = is_id(recorded) && is_id(found) && !self.aliases.knows(recorded);
        let met_before = outcome.met.iter().find(|(one, other)| one == recorded || other == found);
        let is_consistent = met_before.is_none_or(|(one, other)| one == recorded && other == found);
        if is_new && is_consistent && self.aliases.recorded(found).is_none() {
            outcome.met.push((recorded.to_owned(), found.to_owned()));
        } else if expected != found {
            self.differ(place, Kind::Unequal, &expected.into(), &found.into(), outcome);
        }
    }

    fn differ(&self, place: &Place, kind: Kind, recorded: &Value, found: &Value, outcome: &mut Outcome) {
        let (path, subject) = (place.path.clone(), place.subject.to_owned());
        let difference = Difference { path, subject, recorded: recorded.clone(), found: found.clone() };
        match exemptions::excuse(self.recording, kind, &difference) {
            Some(reason) => outcome.excused.push(reason),
            None => outcome.differences.push(difference),
        }
    }
}

impl Place<'_> {
    fn about<'a>(&self, subject: &'a str) -> Place<'a> {
        Place { path: self.path.clone(), subject, described: self.described.clone() }
    }
}

/// The devices in an OVF that a request can switch on and off, its kinds of snapshot, and the devices of its next run.
fn devices_in(ovf: &str) -> Value {
    let marks = ["console<", "tpm<", "ich9<", "vnc<", "spice<", "virtio-scsi<", "urandom<", "REGULAR<", "NEXT_RUN<"];
    let next_run = ovf.split_once("<Type>NEXT_RUN<").and_then(|(_, rest)| rest.split_once("<VmConfiguration>"));
    let next_run = next_run.map(|(_, rest)| BASE64_STANDARD.decode(rest.split('<').next().unwrap()).unwrap());
    let present: Vec<_> = marks.iter().filter(|mark| ovf.contains(&format!(">{mark}"))).collect();
    json!([present, next_run.map(|ovf| devices_in(&String::from_utf8_lossy(&ovf)))])
}
