//! The files of the disc from which cloud-init's NoCloud source reads. They are the same on every platform.

use glebe_core::ExposeSecret;
use serde_json::{Map, Value, json};

use crate::cloud_config::{headed, list, object, settings, verbatim, yaml};
use crate::{CloudInit, GuestNetwork, Nic, Vm};

/// The label by which cloud-init knows the disc.
pub const LABEL: &str = "cidata";

/// Their names and texts, in the order of the names. The instance is the VM, so no later boot makes it a new one.
pub fn files(vm: &Vm, told: &CloudInit) -> Vec<(&'static str, String)> {
    let meta_data = json!({ "instance-id": vm.id, "local-hostname": told.hostname.as_ref().unwrap_or(&vm.name) });
    let mut files = vec![("meta-data", yaml(&meta_data))];
    files.extend(network_config(&vm.nics, told).map(|config| ("network-config", yaml(&config))));
    match &told.user_data {
        None => files.push(("user-data", settings(told, None))),
        // Whatever its format, the user's own overrules the vendor's.
        Some(own) => {
            let (own, as_read) = (verbatim(own.expose_secret()), headed(own.expose_secret()));
            let told = CloudInit { user: account_named_in(&as_read).or(told.user.clone()), ..told.clone() };
            let mut vendor_data = settings(&told, None);
            if own != as_read {
                // cloud-init passes over user data without a first line of its own, and others pass over the vendor's.
                let parts = [vendor_data, as_read].map(|part| json!({ "type": "text/cloud-config", "content": part }));
                vendor_data = format!("#cloud-config-archive\n{}", yaml(&json!(parts)));
            }
            files.extend([("user-data", own.to_owned()), ("vendor-data", vendor_data)]);
        }
    }
    files
}

/// A `user` that is a plain name is the one setting that cloud-init lets the vendor's overrule.
fn account_named_in(user_data: &str) -> Option<String> {
    let config: Value =
        serde_saphyr::from_str(user_data).ok().filter(|_| user_data.trim_start().starts_with("#cloud-config"))?;
    config.get("user")?.as_str().map(Into::into)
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
        let (name, mac) = (&network.interface, network.nic(nics).and_then(|nic| nic.mac.as_ref()));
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
