//! Scalars keep their text, and files are read however they were saved.

use serde_json::json;

use crate::support::{Project, VARS, assert_contains, plain};

#[test]
fn scalars_keep_their_text_even_through_templates() {
    for text in ["52:54:00:12:34:56", "010", "0x8100", "1_000", "65000.10", "65000:10", "1e3", "+1", "1x100G[40G]"] {
        let project = Project::of_host(&format!("it: {text}\nsame: '{{{{ it }}}}'\njoined: \"{{{{ it ~ '' }}}}\""));
        for name in ["it", "same", "joined"] {
            assert_eq!(plain(&project.get(name).unwrap()), text, "{name}");
        }
    }
}

#[test]
fn booleans_and_nothing_are_recognised() {
    let project =
        Project::of_host("it: [yes, 'On', TRUE, no, \"OFF\", fAlse, y, 1, '']\nnone: [~, null, 'null']\nblank:");
    let glebe_inventory::Kind::List(items) = project.get("it").unwrap().kind else { panic!("not a list") };
    let read: Vec<_> = items.iter().map(|item| item.as_scalar().unwrap().as_bool()).collect();
    assert_eq!(read, [[Some(true); 3], [Some(false); 3], [None; 3]].concat());
    assert_eq!(plain(&project.get("none").unwrap()), json!([null, null, "null"]));
    let blank = project.get("blank").unwrap();
    assert_eq!((plain(&blank), blank.origin.line()), (json!(null), 3));
}

#[test]
fn each_way_of_saving_gives_the_same_values_and_places() {
    let clean = "# Zürich\nit:\n  é: [a, b]\n  text: |\n    one\n    two\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect();
    let cases: [(&str, Vec<u8>); 8] = [
        ("clean", clean.into()),
        ("CRLF", clean.replace('\n', "\r\n").into()),
        ("CR", clean.replace('\n', "\r").into()),
        ("BOM", format!("\u{feff}{clean}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("tabs between words", clean.replace(": [", ":\t[").replace("b]", "b]\t").into()),
        ("document markers", clean.replace("# Zürich", "---").replace("two\n", "two\n...\n").into()),
    ];
    for (case, bytes) in cases {
        let project = Project::of_host("");
        project.write(VARS, bytes);
        let value = project.get("it").unwrap();
        assert_eq!(plain(&value), json!({"é": ["a", "b"], "text": "one\ntwo\n"}), "{case}");
        let origin = &value.get("é").unwrap().origin;
        assert_eq!((origin.line(), origin.column()), (3, 6), "{case}");
    }
}

#[test]
fn text_that_cannot_be_read_is_refused_with_its_cause() {
    let cases: &[(&str, &[u8], &[&str])] = &[
        ("Latin-1", b"a: 1\nb: Z\xfcrich", &["not valid UTF-8", "h.yml:2:5"]),
        ("UTF-16 without a BOM", b"a\0:\0", &["zero byte", "Save it as UTF-8"]),
        ("tab", b"a:\n\tb: 1", &["Indent with spaces", "h.yml:2:"]),
        ("tab after a value", b"a:\n  b: 1\n\tc: 1", &["Indent with spaces"]),
        ("no-break indent", "a:\n\u{a0}\u{a0}b: 1".as_bytes(), &["no-break space", "h.yml:2:1"]),
        ("no-break after a colon", "a:\n  b:\u{a0}1".as_bytes(), &["no-break space", "h.yml:2:5"]),
        ("bare template", b"a: {{ b }}", &["needs quotes"]),
        ("bare template with more", b"a: {{ b }}/24", &["needs quotes"]),
        ("brackets in flow", b"a: {mode: 1x100G[40G]}", &["put quotes around a value that has a bracket"]),
        ("two documents", b"a: 1\n---\nb: 2", &["second YAML document", "h.yml:2:1"]),
        ("conflict", b"<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs", &["unfinished merge"]),
        ("fence", b"```yaml\na: 1\n```", &["Markdown fence"]),
        ("unknown alias", b"a: *b", &["An anchor must come first"]),
        ("alias in itself", b"a: &a [*a]", &["inside the value that it stands for"]),
        ("merge of a scalar", b"<<: 1", &["merges mappings"]),
        ("unknown tag", b"a: !include b.yml", &["unknown YAML tag"]),
        ("INI syntax", b"a=1", &["`name: value`"]),
    ];
    for (case, bytes, expected) in cases {
        let project = Project::of_host("");
        project.write(VARS, bytes);
        assert_contains(case, &project.errors(), expected);
    }
}
