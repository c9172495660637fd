//! Stores what a new guest is told at its first boot.

use glebe_core::{Error, ExposeSecret, Result, Run};
use glebe_vm::{CloudInit, GuestNetwork, StaticAddress, Vm, VmMark};

use super::settings::NEXT_RUN;
use crate::Ovirt;
use crate::api::operations as api;
use crate::api::types::{self as wire, Initialization};

impl Ovirt {
    pub(crate) async fn store_cloud_init(&self, run: &Run, vm: &Vm, cloud_init: &CloudInit) -> Result<()> {
        let mut wanted = initialization(cloud_init, Initialization::default());
        if wanted == Initialization::default() {
            // An empty block would delete what the template gave.
            return Ok(());
        }
        if let (Some(_), Some(VmMark::Unfinished { template_id, .. })) = (&cloud_init.password, &vm.mark) {
            // The engine silently ignores a password while it holds one. So the block is cleared, and built anew from
            // the template's, which an interruption cannot lose.
            let inherited = self
                .client
                .read(run, api::get_template(template_id, api::GetTemplateQuery::default()))
                .await?
                .initialization;
            wanted = initialization(cloud_init, inherited.unwrap_or_default());
            let cleared = wire::Vm { initialization: Some(Initialization::default()), ..wire::Vm::default() };
            self.stage(run, &vm.id, &cleared).await?;
        }
        let license_key = cloud_init.sysprep.iter().flat_map(|sysprep| &sysprep.license_key);
        let secrets = cloud_init.password.iter().chain(&cloud_init.user_data).chain(license_key).cloned().collect();
        let patch = wire::Vm { initialization: Some(wanted.clone()), ..wire::Vm::default() };
        self.client.write(run, api::update_vm(&vm.id, NEXT_RUN, &patch).concealing(secrets)).await?;

        let stored = self.running_view(run, &vm.id).await?.initialization.unwrap_or_default();
        match first_difference(&wanted, &stored) {
            Some(field) => Err(Error::failed(format!("the engine reported success, but did not store `{field}`"))),
            None => Ok(()),
        }
    }
}

/// `base`, overlaid with what the user gave.
fn initialization(cloud_init: &CloudInit, base: Initialization) -> Initialization {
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
fn first_difference(wanted: &Initialization, stored: &Initialization) -> Option<&'static str> {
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
