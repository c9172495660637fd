//! The extra drive through which a guest is set up: the engine's own for cloud-init, or the VM's payload.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use uuid::Uuid;

use super::Nic;
use crate::ovirt::wire::Doc;

const USER_DATA: &str = "openstack/latest/user_data";
const META_DATA: &str = "openstack/latest/meta_data.json";

/// A drive that a guest found as it booted.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Medium {
    /// `cdrom` or `floppy`.
    pub device: String,
    /// The label of its file system.
    pub volume_id: String,
    /// The content of each file, by its path.
    pub files: BTreeMap<String, String>,
}

impl Medium {
    /// What cloud-init would take for its user-data, from a config drive or from a NoCloud seed.
    pub fn user_data(&self) -> Option<&str> {
        let path = match self.volume_id.to_lowercase().as_str() {
            "config-2" => USER_DATA,
            "cidata" => "user-data",
            _ => return None,
        };
        self.files.get(path).map(String::as_str)
    }

    pub(in crate::ovirt) fn of_payload(payload: &Doc) -> Self {
        let text = |doc: &Doc, field| doc.text(field).unwrap_or_default().to_owned();
        let files = payload.list("files.file").into_iter().map(|file| (text(&file, "name"), text(&file, "content")));
        Self { device: text(payload, "type"), volume_id: text(payload, "volume_id"), files: files.collect() }
    }

    /// The host name and static addresses that a guest takes from a NoCloud seed, in the layout of an `initialization`.
    pub(in crate::ovirt) fn guest_setup(&self, nics: &[Nic]) -> Option<Doc> {
        let read = |path: &str| serde_saphyr::from_str(self.files.get(path)?).ok().map(Doc);
        let meta_data = read("meta-data").filter(|_| self.volume_id.eq_ignore_ascii_case("cidata"))?;
        let network = read("network-config").unwrap_or_default();
        let ethernets = network.get("ethernets").or(network.get("network.ethernets")).and_then(Value::as_object);
        let fixed = |(name, ethernet): (&String, &Value)| {
            let device = match ethernet["match"]["macaddress"].as_str() {
                Some(mac) => format!("eth{}", nics.iter().position(|nic| nic.mac.eq_ignore_ascii_case(mac))?),
                None => name.clone(),
            };
            let address = ethernet["addresses"][0].as_str()?.split('/').next()?;
            Some(json!({"name": device, "boot_protocol": "static", "ip": {"address": address}}))
        };
        let fixed: Value = ethernets.into_iter().flatten().filter_map(fixed).collect();
        Some(Doc(
            json!({"host_name": meta_data.text("local-hostname"), "nic_configurations": {"nic_configuration": fixed}}),
        ))
    }

    /// The engine's config drive for a VM's `initialization`. The addresses, which are a third file, are left out.
    pub(in crate::ovirt) fn for_cloud_init(setup: &Doc) -> Self {
        let files = [(USER_DATA, user_data(setup)), (META_DATA, meta_data(setup).0.to_string())];
        let files = files.into_iter().map(|(path, content)| (path.to_owned(), content)).collect();
        Self { device: "cdrom".to_owned(), volume_id: "config-2".to_owned(), files }
    }
}

fn meta_data(setup: &Doc) -> Doc {
    let mut data = Doc(json!({
        "uuid": Uuid::new_v4().to_string(),
        "launch_index": "0",
        "availability_zone": "nova",
        "meta": {"dsmode": "local", "essential": "false", "role": "server"},
    }));
    if let Some(name) = setup.text("host_name").filter(|name| !name.is_empty()) {
        data.merge(&Doc(json!({"hostname": name, "name": name})));
    }
    if let Some(keys) = setup.text("authorized_ssh_keys").filter(|keys| !keys.is_empty()) {
        data.set("public_keys", keys.split(['\r', '\n']).filter(|key| !key.is_empty()).collect::<Value>());
    }
    data
}

/// The trap: the engine's own keys loosen SSH, and `custom_script` is pasted after them whatever it is.
fn user_data(setup: &Doc) -> String {
    // A JSON string is a YAML one too.
    let line = |key, field| {
        let given = setup.get(field).filter(|value| *value != "" || key == "timezone");
        given.map(|value| format!("{key}: {value}\n")).unwrap_or_default()
    };
    let pin_sources = "sed -i '/^datasource_list: /d' /etc/cloud/cloud.cfg; \
                       echo 'datasource_list: [\"NoCloud\", \"ConfigDrive\"]' >> /etc/cloud/cloud.cfg";
    [
        "#cloud-config\noutput:\n  all: '>> /var/log/cloud-init-output.log'\n",
        &line("password", "root_password"),
        &format!("disable_root: false\nruncmd:\n- {}\n", Value::from(pin_sources)),
        &line("timezone", "timezone"),
        &format!("ssh_deletekeys: {}\n", setup.is_true("regenerate_ssh_keys")),
        "ssh_pwauth: true\nchpasswd:\n  expire: false\n",
        &line("user", "user_name"),
        setup.text("custom_script").unwrap_or_default(),
    ]
    .concat()
}
