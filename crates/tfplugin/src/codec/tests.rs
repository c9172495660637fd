//! Tests the codec and the schemas that the macros derive from one declaration.

use serde_json::json;

use super::*;
use crate::schema::{Mode, Nesting};

crate::block! {
    /// A machine.
    ///
    ///     indented
    struct Machine {
        /// Its name.
        required name: String,
        optional r#type: String,
        optional_computed cpus: i64,
        optional tags: Vec<Attr<String>>,
        computed changes: Changes,
        sensitive user_data: String,
        write_only password: String,
        /// Its disks.
        blocks disk: Disk,
        block boot: Disk,
    }

    /// A disk.
    struct Disk {
        computed id: String,
        optional size: i64,
        write_only key: String,
    }
}

crate::object! {
    struct Changes {
        /// Harmless.
        live: Vec<String>,
        done: bool,
    }
}

fn disk(id: Attr<String>, size: i64) -> Disk {
    Disk { id, size: size.into(), key: Attr::Null }
}

fn round_trip(machine: &Machine, target: Target) -> Machine {
    from_msgpack(&to_msgpack(machine, target)).unwrap()
}

fn partly_unknown() -> Machine {
    Machine {
        name: "db".into(),
        r#type: "server".into(),
        cpus: Attr::Unknown,
        tags: vec!["a".into(), Attr::Unknown].into(),
        changes: Changes { live: Attr::Unknown, done: true.into() }.into(),
        disk: vec![disk("d1".into(), i64::MAX), disk(Attr::Unknown, i64::MIN)].into(),
        ..Machine::default()
    }
}

#[test]
fn a_plan_keeps_unknowns_and_state_turns_them_into_nulls() {
    assert_eq!(round_trip(&partly_unknown(), Target::Plan), partly_unknown());
    let expected = Machine {
        cpus: Attr::Null,
        tags: vec!["a".into(), Attr::Null].into(),
        changes: Changes { live: Attr::Null, done: true.into() }.into(),
        disk: vec![disk("d1".into(), i64::MAX), disk(Attr::Null, i64::MIN)].into(),
        ..partly_unknown()
    };
    assert_eq!(round_trip(&partly_unknown(), Target::State), expected);
}

#[test]
fn a_list_of_blocks_is_never_null() {
    let empty = Attr::Known(Vec::new());
    let cases = [
        (Attr::Null, Target::Plan, empty.clone()),
        (Attr::Unknown, Target::Plan, Attr::Unknown),
        (Attr::Unknown, Target::State, empty),
    ];
    for (disk, target, expected) in cases {
        assert_eq!(round_trip(&Machine { disk, ..Machine::default() }, target).disk, expected, "{target:?}");
    }
}

#[test]
fn secrets_stay_out_of_debug_output_and_write_only_values_out_of_everything() {
    let keyed = Disk { key: "hunter2".into(), ..Disk::default() };
    let machine = Machine {
        user_data: "hunter1".into(),
        password: "hunter2".into(),
        disk: vec![keyed.clone()].into(),
        boot: keyed.into(),
        ..Machine::default()
    };
    assert!(!format!("{machine:?}").contains("hunter"));
    for target in [Target::Plan, Target::State] {
        let sent = String::from_utf8_lossy(&to_msgpack(&machine, target)).into_owned();
        assert!(sent.contains("hunter1") && !sent.contains("hunter2"), "{target:?}");
    }
}

#[test]
fn a_number_is_exact_or_refused() {
    let cases = [
        (Value::from(9_007_199_254_740_993_i64), Some(9_007_199_254_740_993)),
        (Value::from("-9223372036854775808"), Some(i64::MIN)),
        (Value::F64(4.0), Some(4)),
        (Value::F32(-4.0), Some(-4)),
        (Value::F64(1.5), None),
        (Value::F64(9_007_199_254_740_992.0), None),
        (Value::F64(f64::INFINITY), None),
        (Value::F64(f64::NAN), None),
        (Value::from(u64::MAX), None),
        (Value::from("9223372036854775808"), None),
        (Value::from("0.1"), None),
        (Value::Boolean(true), None),
    ];
    for (value, expected) in cases {
        assert_eq!(i64::decode(&value).ok(), expected, "{value}");
    }
}

