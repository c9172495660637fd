//! The bodies of networks, profiles and affinity groups.

use super::Kind::{self, Choice, Decimal, Flag, Id, Ignored, Integer, List, NotEmulated, Object, Text};
use super::{PROPERTIES, REFERENCE, Schema};

pub const NETWORK: Schema = Schema {
    root: "network",
    fields: &[
        ("id", Id),
        ("name", Text),
        ("description", Text),
        ("comment", Text),
        ("data_center", REFERENCE),
        ("vlan", Object(&[("id", Integer)])),
        ("mtu", Integer),
        ("usages", Object(&[("usage", List(&Choice("vm display migration management gluster default_route")))])),
        ("port_isolation", Flag),
        ("required", Flag),
        ("profile_required", Flag),
        ("external_provider", REFERENCE),
        ("external_provider_physical_network", REFERENCE),
        ("cluster", Ignored),
        ("status", Ignored),
        ("vdsm_name", Ignored),
        ("stp", NotEmulated),
        ("display", NotEmulated),
        ("dns_resolver_configuration", NotEmulated),
        ("ip", NotEmulated),
        ("qos", NotEmulated),
    ],
};

pub const PROFILE: Schema = Schema {
    root: "vnic_profile",
    fields: &[
        ("id", Id),
        ("name", Text),
        ("description", Text),
        ("network", REFERENCE),
        ("port_mirroring", Flag),
        ("pass_through", Object(&[("mode", Choice("enabled disabled"))])),
        ("network_filter", REFERENCE),
        ("custom_properties", PROPERTIES),
        ("comment", Ignored),
        ("failover", NotEmulated),
        ("migratable", NotEmulated),
        ("qos", NotEmulated),
    ],
};

const RULE: Kind = Object(&[("enabled", Flag), ("positive", Flag), ("enforcing", Flag)]);

pub const AFFINITY_GROUP: Schema = Schema {
    root: "affinity_group",
    fields: &[
        ("id", Id),
        ("name", Text),
        ("description", Text),
        ("priority", Decimal),
        ("positive", Flag),
        ("enforcing", Flag),
        ("vms_rule", RULE),
        ("hosts_rule", RULE),
        ("vms", Object(&[("vm", List(&REFERENCE))])),
        ("hosts", Object(&[("host", List(&REFERENCE))])),
        ("broken", Ignored),
        ("cluster", Ignored),
        ("comment", Ignored),
        ("host_labels", NotEmulated),
        ("vm_labels", NotEmulated),
    ],
};

pub const HOST: Schema = Schema { root: "host", fields: &[("id", Id), ("name", Text)] };
