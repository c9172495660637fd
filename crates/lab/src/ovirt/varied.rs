//! VMs that differ in all that an import must get right. Each trait follows from the VM's number, with its own period.
//!
//! They are made through the API, so none can be in a state that the engine would refuse.

use std::io;

use serde_json::{Value, json};

use super::model::{GIB, MIB};
use super::{Engine, Operator, TemplateDisk, TemplateSpec};

/// The first VMs' names: no identifiers, or the same one once mangled.
const NAMES: [&str; 10] = ["db.1", "db-1", "db_1", "1st", "сервер", "größe", "Web", "web", "-x", "count"];
const TEXTS: [&str; 7] = [
    "",
    "plain",
    "say \"hi\" and 'bye'",
    r"C:\new\table",
    "two\nlines\n",
    "${x} and %{y}, $${z}",
    " Größe <&> # // /* ",
];
const FIRMWARES: [&str; 4] = ["q35_sea_bios", "q35_ovmf", "i440fx_sea_bios", "q35_secure_boot"];
const SYSTEMS: [&str; 5] = ["other_linux", "rhel_9x64", "debian_9", "windows_2022", "other"];
const MEMORY_MIB: [u64; 7] = [1024, 512, 1536, 1000, 2048, 777, 4096];
const BOOT_ORDERS: [&[&str]; 3] = [&["hd"], &["cdrom", "hd"], &["network", "hd", "cdrom"]];

fn pick<T: Copy>(choices: &[T], index: usize) -> T {
    choices[index % choices.len()]
}

/// The ids of what the VMs share.
struct Estate {
    operator: Operator,
    old_version: String,
    profiles: [String; 3],
    ovn_network: String,
    group: String,
    shared_disk: String,
    iso: String,
}

/// The engine's step must be zero meanwhile, so that no call has to wait for another.
pub fn populate(engine: &Engine, count: usize) -> io::Result<()> {
    let estate = Estate::lay_out(engine)?;
    (0..count).try_for_each(|index| estate.add_vm(index))
}

fn success((status, reply): (u16, Value)) -> io::Result<Value> {
    if status < 300 { Ok(reply) } else { Err(io::Error::other(format!("a varied VM was refused: {status} {reply}"))) }
}

fn id(entity: &Value) -> String {
    entity["id"].as_str().unwrap_or_default().to_owned()
}

fn disk(alias: &str, size: u64, domain: &str, format: &str) -> Value {
    let domains = json!({"storage_domain": [{"name": domain}]});
    json!({"alias": alias, "provisioned_size": size, "format": format, "storage_domains": domains})
}

impl Estate {
    fn lay_out(engine: &Engine) -> io::Result<Self> {
        let operator = engine.operator();
        let post = |path, body| success(operator.call("POST", path, body)).map(|made| id(&made));
        let app = || TemplateSpec::new("app").disk(TemplateDisk::new("root", 8 * GIB).interface("virtio").bootable());
        let old_version = engine.add_template(app()).map_err(io::Error::other)?;
        engine.add_template(app().version(2, "patched")).map_err(io::Error::other)?;
        post("/tags", json!({"name": "prod"}))?;
        post("/tags", json!({"name": "team.a-1", "parent": {"name": "prod"}}))?;

        let (mut shared, mut iso) = (disk("shared", GIB, "data1", "raw"), disk("tools.iso", MIB, "data1", "raw"));
        (shared["shareable"], iso["content_type"]) = (json!(true), json!("iso"));
        let profiles = success(operator.call("GET", "/vnicprofiles", Value::Null))?;
        let group = json!({"security_group": {"name": "web"}});
        Ok(Self {
            old_version,
            profiles: [0, 1, 2].map(|index| id(&profiles["vnic_profile"][index])),
            ovn_network: id(&success(operator.call_ovn("GET", "/networks", Value::Null))?["networks"][0]),
            group: id(&success(operator.call_ovn("POST", "/security-groups", group))?["security_group"]),
            shared_disk: post("/disks", shared)?,
            iso: post("/disks", iso)?,
            operator,
        })
    }

    fn call(&self, method: &str, path: &str, body: Value) -> io::Result<Value> {
        success(self.operator.call(method, path, body))
    }

