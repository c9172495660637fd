//! The engine's own block of first-boot settings, and the way between it and Glebe's.

use glebe_core::ExposeSecret;
use glebe_vm::cloud_config::headed;
use glebe_vm::{CloudInit, GuestNetwork, StaticAddress};
use ipnet::IpNet;
use serde_json::json;

use super::Reader;
use crate::api::types::{self as wire, Initialization};

/// Stands in a field that the guest's reader is not given, while the block holds a secret. It is a stored format.
const MARK: &str = "glebe-secrets";

pub(super) fn mark(block: &mut Initialization, reader: Reader) {
    *(if reader == Reader::Sysprep { &mut block.dns_search } else { &mut block.domain }) = Some(MARK.into());
}

/// Whether the VM has a block that Glebe is to delete once the guest has started.
pub(crate) fn keeps_secrets(vm: &wire::Vm) -> bool {
    let mut fields = vm.initialization.iter().flat_map(|block| [&block.dns_search, &block.domain]);
    fields.any(|field| field.as_deref() == Some(MARK))
}

/// The block's `custom_script` in the form that the engine can append to its own cloud-config, if it has one. A
/// repeated key takes its last value, so this closes what the engine opens, and the user has the last word.
pub(super) fn custom_script(block: &Initialization) -> Option<String> {
    let policy = format!("ssh_pwauth: false\ndisable_root: {}\n", block.user_name.as_deref() != Some("root"));
    let own = headed(block.custom_script.as_deref().unwrap_or_default());
    if own.trim_start().starts_with("#!") {
        let path = "/var/lib/cloud/scripts/per-instance/user-data";
        let files = json!([{ "path": path, "permissions": "0700", "content": own.trim_start() }]);
        return Some(format!("{policy}write_files: {}", glebe_vm::cloud_config::yaml(&files)));
    }
    let lines: Vec<_> = own.trim_start().lines().filter(|line| line.trim_end() != "---").collect();
    let first_key = lines.iter().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let is_more_keys =
        lines.first()?.trim_end() == "#cloud-config" && !first_key.is_some_and(|line| line.starts_with([' ', '{']));
    is_more_keys.then(|| format!("{policy}{}\n", lines.join("\n")))
}

/// What was `told`, with the template's settings where it has none.
pub(super) fn completed(told: &CloudInit, inherited: &Initialization) -> CloudInit {
    fn or<T: Clone>(own: &[T], others: impl Iterator<Item = T>) -> Vec<T> {
        if own.is_empty() { others.collect() } else { own.to_vec() }
    }
    fn words(field: &Option<String>) -> impl Iterator<Item = &str> {
        field.iter().flat_map(|text| text.split([' ', ','])).filter(|word| !word.is_empty())
    }
    let text = |field: &Option<String>| field.clone().filter(|text| !text.trim().is_empty());
    let networks = inherited.nic_configurations.iter().flat_map(|all| &all.nic_configuration);
    CloudInit {
        hostname: told.hostname.clone().or(text(&inherited.host_name)),
        user: told.user.clone().or(text(&inherited.user_name)),
        timezone: told.timezone.clone().or(text(&inherited.timezone)),
        user_data: told.user_data.clone().or(text(&inherited.custom_script).map(Into::into)),
        ssh_keys: or(&told.ssh_keys, text(&inherited.authorized_ssh_keys).into_iter()),
        dns_servers: or(&told.dns_servers, words(&inherited.dns_servers).filter_map(|word| word.parse().ok())),
        dns_search: or(&told.dns_search, words(&inherited.dns_search).map(Into::into)),
        networks: or(&told.networks, networks.filter_map(guest_network)),
        ..told.clone()
    }
}

/// Whether the block has an interface that a [`GuestNetwork`] cannot stand for: that is either static or on DHCPv4.
pub(super) fn has_unusual_nic(block: &Initialization) -> bool {
    block.nic_configurations.iter().flat_map(|all| &all.nic_configuration).any(|nic| {
        let protocols = [&nic.boot_protocol, &nic.ipv6_boot_protocol].map(|it| it.as_deref().unwrap_or("none"));
        !matches!(protocols, ["static" | "none", "static" | "none"] | ["dhcp", "none"])
    })
}

/// `None` for an interface that is left without any address.
fn guest_network(nic: &wire::NicConfiguration) -> Option<GuestNetwork> {
    let address = |protocol: &Option<String>, ip: &Option<wire::Ip>| {
        let ip = ip.as_ref().filter(|_| protocol.as_deref() == Some("static"))?;
        let (address, mask) = (ip.address.as_ref()?.parse().ok()?, ip.netmask.as_ref()?);
        let prefix = mask.parse().ok().or_else(|| ipnet::ip_mask_to_prefix(mask.parse().ok()?).ok())?;
        let gateway = ip.gateway.as_ref().and_then(|gateway| gateway.parse().ok());
        Some(StaticAddress { network: IpNet::new(address, prefix).ok()?, gateway })
    };
    let (ipv4, ipv6) = (address(&nic.boot_protocol, &nic.ip), address(&nic.ipv6_boot_protocol, &nic.ipv6));
    let is_used = ipv4.is_some() || ipv6.is_some() || nic.boot_protocol.as_deref() == Some("dhcp");
    Some(GuestNetwork { interface: nic.name.clone()?, ipv4, ipv6 }).filter(|_| is_used)
}