#[test]
fn an_error_names_the_place_but_not_the_value() {
    let error = |path: Path, detail| Err(Diagnostic::error("Invalid value", detail).at(path).into());
    assert_eq!(
        from_json::<Machine>(&json!({"disk": [{}, {"size": 0.5}]})),
        error(Path::root("disk").index(1).attr("size"), "`disk[1].size` must be a whole number that fits in 64 bits.")
    );
    assert_eq!(
        from_json::<Machine>(&json!({"changes": {"live": [null]}})),
        error(Path::root("changes").attr("live").index(0), "`changes.live[0]` must not be null.")
    );
}

#[test]
fn an_unknown_element_makes_its_list_unknown_unless_the_list_can_hold_it() {
    let refined_unknown = Value::Ext(12, &[0x81, 0x01, 0xc2]);
    let list = Value::Array(vec![refined_unknown]);
    assert_eq!(Attr::<Vec<Disk>>::decode(&list), Ok(Attr::Unknown));
    assert_eq!(Attr::<Vec<Attr<String>>>::decode(&list), Ok(Attr::Known(vec![Attr::Unknown])));
}

#[test]
fn damaged_messages_are_errors() {
    let whole = to_msgpack(&partly_unknown(), Target::Plan);
    for length in 0..whole.len() {
        assert!(from_msgpack::<Machine>(&whole[..length]).is_err(), "cut at {length}");
    }
    assert!(parse(&[0x91; 100_000]).is_err(), "endless nesting");
    assert!(parse(&[0xdd, 0xff, 0xff, 0xff, 0xff]).is_err(), "a list that claims four billion elements");
}

#[test]
fn stored_state_may_lack_members_or_have_surplus_ones() {
    let machine: Machine = from_json(&json!({"type": "server", "retired": [1]})).unwrap();
    assert_eq!(machine, Machine { r#type: "server".into(), ..Machine::default() });
}

#[test]
fn filling_touches_only_unknowns() {
    let observed = Machine {
        name: "other".into(),
        cpus: 4.into(),
        user_data: "seen".into(),
        tags: vec!["x".into(), "b".into()].into(),
        changes: Changes { live: Vec::new().into(), done: false.into() }.into(),
        disk: vec![disk("x".into(), 1), disk("d2".into(), 2), disk("d3".into(), 3)].into(),
        ..Machine::default()
    };
    let expected = Machine {
        cpus: 4.into(),
        tags: vec!["a".into(), "b".into()].into(),
        changes: Changes { live: Vec::new().into(), done: true.into() }.into(),
        disk: vec![disk("d1".into(), i64::MAX), disk("d2".into(), i64::MIN)].into(),
        ..partly_unknown()
    };
    assert_eq!(partly_unknown().fill_unknowns(&observed), expected);
    assert!(!expected.has_unknowns());
    assert!(Machine { disk: partly_unknown().disk, ..expected }.has_unknowns());
}

#[test]
fn the_schema_follows_the_declaration() {
    let schema = Machine::schema();
    assert_eq!(schema.description, "A machine.\n\n    indented");
    assert_eq!(schema.attributes[0].description, "Its name.");

    let attributes: Vec<_> = schema.attributes.iter().map(|it| (it.name, it.mode, it.value_type.to_json())).collect();
    let expected = [
        ("name", Mode::Required, json!("string")),
        ("type", Mode::Optional, json!("string")),
        ("cpus", Mode::OptionalComputed, json!("number")),
        ("tags", Mode::Optional, json!(["list", "string"])),
        ("changes", Mode::Computed, json!(["object", {"live": ["list", "string"], "done": "bool"}])),
        ("user_data", Mode::Sensitive, json!("string")),
        ("password", Mode::WriteOnly, json!("string")),
    ];
    assert_eq!(attributes, expected);

    let blocks: Vec<_> = schema.blocks.iter().map(|it| (it.name, it.nesting, it.description.as_str())).collect();
    assert_eq!(blocks, [("disk", Nesting::List, "Its disks."), ("boot", Nesting::Single, "")]);
    assert_eq!(schema.blocks[0].block, Disk::schema());
    assert!(matches!(Changes::value_type(), Type::Object(fields) if fields[0].description == "Harmless."));
}
