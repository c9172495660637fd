//! Reads the `cloud_init` block.

use std::net::IpAddr;

use glebe_core::SecretString;
use glebe_tfplugin::{Attr, Diagnostic, Path};
use glebe_vm::{CloudInit, GuestNetwork, StaticAddress};
use ipnet::IpNet;

use super::model::{CloudInitBlock, NetworkBlock, VmModel};
use crate::values::Reader;

pub(super) fn read(reader: &mut Reader, block: &CloudInitBlock) -> CloudInit {
    let root = Path::root("cloud_init");
    reader.block = Some(root.clone());
    if block.user_data.is_known() && block.user_data_wo.is_known() {
        reader.fault("user_data_wo", "give `user_data` or `user_data_wo`, not both");
    }
    let mut cloud_init = CloudInit {
        hostname: reader.parse("hostname", &block.hostname, |text| one_word(text)),
        user: reader.parse("user", &block.user, |text| one_word(text)),
        timezone: block.timezone.known().cloned(),
        password: secret(&block.password_wo),
        user_data: secret(&block.user_data).or_else(|| secret(&block.user_data_wo)),
        is_user_data_secret: secret(&block.user_data_wo).is_some(),
        ignition: None,
        ssh_keys: reader.each("ssh_keys", &block.ssh_keys, public_key),
        dns_servers: reader.each("dns_servers", &block.dns_servers, address),
        dns_search: reader.each("dns_search", &block.dns_search, one_word),
        networks: Vec::new(),
        sysprep: None,
    };
    for (index, block) in block.network.items().iter().enumerate() {
        reader.block = Some(root.attr("network").index(index));
        let Some(network) = network(reader, block) else { continue };
        if cloud_init.networks.iter().any(|earlier| earlier.interface == network.interface) {
            reader.fault("name", &format!("two blocks declare the interface `{}`", network.interface));
        }
        cloud_init.networks.push(network);
    }
    reader.block = None;
    cloud_init
}

/// An ignored block has its old arguments, and the write-only values that went with them are stored nowhere.
pub(super) fn check_secrets(config: &VmModel, title: &str) -> glebe_tfplugin::Result<()> {
    let is_lost = |secrets: &[&Attr<String>]| secrets.iter().any(|secret| secret.is_unknown());
    let name = if config.cloud_init.known().is_some_and(|it| is_lost(&[&it.password_wo, &it.user_data_wo])) {
        "cloud_init"
    } else if config.sysprep.known().is_some_and(|it| is_lost(&[&it.password_wo, &it.license_key_wo, &it.unattend_wo]))
    {
        "sysprep"
    } else {
        return Ok(());
    };
    let summary = format!("Cannot finish {title}: its `{name}` was edited, but the edit is ignored");
    let detail = format!(
        "Its first boot would get the old block with the new write-only values. Take `{name}` out of `ignore_changes` \
         for one apply, or undo the edit."
    );
    Err(Diagnostic::error(summary, detail).at(Path::root(name)).into())
}

/// Butane's YAML is the usual mistake, and would leave the guest in its emergency shell.
pub(super) fn ignition(text: &str) -> Result<SecretString, String> {
    let text = glebe_vm::cloud_config::verbatim(text);
    let config =
        serde_json::from_str::<serde_json::Value>(text).ok().filter(|it| it["ignition"]["version"].is_string());
    config.map(|_| text.into()).ok_or("it must be JSON with `ignition.version`; run `butane` on a file of YAML".into())
}

pub(super) fn secret(attr: &Attr<String>) -> Option<SecretString> {
    attr.known().filter(|text| !text.is_empty()).map(|text| text.as_str().into())
}

fn network(reader: &mut Reader, block: &NetworkBlock) -> Option<GuestNetwork> {
    let ipv4 = static_address(reader, false, ("address", &block.address), ("gateway", &block.gateway));
    let ipv6 =
        static_address(reader, true, ("ipv6_address", &block.ipv6_address), ("ipv6_gateway", &block.ipv6_gateway));
    Some(GuestNetwork { interface: reader.parse("name", &block.name, |text| one_word(text))?, ipv4, ipv6 })
}

fn static_address(
    reader: &mut Reader,
    is_ipv6: bool,
    (name, attr): (&str, &Attr<String>),
    (gateway_name, gateway): (&str, &Attr<String>),
) -> Option<StaticAddress> {
    let (family, example) = if is_ipv6 { ("IPv6", "2001:db8::10/64") } else { ("IPv4", "192.0.2.10/24") };
    if attr.is_null() && gateway.is_known() {
        reader.fault(gateway_name, &format!("a gateway needs an `{name}` beside it"));
    }
    let gateway = reader.parse(gateway_name, gateway, |text| {
        address(text)
            .ok()
            .filter(|found| found.is_ipv6() == is_ipv6)
            .ok_or_else(|| format!("`{text}` is not an {family} address"))
    });
    let network = reader.parse(name, attr, |text| {
        let network = text.trim().parse::<IpNet>().ok().filter(|network| network.addr().is_ipv6() == is_ipv6);
        network.ok_or_else(|| format!("`{text}` is not an {family} address with a prefix, such as \"{example}\""))
    })?;
    Some(StaticAddress { network, gateway })
}

pub(super) fn address(text: &str) -> Result<IpAddr, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not an IP address"))
}

/// Platforms join such values with spaces, so one with a space in it would become two.
pub(super) fn one_word(text: &str) -> Result<String, String> {
    if text.is_empty() || text.contains(char::is_whitespace) {
        return Err(format!("{text:?} must be one word"));
    }
    Ok(text.to_owned())
}

fn public_key(text: &str) -> Result<String, String> {
    if text.contains("PRIVATE KEY") {
        return Err("one of the keys is a private key; give the public one, from the `.pub` file".into());
    }
    Ok(text.replace('\r', ""))
}
