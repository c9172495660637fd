//! What a guest is told at its first boot. It matters at creation only, so nothing here is compared.

use std::net::IpAddr;

use glebe_core::SecretString;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::Argument;
use crate::encoding::secret;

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
    /// Its interfaces.
    #[serde(default)]
    pub networks: Vec<GuestNetwork>,
    /// Present if the guest is Windows, and is told by sysprep. `user_data` is then an answer file.
    pub sysprep: Option<Sysprep>,
}

impl CloudInit {
    /// The block that it is written in.
    pub(crate) fn argument(&self) -> Argument {
        if self.sysprep.is_some() { Argument::Sysprep } else { Argument::CloudInit }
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
