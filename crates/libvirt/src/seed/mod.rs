//! The disc from which cloud-init's NoCloud source reads. Its files are JSON, which is YAML, so text stays text.

mod iso;

use glebe_core::ExposeSecret;
use glebe_vm::{CloudInit, GuestNetwork, Nic, Vm};
use serde_json::{Map, Value, json};

pub(crate) fn disc(vm: &Vm, told: &CloudInit) -> Vec<u8> {
    let meta_data = json!({ "instance-id": vm.id, "local-hostname": told.hostname.as_ref().unwrap_or(&vm.name) });
    let mut files = vec![("meta-data", yaml(&meta_data))];
    files.extend(network_config(&vm.nics, told).map(|config| ("network-config", yaml(&config))));
    match &told.user_data {
        None => files.push(("user-data", settings(told))),
        // Whatever its format, the user's own overrules the vendor's.
        Some(own) => files.extend([("user-data", headed(own.expose_secret())), ("vendor-data", settings(told))]),
    }
    iso::image("cidata", &files.into_iter().map(|(name, text)| (name, text.into_bytes())).collect::<Vec<_>>())
}

/// JSON, but for the characters that it leaves bare and YAML refuses or takes for the end of a line.
fn yaml(value: &Value) -> String {
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("{value:#}\n").chars().map(escaped).collect()
}

fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Map<_, _>>().into()
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> Option<Value> {
    Some(items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
        .map(Value::from)
}

/// cloud-init tells a document's kind by its first line, and ignores one that has none. Here that is cloud-config.
fn headed(user_data: &str) -> String {
    const HEADS: [&str; 8] =
        ["#cloud-", "#!", "#include", "#part-handler", "## template:", "content-type:", "mime-version:", "from "];
    let first_line = user_data.trim_start().lines().next().unwrap_or_default().to_ascii_lowercase();
    let head = if HEADS.iter().any(|head| first_line.starts_with(head)) { "" } else { "#cloud-config\n" };
    format!("{head}{user_data}")
}

fn settings(told: &CloudInit) -> String {
    let is_root = told.user.as_deref() == Some("root");
    let keys = told.ssh_keys.iter().flat_map(|keys| keys.lines()).map(str::trim).filter(|key| !key.is_empty());
    let settings = object([
        ("user", told.user.as_ref().map(|name| json!({ "name": name }))),
        ("disable_root", is_root.then_some(false.into())),
        ("password", told.password.as_ref().map(|password| password.expose_secret().into())),
        ("chpasswd", told.password.as_ref().map(|_| json!({ "expire": false }))),
        ("ssh_authorized_keys", list(keys)),
        ("timezone", told.timezone.as_deref().map(Value::from)),
    ]);
    format!("#cloud-config\n{}", yaml(&settings))
}

/// Without one, cloud-init uses DHCP on the first interface.
fn network_config(nics: &[Nic], told: &CloudInit) -> Option<Value> {
    let (addresses, search) = (list(&told.dns_servers), list(&told.dns_search));
    let resolver =
        (addresses.is_some() || search.is_some()).then(|| object([("addresses", addresses), ("search", search)]));
    let interface = |network: &GuestNetwork| {
        let fixed = || network.ipv4.iter().chain(&network.ipv6);
        let routes = fixed()
            .filter_map(|it| it.gateway)
            .map(|via| json!({ "to": if via.is_ipv4() { "0.0.0.0/0" } else { "::/0" }, "via": via.to_string() }));
        // The guest's own name for a NIC depends on its slot, which no user can foresee.
        let name = &network.interface;
        let numbered = || nics.get(name.strip_prefix("eth")?.parse::<usize>().ok()?);
        let mac = nics.iter().find(|nic| nic.name == *name).or_else(numbered).and_then(|nic| nic.mac.as_ref());
        let settings = object([
            ("match", mac.map(|mac| json!({ "macaddress": mac }))),
            ("set-name", mac.map(|_| name.as_str().into())),
            ("dhcp4", Some(fixed().next().is_none().into())),
            ("addresses", list(fixed().map(|it| it.network))),
            ("routes", Some(routes.collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(Value::from)),
            ("nameservers", resolver.clone()),
        ]);
        (network.interface.clone(), settings)
    };
    let first = GuestNetwork { interface: "eth0".into(), ipv4: None, ipv6: None };
    let implied = (told.networks.is_empty() && resolver.is_some() && !nics.is_empty()).then_some(&first);
    let ethernets: Map<_, _> = told.networks.iter().chain(implied).map(interface).collect();
    (!ethernets.is_empty()).then(|| json!({ "version": 2, "ethernets": ethernets }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_user_data_without_a_kind_is_given_one() {
        for own in ["#cloud-config\na: 1", "#!/bin/sh", "Content-Type: multipart/mixed", "\n#cloud-config-archive"] {
            assert_eq!(headed(own), own);
        }
        assert_eq!(headed("# ours\nruncmd: []"), "#cloud-config\n# ours\nruncmd: []");
    }
}
