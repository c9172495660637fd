//! The text that a job's digest is taken of.
//!
//! Invariant: it never changes for a spec that an older zone could take. Digests are stored, and a request that is
//! repeated across an upgrade must still be known as a repeat.

use glebe_vm::VmSpec;
use serde_json::Value;

/// The fields of the object under `key`, as the first release wrote them: in this order, and null if unset, but for
/// the one with `?`. Fields that came later follow by name, and only if they are set. Never edit this.
fn first_fields(key: &str) -> &'static str {
    match key {
        "spec" => {
            "name description comment os_type high_availability delete_protected may_reboot power cluster template \
             thin cloud_init tags pinned_hosts cdrom hardware disks removed_disks nics removed_nics relies_on_ports \
             waits placement"
        }
        "cluster" | "template" | "storage" | "profile" => "name id",
        "hardware" => "sockets cores threads memory maximum_memory guaranteed_memory firmware boot_order",
        "disks" => "key expected_id last_id size storage backup bus bootable",
        "removed_disks" => "id delete",
        "nics" => "name profile awaits_profile model mac linked port",
        "port" => "filtered groups address? is_required",
        "address" => "ip subnet_id",
        "waits" => "shutdown detach address",
        "placement" => "requires anti_affinity",
        "ucloud" => "machine_type charge_type duration firewall_id key_pair_id",
        _ => "",
    }
}

pub(super) fn spelled_out(spec: &VmSpec) -> String {
    text("spec", &serde_json::to_value(spec).unwrap_or_default())
}

fn text(key: &str, value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(|item| text(key, item)).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            let written = |name: &'static str| match name.strip_suffix('?') {
                Some(name) => fields.contains_key(name).then_some(name),
                None => Some(name),
            };
            let mut names: Vec<&str> = first_fields(key).split_whitespace().filter_map(written).collect();
            let mut later: Vec<_> = fields.keys().map(String::as_str).filter(|name| !names.contains(name)).collect();
            later.sort_unstable();
            names.extend(later);
            let members = names.into_iter().map(|name| format!("\"{name}\":{}", text(name, &value[name])));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        plain => plain.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every kind of object that a spec of the first release had, in its form.
    const RELEASED: &str = concat!(
        r#"{"name":"db","description":null,"comment":null,"os_type":null,"high_availability":null,"#,
        r#""delete_protected":null,"may_reboot":false,"power":null,"cluster":{"name":"c","id":null},"#,
        r#""template":{"name":null,"id":"t"},"thin":false,"cloud_init":null,"tags":["a"],"pinned_hosts":null,"#,
        r#""cdrom":null,"hardware":{"sockets":2,"cores":null,"threads":null,"memory":null,"maximum_memory":null,"#,
        r#""guaranteed_memory":null,"firmware":null,"boot_order":null},"disks":[{"key":{"id":"d"},"#,
        r#""expected_id":null,"last_id":null,"size":null,"storage":{"name":"s","id":null},"backup":null,"bus":null,"#,
        r#""bootable":null}],"removed_disks":[{"id":"e","delete":true}],"nics":[{"name":"a","#,
        r#""profile":{"name":"p","id":null},"awaits_profile":false,"model":null,"mac":null,"linked":null,"#,
        r#""port":{"filtered":null,"groups":null,"address":{"ip":"192.0.2.1","subnet_id":null},"is_required":true}},"#,
        r#"{"name":"b","profile":null,"awaits_profile":false,"model":null,"mac":null,"linked":null,"#,
        r#""port":{"filtered":null,"groups":null,"is_required":false}}],"removed_nics":[],"relies_on_ports":false,"#,
        r#""waits":{"shutdown":300.0,"detach":0.5,"address":null},"placement":{"requires":[],"anti_affinity":null},"#,
        r#""ucloud":{"machine_type":"N","charge_type":null,"duration":null,"firewall_id":null,"key_pair_id":null}}"#,
    );

    #[test]
    fn an_old_spec_keeps_its_text_and_a_new_field_counts() {
        let mut spec: VmSpec = serde_json::from_str(RELEASED).unwrap();
        assert_eq!(spelled_out(&spec), RELEASED);
        spec.hardware.tpm = Some(true);
        assert_eq!(spelled_out(&spec), RELEASED.replace(r#""boot_order":null"#, r#""boot_order":null,"tpm":true"#));
    }
}
