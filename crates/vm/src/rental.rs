//! What only a VM in a public cloud has: the terms on which it is rented, and the firewall in front of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ChargeType;

/// As the cloud reports them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rental {
    /// The family of machines, in upper case.
    pub machine_type: String,
    /// How it is paid for, in the cloud's own word, in lower case.
    pub charge_type: String,
    /// The firewall that it is behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firewall_id: Option<String>,
}

/// As a user asks for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RentalSpec {
    /// The family of machines, in upper case. Fixed at creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine_type: Option<String>,
    /// How it is paid for, by the hour unless this says otherwise. Fixed at creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charge_type: Option<ChargeType>,
    /// How many months or years are paid in advance. Creation only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<u32>,
    /// The firewall that it is behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firewall_id: Option<String>,
    /// The key pair that logs in to it. Creation only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_pair_id: Option<String>,
}
