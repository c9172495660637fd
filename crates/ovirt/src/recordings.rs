//! The client reads every reply that was recorded from a real engine.
//!
//! The client speaks only JSON, so an XML recording is first put into the engine's JSON form.

use std::path::{Path, PathBuf};

use glebe_core::{ErrorKind, Size};
use glebe_vm::{BootDevice, Firmware, Status};
use quick_xml::events::Event;
use reqwest::StatusCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::types::*;
use crate::client::fault::from_reply;
use crate::convert;

fn folder() -> PathBuf {
    Path::new(&std::env::var("GLEBE_TEST_DATA").unwrap()).join("data/ovirt-samples")
}

fn from_xml(text: &str) -> Value {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut open = vec![(String::new(), json!({}), String::new())];
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) => {
                let attributes =
                    element.attributes().flatten().map(|field| (field.key.0.to_owned(), json!(field.value.as_ref())));
                open.push((element.name().0.to_owned(), Value::Object(attributes.collect()), String::new()));
            }
            Event::Text(text) => open.last_mut().unwrap().2 += text.trim(),
            Event::End(_) => {
                let (name, fields, text) = open.pop().unwrap();
                let value = match fields.as_object().unwrap().is_empty() {
                    true if text.is_empty() => continue,
                    true => json!(text),
                    false => fields,
                };
                let (parent_name, parent, _) = open.last_mut().unwrap();
                if *parent_name == format!("{name}s") {
                    parent
                        .as_object_mut()
                        .unwrap()
                        .entry(name)
                        .or_insert(json!([]))
                        .as_array_mut()
                        .unwrap()
                        .push(value);
                } else {
                    parent[name] = value;
                }
            }
            Event::Eof => return open.remove(0).1.as_object().unwrap().values().next().unwrap().clone(),
            _ => {}
        }
    }
}

fn load(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap();
    if path.extension().is_some_and(|extension| extension == "xml") {
        return from_xml(&text);
    }
    // Some recordings are wrapped with their status.
    let recording: Value = serde_json::from_str(&text).unwrap();
    recording.get("body").unwrap_or(&recording).clone()
}

/// Decodes a reply, and returns how many values were read, each of which must be the recorded one.
fn read_as<T: DeserializeOwned + Serialize>(reply: &Value) -> usize {
    fn count(read: &Value, recorded: &Value) -> usize {
        match read {
            Value::Object(fields) => fields.iter().map(|(key, value)| count(value, &recorded[key])).sum(),
            Value::Array(items) => items.iter().enumerate().map(|(index, item)| count(item, &recorded[index])).sum(),
            leaf => {
                assert_eq!(leaf, recorded);
                1
            }
        }
    }
    count(&serde_json::to_value(T::deserialize(reply).unwrap()).unwrap(), reply)
}

fn decode<T: DeserializeOwned>(path: &Path) -> T {
    T::deserialize(load(path)).unwrap()
}

fn fault_kind(status: u16, reply: &Value) -> ErrorKind {
    let body = reply["_raw"].as_str().map_or_else(|| reply.to_string(), str::to_owned);
    from_reply(StatusCode::from_u16(status).unwrap(), &body).kind()
}