    fn add_vm(&self, index: usize) -> io::Result<()> {
        let (on_edge, blank) = (index % 7 == 5, index % 6 == 4);
        let template = match index % 6 {
            4 => json!({"name": "Blank"}),
            2 | 5 => json!({"id": self.old_version}),
            _ => json!({"name": "debian12"}),
        };
        let memory = pick(&MEMORY_MIB, index) * MIB;
        let mut body = json!({
            "name": NAMES.get(index).map_or_else(|| format!("vm{:04}", index + 1), |&name| name.to_owned()),
            "description": pick(&TEXTS, index),
            "comment": pick(&TEXTS, index / 2 + 3),
            "cluster": {"name": if on_edge { "Edge" } else { "Default" }},
            "template": template,
            "memory": memory,
            "cpu": {"topology": {"sockets": 1 + index % 3, "cores": 1 + index / 3 % 2, "threads": 1 + index / 5 % 2}},
            "bios": {"type": pick(&FIRMWARES, index / 2)},
            "os": {"type": pick(&SYSTEMS, index), "boot": {"devices": {"device": pick(&BOOT_ORDERS, index / 2)}}},
            "high_availability": {"enabled": index % 5 == 1, "priority": if index % 5 == 1 { 50 } else { 0 }},
            "delete_protected": index % 13 == 6,
        });
        if pick(&SYSTEMS, index).starts_with("windows") {
            body["time_zone"] = json!({"name": "GMT Standard Time"});
        }
        if index % 4 == 3 {
            body["memory_policy"] = json!({"guaranteed": 256 * MIB, "max": 2 * memory});
        }
        if index % 9 == 7 {
            let hosts = json!({"host": [{"name": if on_edge { "edge1" } else { "host2" }}]});
            body["placement_policy"] = json!({"affinity": pick(&["pinned", "migratable"], index / 9), "hosts": hosts});
        }
        let vm = format!("/vms/{}", id(&self.call("POST", &format!("/vms?clone={}", index % 4 < 2), body)?));
        self.add_disks(&vm, index)?;
        (0..index % 4).try_for_each(|slot| self.add_nic(&vm, index, slot, on_edge))?;
        for tag in ["prod", "team.a-1"].into_iter().take(index % 3) {
            self.call("POST", &format!("{vm}/tags"), json!({"name": tag}))?;
        }
        if index % 8 == 2 {
            self.call("PUT", &format!("{vm}/cdroms/{}", uuid::Uuid::nil()), json!({"file": {"id": self.iso}}))?;
        }
        if blank || index % 5 == 2 {
            return Ok(());
        }
        self.call("POST", &format!("{vm}/start"), json!({}))?;
        if index % 8 == 1 {
            let staged = json!({"memory": memory + 256 * MIB, "cpu": {"topology": {"cores": 4}}});
            self.call("PUT", &format!("{vm}?next_run=true"), staged)?;
        }
        Ok(())
    }

    fn add_disks(&self, vm: &str, index: usize) -> io::Result<()> {
        let mut backed_up = disk("journal", 1500 * MIB, "data1", "cow");
        backed_up["backup"] = json!("incremental");
        let disks = match index % 11 {
            1 => vec![(disk("extra", GIB, "data1", "cow"), true), (disk("extra", 2 * GIB, "data1", "cow"), true)],
            3 | 8 => vec![(json!({"id": self.shared_disk}), true)],
            5 => vec![(disk("spare", 3 * GIB, "data1", "raw"), false)],
            7 => vec![(disk("on.block", 5 * GIB, "data2", "raw"), true), (backed_up, true)],
            _ => Vec::new(),
        };
        disks.into_iter().try_for_each(|(disk, active)| {
            let attachment =
                json!({"disk": disk, "active": active, "interface": pick(&["virtio_scsi", "virtio"], index)});
            self.call("POST", &format!("{vm}/diskattachments"), attachment).map(drop)
        })
    }

    fn add_nic(&self, vm: &str, index: usize, slot: usize, on_edge: bool) -> io::Result<()> {
        let kind = index / 4 + slot;
        let profile = pick(&[Some(0), Some(2), Some(1), None, Some(1)], kind).map(|at| if on_edge { 0 } else { at });
        let body = json!({
            "name": pick(&["nic1", "nic2", "eth.2"], slot),
            "interface": pick(&["virtio", "virtio", "e1000e", "rtl8139"], kind),
            "linked": kind % 5 != 4,
            "plugged": kind % 7 != 5,
            "vnic_profile": profile.map(|at| json!({"id": self.profiles[at]})),
        });
        let nic = self.call("POST", &format!("{vm}/nics"), body)?;
        if profile != Some(2) || index.is_multiple_of(3) {
            return Ok(());
        }
        let port = json!({
            "network_id": self.ovn_network,
            "name": nic["name"],
            "mac_address": nic["mac"]["address"],
            "device_owner": "oVirt",
            "device_id": nic["id"],
            "security_groups": [self.group],
        });
        success(self.operator.call_ovn("POST", "/ports", json!({"port": port}))).map(drop)
    }
}
