//! What a guest is told at its first boot. It matters at creation only, so only what rests on it is checked.

use std::net::IpAddr;

use glebe_core::SecretString;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::encoding::secret;
use crate::plan::Draft;
use crate::{Action, Argument, Nic};

/// What a guest is told at its first boot.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CloudInit {
    /// Its host name.
    pub hostname: Option<String>,
    /// The account that gets the keys and the password.
    pub user: Option<String>,
    /// That account's password.
    #[serde(default, with = "secret")]
    #[schema(value_type = Option<String>, write_only)]
    pub password: Option<SecretString>,
    /// That account's public keys.
    #[serde(default)]
    pub ssh_keys: Vec<String>,
    /// Name servers.
    #[schema(value_type = Vec<String>)]
    #[serde(default)]
    pub dns_servers: Vec<IpAddr>,
    /// Search domains.
    #[serde(default)]
    pub dns_search: Vec<String>,
    /// Its time zone.
    pub timezone: Option<String>,
    /// More cloud-config, which often holds secrets.
    #[serde(default, with = "secret")]
    #[schema(value_type = Option<String>, write_only)]
    pub user_data: Option<SecretString>,
    /// Whether `user_data` is write-only, and so must not stay on the platform.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_user_data_secret: bool,
    /// An Ignition configuration, which a guest gets in place of all the rest.
    #[serde(default, with = "secret")]
    #[schema(value_type = Option<String>, write_only)]
    pub ignition: Option<SecretString>,
    /// Its interfaces.
    #[serde(default)]
    pub networks: Vec<GuestNetwork>,
    /// Present if the guest is Windows, and is told by sysprep. `user_data` is then an answer file.
    pub sysprep: Option<Sysprep>,
}

impl CloudInit {
    /// The block that it is written in.
    pub(crate) fn argument(&self) -> Argument {
        match (&self.sysprep, &self.ignition) {
            (Some(_), _) => Argument::Sysprep,
            (_, Some(_)) => Argument::Ignition,
            _ => Argument::CloudInit,
        }
    }

    /// The same without what is write-only, if anything is.
    pub fn without_secrets(&self) -> Option<Self> {
        let user_data = self.user_data.clone().filter(|_| !self.is_user_data_secret);
        let has_secrets = self.password.is_some() || user_data.is_some() != self.user_data.is_some();
        has_secrets.then(|| Self { password: None, user_data, ..self.clone() })
    }
}

impl GuestNetwork {
    /// The NIC that it is for. The guest's own name for one depends on its slot, which no user can foresee.
    pub fn nic<'a>(&self, nics: &'a [Nic]) -> Option<&'a Nic> {
        let numbered = || nics.get(self.interface.strip_prefix("eth")?.parse::<usize>().ok()?);
        nics.iter().find(|nic| nic.name == self.interface).or_else(numbered)
    }
}

impl Draft<'_> {
    /// The guest has tied each `network` block to a MAC address, and reads no new settings afterwards.
    pub(crate) fn check_static_addresses(&mut self) {
        let (vm, spec) = (self.vm, self.spec);
        if !self.rules.configures_nics_by_mac || !vm.may_have_run {
            return;
        }
        for network in spec.cloud_init.iter().flat_map(|told| &told.networks) {
            // If the block was renamed along with its NIC, that is among those that leave.
            let is_renamed = spec.nics.iter().any(|want| want.name == network.interface);
            let leaving = || spec.removed_nics.iter().find_map(|name| vm.nic(name)).filter(|_| is_renamed);
            let Some(nic @ Nic { mac: Some(mac), .. }) = network.nic(&vm.nics).or_else(leaving) else { continue };
            let loses_mac = self.proposals.iter().any(|proposal| match &proposal.action {
                Action::RemoveNic(id) => *id == nic.id,
                Action::EditNic { id, edit } => *id == nic.id && edit.mac.is_some(),
                _ => false,
            });
            if loses_mac && !spec.nics.iter().any(|want| want.mac.as_ref() == Some(mac)) {
                let message =
                    format!("the guest gives the addresses of `{}` only to the MAC address {mac}", network.interface);
                let hint = format!(
                    "Keep `mac = \"{mac}\"`, also on a renamed NIC. Or change the guest's own settings, and remove \
                     that `network` block."
                );
                self.refuse(Argument::NicMac.of(&nic.name), message, hint);
            }
        }
    }
}

/// What only Windows is told.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Sysprep {
    /// The Active Directory domain to join.
    pub domain: Option<String>,
    /// Where in that domain its account goes.
    pub organizational_unit: Option<String>,
    /// The registered organization.
    pub organization: Option<String>,
    /// Its product key.
    #[serde(default, with = "secret")]
    #[schema(value_type = Option<String>, write_only)]
    pub license_key: Option<SecretString>,
    /// Its keyboard layout.
    pub input_locale: Option<String>,
    /// The language of its interface.
    pub ui_language: Option<String>,
    /// The locale of programs that lack Unicode.
    pub system_locale: Option<String>,
    /// The format of dates and numbers.
    pub user_locale: Option<String>,
}

/// The addresses of one of the guest's interfaces. With none, it uses DHCP.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuestNetwork {
    /// The guest's name for the interface.
    pub interface: String,
    /// Its IPv4 address.
    pub ipv4: Option<StaticAddress>,
    /// Its IPv6 address.
    pub ipv6: Option<StaticAddress>,
}

/// An address that is not leased.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StaticAddress {
    /// The address and its prefix.
    #[schema(value_type = String)]
    pub network: ipnet::IpNet,
    /// The default route.
    #[schema(value_type = Option<String>)]
    pub gateway: Option<IpAddr>,
}