/// `base`, overlaid with what the user gave.
pub(super) fn overlaid(cloud_init: &CloudInit, base: Initialization) -> Initialization {
    let joined = |words: Vec<String>, separator| (!words.is_empty()).then(|| words.join(separator));
    let reveal =
        |secret: &Option<glebe_core::SecretString>| secret.as_ref().map(|text| text.expose_secret().to_owned());
    let keys = cloud_init.ssh_keys.iter().map(|key| key.trim().to_owned()).collect();
    let servers = cloud_init.dns_servers.iter().map(ToString::to_string).collect();
    let networks = wire::NicConfigurations { nic_configuration: cloud_init.networks.iter().map(network).collect() };
    let sysprep = cloud_init.sysprep.clone().unwrap_or_default();
    Initialization {
        host_name: cloud_init.hostname.clone().or(base.host_name),
        user_name: cloud_init.user.clone().or(base.user_name),
        root_password: reveal(&cloud_init.password),
        authorized_ssh_keys: joined(keys, "\n").or(base.authorized_ssh_keys),
        dns_servers: joined(servers, " ").or(base.dns_servers),
        dns_search: joined(cloud_init.dns_search.clone(), " ").or(base.dns_search),
        timezone: cloud_init.timezone.clone().or(base.timezone),
        custom_script: reveal(&cloud_init.user_data).or(base.custom_script),
        nic_configurations: (!cloud_init.networks.is_empty()).then_some(networks).or(base.nic_configurations),
        domain: sysprep.domain.or(base.domain),
        active_directory_ou: sysprep.organizational_unit.or(base.active_directory_ou),
        org_name: sysprep.organization.or(base.org_name),
        windows_license_key: reveal(&sysprep.license_key).or(base.windows_license_key),
        input_locale: sysprep.input_locale.or(base.input_locale),
        ui_language: sysprep.ui_language.or(base.ui_language),
        system_locale: sysprep.system_locale.or(base.system_locale),
        user_locale: sysprep.user_locale.or(base.user_locale),
        ..base
    }
}

fn network(network: &GuestNetwork) -> wire::NicConfiguration {
    let ip = |address: &StaticAddress, netmask: String| wire::Ip {
        address: Some(address.network.addr().to_string()),
        netmask: Some(netmask),
        gateway: address.gateway.map(|gateway| gateway.to_string()),
        version: None,
    };
    let ipv4_protocol = match (&network.ipv4, &network.ipv6) {
        (Some(_), _) => "static",
        (None, Some(_)) => "none",
        (None, None) => "dhcp",
    };
    wire::NicConfiguration {
        name: Some(network.interface.clone()),
        on_boot: Some(true),
        boot_protocol: Some(ipv4_protocol.into()),
        ip: network.ipv4.as_ref().map(|address| ip(address, address.network.netmask().to_string())),
        ipv6_boot_protocol: network.ipv6.as_ref().map(|_| "static".into()),
        ipv6: network.ipv6.as_ref().map(|address| ip(address, address.network.prefix_len().to_string())),
    }
}

/// The name of a field that was sent and is not there. Values stay out of it, since some are secret.
pub(super) fn first_difference(wanted: &Initialization, stored: &Initialization) -> Option<&'static str> {
    let lost = |wanted: &Option<String>, stored: &Option<String>| {
        wanted.as_ref().is_some_and(|wanted| wanted.trim() != stored.as_deref().unwrap_or_default().trim())
    };
    let addresses = |block: &Initialization| {
        let networks = block.nic_configurations.iter().flat_map(|list| &list.nic_configuration);
        let ips = networks.flat_map(|network| network.ip.iter().chain(&network.ipv6));
        ips.filter_map(|ip| ip.address.clone()).collect::<Vec<_>>()
    };
    let checks = [
        ("hostname", lost(&wanted.host_name, &stored.host_name)),
        ("user", lost(&wanted.user_name, &stored.user_name)),
        ("password_wo", wanted.root_password.is_some() && stored.root_password.is_none()),
        ("ssh_keys", lost(&wanted.authorized_ssh_keys, &stored.authorized_ssh_keys)),
        ("dns_servers", lost(&wanted.dns_servers, &stored.dns_servers)),
        ("dns_search", lost(&wanted.dns_search, &stored.dns_search)),
        ("timezone", lost(&wanted.timezone, &stored.timezone)),
        ("user_data", lost(&wanted.custom_script, &stored.custom_script)),
        ("domain", lost(&wanted.domain, &stored.domain)),
        ("organizational_unit", lost(&wanted.active_directory_ou, &stored.active_directory_ou)),
        ("organization", lost(&wanted.org_name, &stored.org_name)),
        ("license_key_wo", wanted.windows_license_key.is_some() && stored.windows_license_key.is_none()),
        ("input_locale", lost(&wanted.input_locale, &stored.input_locale)),
        ("ui_language", lost(&wanted.ui_language, &stored.ui_language)),
        ("system_locale", lost(&wanted.system_locale, &stored.system_locale)),
        ("user_locale", lost(&wanted.user_locale, &stored.user_locale)),
        ("network", addresses(wanted).iter().any(|address| !addresses(stored).contains(address))),
    ];
    checks.into_iter().find_map(|(field, is_lost)| is_lost.then_some(field))
}
