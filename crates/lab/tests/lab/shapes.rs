//! Every field that the emulator emits is one that a real engine was recorded emitting, with the same type.

use std::collections::BTreeSet;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::Event;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{JSON, Lab, href, outcome, outside_folder};

/// Fields that the API model has but that happen to be in no recording, each with the reason.
const UNRECORDED: [(&str, &str); 12] = [
    ("vm.fqdn", "the JSON recordings have no guest agent; the XML ones show it"),
    ("template.cluster", "only Blank was recorded, which has none"),
    ("template.bios.type", "only Blank was recorded, which has none"),
    ("template.time_zone", "only Blank was recorded, which has none"),
    ("network.vlan", "no recorded network has a VLAN"),
    ("network.external_provider", "only the XML recordings have an external network"),
    ("network.port_isolation", "newer than the XML recordings; the JSON ones show it"),
    ("network.vdsm_name", "not in the XML recordings; the JSON ones show it"),
    ("vm.cpu_pinning_policy", "newer than the XML recordings"),
    ("vm.virtio_scsi_multi_queues_enabled", "newer than the XML recordings"),
    ("display.video_type", "newer than these recordings; the recorded runs show it"),
    ("nic.synced", "newer than the XML recordings"),
];

/// Each leaf of a document as `path: type`.
type Shape = BTreeSet<String>;

fn json_shape(path: &str, value: &Value, shape: &mut Shape) {
    let kind = match value {
        Value::Object(fields) => {
            return fields.iter().for_each(|(name, value)| json_shape(&format!("{path}.{name}"), value, shape));
        }
        Value::Array(items) => return items.iter().for_each(|item| json_shape(&format!("{path}[]"), item, shape)),
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) | Value::Null => "never sent",
    };
    shape.insert(format!("{path}: {kind}"));
}

/// The shape of one entity, or of the members of a collection, with paths that begin at `entity`.
fn entity_shape(entity: &str, document: &Value) -> Shape {
    let mut shape = Shape::new();
    let members = document[entity].as_array().map_or(std::slice::from_ref(document), Vec::as_slice);
    members.iter().for_each(|member| json_shape(entity, member, &mut shape));
    shape
}

fn xml_shape(document: &str) -> Shape {
    let mut reader = Reader::from_str(document);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut shape) = (Vec::new(), Shape::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) => {
                open.push(element.name().0.to_owned());
                let path = open.join(".");
                shape.extend(element.attributes().map(|field| format!("{path}.{}: attribute", field.unwrap().key.0)));
                shape.insert(format!("{path}: element"));
            }
            Event::Text(text) if text.len() == 29 && text.chars().nth(10) == Some('T') => {
                shape.insert(format!("{}: date", open.join(".")));
            }
            Event::End(_) => drop(open.pop()),
            Event::Eof => return shape,
            _ => {}
        }
    }
}

fn recorded_json(folder: &Path, entity: &str, files: &str) -> Shape {
    let shape = |file| {
        let text = std::fs::read(folder.join(format!("olvm-4.5.5-json/{file}.json"))).unwrap();
        let recording: Value = serde_json::from_slice(&text).unwrap();
        entity_shape(entity, recording.get("body").unwrap_or(&recording))
    };
    files.split(' ').flat_map(shape).collect()
}

#[track_caller]
fn assert_recorded(path: &str, emitted: &Shape, recorded: &Shape) {
    let is_excused = |field: &&String| UNRECORDED.iter().any(|(excused, _)| field.contains(excused));
    let invented: Vec<_> = emitted.difference(recorded).filter(|field| !is_excused(field)).collect();
    assert!(emitted.len() > 2 && invented.is_empty(), "{path} has fields that no engine sent: {invented:#?}");
}

async fn lab_with_history() -> Lab {
    let lab = Lab::start().await;
    lab.create("stopped", json!({})).await;
    lab
}

#[tokio::test]
#[ignore = "needs the sample data"]
async fn json_replies_have_the_recorded_shapes_with_samples() {
    let folder = outside_folder("GLEBE_TEST_DATA").join("data/ovirt-samples");
    let lab = lab_with_history().await;
    let http = lab.logged_in().await;
    let attached = format!("{}/storagedomains", href(&lab.named("datacenters", "Default")));
    let cases = [
        (Method::GET, "", "api", "api_root"),
        (Method::GET, "/vms", "vm", "vms vm_after"),
        (Method::GET, "/templates", "template", "templates"),
        (Method::GET, "/disks", "disk", "disks"),
        (Method::GET, "/clusters", "cluster", "clusters"),
        (Method::GET, "/datacenters", "data_center", "datacenters"),
        (Method::GET, "/hosts", "host", "hosts"),
        (Method::GET, "/networks", "network", "networks"),
        (Method::GET, "/storagedomains", "storage_domain", "storagedomains"),
        (Method::GET, &attached, "storage_domain", "datacenter_storagedomains"),
        (Method::GET, "/jobs", "job", "jobs"),
        (Method::GET, "/events", "event", "events"),
        (Method::POST, &format!("{}/start", lab.vm), "action", "vm_start_409_disk_locked"),
        (Method::POST, &format!("{}/start", href(&lab.named("vms", "stopped"))), "action", "vm_start_200_accepted"),
    ];
    for (method, path, entity, files) in cases {
        let (_, reply) = outcome(http.request(method, path, JSON).body("{}")).await.unwrap();
        let emitted = entity_shape(entity, &serde_json::from_str(&reply).unwrap());
        assert_recorded(path, &emitted, &recorded_json(&folder, entity, files));
    }
}

#[tokio::test]
#[ignore = "needs the sample data"]
async fn xml_replies_have_the_recorded_shapes_with_samples() {
    let folder = outside_folder("GLEBE_TEST_DATA").join("data/ovirt-samples");
    let lab = lab_with_history().await;
    let http = lab.logged_in().await;
    let cases = [
        (lab.vm.clone(), "vm"),
        (format!("{}/diskattachments", lab.vm), "vms_diskattachments"),
        (format!("{}/nics", lab.vm), "vms_nics"),
        (format!("{}/snapshots", lab.vm), "vms_snapshots"),
        (format!("{}/reporteddevices", lab.vm), "vms_reporteddevices"),
        (format!("{}/diskattachments", href(&lab.named("templates", "debian12"))), "templates_diskattachments"),
        ("/networks".to_owned(), "networks"),
        ("/vnicprofiles".to_owned(), "vnicprofiles"),
    ];
    for (path, file) in cases {
        let (_, reply) = outcome(http.request(Method::GET, &path, "application/xml")).await.unwrap();
        let recording = std::fs::read_to_string(folder.join(format!("rhv-4.3-xml/{file}.xml"))).unwrap();
        assert_recorded(&path, &xml_shape(&reply), &xml_shape(&recording));
    }
}
