//! The SONiC images that the lab imitates, and how they differ.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// A SONiC image. Later releases compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
pub enum Image {
    /// Edgecore's Enterprise SONiC 202111
    #[default]
    #[value(name = "ec202111")]
    Edgecore202111,
    /// Edgecore's Enterprise SONiC 202211
    #[value(name = "ec202211")]
    Edgecore202211,
    /// Community SONiC 202211
    #[value(name = "202211")]
    Community202211,
    /// Community SONiC 202311
    #[value(name = "202311")]
    Community202311,
    /// Community SONiC 202405
    #[value(name = "202405")]
    Community202405,
    /// Community SONiC 202411
    #[value(name = "202411")]
    Community202411,
    /// Community SONiC 202505
    #[value(name = "202505")]
    Community202505,
    /// Community SONiC 202511
    #[value(name = "202511")]
    Community202511,
    /// Community SONiC's main branch
    #[value(name = "master")]
    Master,
}

/// How Config DB spells a static anycast gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GatewayDialect {
    /// `SAG_GLOBAL|IP` has the MAC, and `SAG|Vlan100|IPv4` the addresses.
    AddressList,
    /// `SAG|GLOBAL` has the MAC, and a flag gives it to a VLAN interface.
    InterfaceFlag,
}

impl Image {
    /// The `branch` of `sonic_version.yml`.
    pub(super) fn branch(self) -> String {
        if self == Self::Edgecore202211 { "ec202211_ecsonic".to_owned() } else { self.to_string() }
    }

    pub(super) fn build_version(self) -> String {
        format!("{self}.0-glebe-lab")
    }

    /// Edgecore's images have frr-reload.py and Extended CACL, and keep frr.conf in the mode `split`.
    pub(super) fn is_edgecore(self) -> bool {
        matches!(self, Self::Edgecore202111 | Self::Edgecore202211)
    }

    pub(super) fn is_202111(self) -> bool {
        self == Self::Edgecore202111
    }

    pub(super) fn is_master(self) -> bool {
        self == Self::Master
    }

    pub(super) fn gateway_dialect(self) -> Option<GatewayDialect> {
        match self {
            Self::Edgecore202111 => Some(GatewayDialect::AddressList),
            Self::Edgecore202211 | Self::Master => Some(GatewayDialect::InterfaceFlag),
            _ => None,
        }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