#[test]
#[ignore = "needs the sample data"]
fn every_recorded_reply_is_read_with_samples() {
    let folder = folder();
    let files =
        ["olvm-4.5.5-json", "rhv-4.3-xml"].into_iter().flat_map(|name| std::fs::read_dir(folder.join(name)).unwrap());
    let paths: Vec<_> = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some()).collect();
    assert!(paths.len() >= 26, "{paths:?}");
    for path in paths {
        let (name, reply) = (path.file_stem().unwrap().to_str().unwrap(), load(&path));
        let is_read = match name {
            "api_root" => read_as::<Api>(&reply) == 3,
            "vms_empty" => read_as::<Vms>(&reply) == 0,
            "vms" => read_as::<Vms>(&reply) > 30,
            "vm" | "vm_after" => read_as::<Vm>(&reply) > 30,
            "templates" => read_as::<Templates>(&reply) > 12,
            "disks" => read_as::<Disks>(&reply) == 11,
            "clusters" => read_as::<Clusters>(&reply) >= 3,
            "datacenters" => read_as::<DataCenters>(&reply) == 2,
            "hosts" => read_as::<Hosts>(&reply) == 10,
            "storagedomains" | "datacenter_storagedomains" => read_as::<StorageDomains>(&reply) >= 7,
            "networks" => read_as::<Networks>(&reply) >= 3,
            "vnicprofiles" => read_as::<VnicProfiles>(&reply) == 24,
            "jobs" => read_as::<Jobs>(&reply) == 10,
            "events" => read_as::<Events>(&reply) >= 15,
            "vm_statistics" => read_as::<Statistics>(&reply) > 20,
            "vms_nics" => read_as::<Nics>(&reply) > 20,
            "vms_reporteddevices" => read_as::<ReportedDevices>(&reply) == 12,
            "vms_snapshots" => read_as::<Snapshots>(&reply) >= 8,
            "vms_diskattachments" | "templates_diskattachments" => read_as::<DiskAttachments>(&reply) >= 5,
            "vm_start_200_accepted" => read_as::<Action>(&reply) == 2,
            "vm_start_409_disk_locked" => fault_kind(409, &reply) == ErrorKind::Busy,
            "fault_404" => fault_kind(404, &reply) == ErrorKind::NotFound,
            "follow" => fault_kind(500, &reply) == ErrorKind::Failed,
            _ => false,
        };
        assert!(is_read, "{}", path.display());
    }
}

#[test]
#[ignore = "needs the sample data"]
fn recorded_vms_mean_what_their_engines_showed_with_samples() {
    let folder = folder();
    let running = decode::<Vm>(&folder.join("olvm-4.5.5-json/vm_after.json"));
    let hardware = convert::hardware(&running).unwrap();
    assert_eq!(convert::status(&running).unwrap(), Status::Running);
    assert_eq!((hardware.memory, hardware.maximum_memory, hardware.cpus()), (Size::mib(256), Size::gib(1), 1));
    assert_eq!((hardware.firmware, hardware.boot_order), (Some(Firmware::Uefi), vec![BootDevice::Disk]));

    let new = decode::<Vms>(&folder.join("olvm-4.5.5-json/vms.json")).vm.remove(0);
    assert_eq!(convert::status(&new).unwrap(), Status::Stopped);
    // These events are of a VM that was made, and whose start was refused.
    assert!(!convert::may_have_run(&decode::<Events>(&folder.join("olvm-4.5.5-json/events.json")).event));
    assert!(convert::may_have_run(&[]));
    assert_eq!(
        crate::next_run::NextRun::between(&running, &new, None).unwrap().names,
        [""; 0],
        "running alone is no staged change"
    );

    assert!(convert::hardware(&decode::<Vm>(&folder.join("rhv-4.3-xml/vm.xml"))).is_ok());
}

#[test]
fn a_guests_addresses_are_those_of_its_nics() {
    let device = |mac: &str, addresses: &[&str]| {
        let ips: Vec<_> = addresses.iter().map(|address| json!({ "address": address })).collect();
        json!({ "mac": { "address": mac }, "ips": { "ip": ips } })
    };
    let nic = |name: &str, mac: &str| json!({ "name": name, "mac": { "address": mac } });
    let vm: Vm = serde_json::from_value(json!({
        "nics": { "nic": [nic("nic2", "56:6f:00:00:00:0b"), nic("nic1", "56:6f:00:00:00:0a")] },
        "reported_devices": { "reported_device": [
            device("02:42:00:00:00:01", &["172.17.0.1"]),
            device("56:6F:00:00:00:0B", &["10.0.1.5"]),
            device("56:6f:00:00:00:0a", &["fe80::1", "2001:db8::5", "10.0.0.5"]),
        ] },
    }))
    .unwrap();
    let addresses = convert::ip_addresses(&vm.nics.unwrap().nic, &vm.reported_devices.unwrap().reported_device);
    assert_eq!(addresses, ["10.0.0.5", "10.0.1.5", "2001:db8::5"]);
}
