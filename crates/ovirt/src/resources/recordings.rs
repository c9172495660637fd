//! The client reads every reply that was recorded from a real OVN provider, and writes a rule as it was accepted.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::security::{SecurityGroup, Traffic};
use crate::ovn::types::*;

/// The exchanges by their numbers.
fn exchanges() -> BTreeMap<u32, Value> {
    let data = std::env::var("GLEBE_TEST_DATA").unwrap();
    let files = std::fs::read_dir(Path::new(&data).join("data/ovn-samples")).unwrap().map(Result::unwrap);
    let load = |file: std::fs::DirEntry| {
        let number = file.file_name().to_str()?.split('-').next()?.parse().ok()?;
        Some((number, serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap()))
    };
    files.filter_map(load).collect()
}

/// Decodes a reply, and returns how many values were read. Each must be the recorded one, with or without quotes.
fn read_as<T: DeserializeOwned + Serialize>(reply: &Value) -> usize {
    fn count(read: &Value, recorded: &Value) -> usize {
        match read {
            Value::Object(fields) => fields.iter().map(|(key, value)| count(value, &recorded[key])).sum(),
            Value::Array(items) => items.iter().enumerate().map(|(index, item)| count(item, &recorded[index])).sum(),
            leaf => {
                assert_eq!(leaf.to_string().trim_matches('"'), recorded.to_string().trim_matches('"'));
                1
            }
        }
    }
    count(&serde_json::to_value(T::deserialize(reply).unwrap()).unwrap(), reply)
}

#[test]
#[ignore = "needs the sample data"]
fn every_recorded_reply_is_read_with_samples() {
    let exchanges = exchanges();
    let mut read = 0;
    for (number, exchange) in exchanges {
        let reply = &exchange["response"]["body"];
        let (values, least) = match reply.as_object().and_then(|reply| reply.keys().next()).map(String::as_str) {
            None | Some("error" | "access") => continue,
            Some("network") => (read_as::<OneNetwork>(reply), 4),
            Some("subnet") => (read_as::<OneSubnet>(reply), 7),
            Some("security_group") => (read_as::<OneSecurityGroup>(reply), 11),
            Some("security_groups") => (read_as::<SecurityGroups>(reply), 39),
            Some("security_group_rule") => (read_as::<OneSecurityGroupRule>(reply), 8),
            Some("port") => (read_as::<OnePort>(reply), 7),
            Some("ports") => (read_as::<Ports>(reply), 7),
            Some(other) => panic!("{number} holds `{other}`"),
        };
        assert!(values >= least, "{number}: {values} values");
        read += 1;
    }
    assert_eq!(read, 13);
}

#[test]
#[ignore = "needs the sample data"]
fn recorded_rules_mean_what_was_asked_for_with_samples() {
    let exchanges = exchanges();
    let listed: SecurityGroups = serde_json::from_value(exchanges[&10]["response"]["body"].clone()).unwrap();
    let groups = SecurityGroup::read_all(listed.security_groups).unwrap();
    let defaults = |group: &SecurityGroup| group.rules.iter().map(|rule| rule.is_default()).collect::<Vec<_>>();
    assert_eq!((defaults(&groups[0]), defaults(&groups[1])), (vec![true, false, true, false], vec![true, true, false]));
    assert_eq!(groups[0].rules[1].remote.as_ref().unwrap().name, "Default");

    let ssh: &Traffic = &groups[1].rules[2].traffic;
    let written = OneSecurityGroupRule { security_group_rule: Some(ssh.to_wire(groups[1].heading.id(), None)) };
    assert_eq!(serde_json::to_value(written).unwrap(), exchanges[&5]["request"]["body"]);
}
