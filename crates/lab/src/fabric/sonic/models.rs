//! The tables that an image has YANG models for, and the keys and fields that those allow.
//!
//! Edgecore's models are not public. They are taken to be the community's of 202211, less what 202111 is known to lack
//! and does not need for EVPN. The rules that span several fields are in [`super::validate`].

use self::Kind::{Address, Any, Key, List, Mac, Named, Number, OneOf, Prefix, Text};
use crate::fabric::Image;
use crate::fabric::image::GatewayDialect;

/// The values that a part of a key or a field can have.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Any,
    /// Text whose length is in this range.
    Text(usize, usize),
    Number(u64, u64),
    /// One of these words, which spaces separate.
    OneOf(&'static str),
    /// This word, then a number in this range.
    Named(&'static str, u64, u64),
    Address,
    Prefix,
    Mac,
    List,
    /// The key of an entry in one of these tables.
    Key(&'static [&'static str]),
}

/// One form of entry in a table.
#[derive(Debug)]
pub struct Shape {
    pub table: &'static str,
    pub key: Vec<Kind>,
    pub fields: Vec<(&'static str, Kind)>,
    pub mandatory: Vec<&'static str>,
}

/// Tables that have models, whose content the lab does not check.
const UNCHECKED: [&str; 10] = [
    "BGP_NEIGHBOR",
    "BUFFER_PG",
    "BUFFER_POOL",
    "BUFFER_PROFILE",
    "BUFFER_QUEUE",
    "CRM",
    "DEVICE_NEIGHBOR",
    "DHCP_RELAY",
    "FLEX_COUNTER_TABLE",
    "VERSIONS",
];

const UP_DOWN: Kind = OneOf("up down");
const TRUE_FALSE: Kind = OneOf("true false");
const ON_OFF: Kind = OneOf("on off");
const PORT: Kind = Key(&["PORT"]);
const VLAN: Kind = Key(&["VLAN"]);
const PORT_CHANNEL: Kind = Key(&["PORTCHANNEL"]);
const TUNNEL: Kind = Key(&["VXLAN_TUNNEL"]);
const MAX_VNI: u64 = 16_777_215;

/// An image's models. A table comes after those that it refers to.
pub struct Models {
    pub image: Image,
    shapes: Vec<Shape>,
}

impl Models {
    pub fn of(image: Image) -> Self {
        let groups = [system, ports, switching, interfaces, overlay, services, access_lists];
        Self { image, shapes: groups.into_iter().flat_map(|group| group(image)).collect() }
    }

    pub fn cover(&self, table: &str) -> bool {
        UNCHECKED.contains(&table) || self.shapes(table).next().is_some()
    }

    pub fn shapes<'a>(&'a self, table: &'a str) -> impl Iterator<Item = &'a Shape> {
        self.shapes.iter().filter(move |shape| shape.table == table)
    }

    /// Entries can be added in this order, and removed in the reverse.
    pub fn rank(&self, table: &str, key: &str) -> (usize, usize) {
        (self.shapes.iter().position(|shape| shape.table == table).unwrap_or(usize::MAX), key.split('|').count())
    }
}

fn shape(table: &'static str, key: &[Kind]) -> Shape {
    Shape { table, key: key.to_vec(), fields: Vec::new(), mandatory: Vec::new() }
}

impl Shape {
    /// Allows fields, whose names spaces separate.
    fn may(mut self, names: &'static str, kind: Kind) -> Self {
        self.fields.extend(names.split(' ').map(|name| (name, kind)));
        self
    }

    fn may_if(self, condition: bool, names: &'static str, kind: Kind) -> Self {
        if condition { self.may(names, kind) } else { self }
    }

    fn must(mut self, name: &'static str, kind: Kind) -> Self {
        self.mandatory.push(name);
        self.may(name, kind)
    }
}

fn system(image: Image) -> Vec<Shape> {
    let modes = if image.is_202111() { "separated unified split" } else { "separated unified split split-unified" };
    vec![
        shape("DEVICE_METADATA", &[OneOf("localhost")])
            .may("hostname", Text(1, 63))
            .may("hwsku platform type", Text(1, 255))
            .may("mac", Mac)
            .may("bgp_asn", Number(0, u32::MAX.into()))
            .may("docker_routing_config_mode", OneOf(modes))
            .may("frr_mgmt_framework_config", TRUE_FALSE)
            .may("buffer_model default_bgp_status default_pfcwd_status synchronous_mode deployment_id", Any)
            .may_if(image >= Image::Community202311, "timezone", Any),
        shape("FEATURE", &[Text(1, 32)])
            .may("state auto_restart high_mem_alert has_timer has_global_scope has_per_asic_scope set_owner", Any),
        shape("MGMT_PORT", &[Named("eth", 0, 3999)])
            .may("admin_status", UP_DOWN)
            .may("alias description", Any)
            .may("mtu", Number(1500, 9216))
            .may("speed", OneOf("10 100 1000"))
            .may("autoneg", ON_OFF),
        shape("MGMT_VRF_CONFIG", &[OneOf("vrf_global")]).may("mgmtVrfEnabled", TRUE_FALSE),
        shape("MGMT_INTERFACE", &[Key(&["MGMT_PORT"]), Prefix]).must("gwaddr", Address).may("forced_mgmt_routes", List),
    ]
}

fn ports(image: Image) -> Vec<Shape> {
    vec![
        shape("PORT", &[Text(1, 128)])
            .must("lanes", Text(1, 128))
            .must("speed", Number(1, if image.is_master() { 1_600_000 } else { 400_000 }))
            .may("alias", Text(1, 128))
            .may("index", Number(0, 65535))
            .may("description", Text(0, 255))
            .may("mtu", Number(if image.is_202111() { 1 } else { 68 }, 9216))
            .may("admin_status", UP_DOWN)
            .may("fec", OneOf(if image >= Image::Community202311 { "rs fc none auto" } else { "rs fc none" }))
            .may("autoneg pfc_asym", ON_OFF)
            .may("adv_speeds adv_interface_types interface_type tpid", Any)
            .may_if(image.is_master(), "subport", Number(0, 8))
            .may_if(image.is_master(), "mode", OneOf("routed access trunk")),
        shape("BREAKOUT_CFG", &[Any]).may("brkout_mode", Text(1, 64)),
        shape("PORTCHANNEL", &[Named("PortChannel", 0, 9999)])
            .must("admin_status", UP_DOWN)
            .may("mtu", Number(1, 9216))
            .may("min_links", Number(1, 1024))
            .may("fallback fast_rate", TRUE_FALSE)
            .may("lacp_key description tpid", Any)
            .may_if(image.is_edgecore(), "mix_speed", TRUE_FALSE),
        shape("PORTCHANNEL_MEMBER", &[PORT_CHANNEL, PORT]),
    ]
}

fn switching(image: Image) -> Vec<Shape> {
    let lowest = if image.is_master() { 2 } else { 1 };
    vec![
        shape("VRF", &[Any]).may("vni", Number(0, MAX_VNI)).may("fallback", TRUE_FALSE),
        shape("VLAN", &[Named("Vlan", lowest, 4094)])
            .may("vlanid", Number(lowest, 4094))
            .may("dhcp_servers dhcpv6_servers", List)
            .may("mtu", Number(1, 9216))
            .may("admin_status", UP_DOWN)
            .may("description alias", Text(1, 255))
            .may("mac", Mac),
        shape("VLAN_MEMBER", &[VLAN, Key(&["PORT", "PORTCHANNEL"])])
            .must("tagging_mode", OneOf("tagged untagged priority_tagged")),
    ]
}

fn interfaces(image: Image) -> Vec<Shape> {
    let bare = |table, name| shape(table, &[name]).may("vrf_name", Key(&["VRF"])).may("nat_zone", Number(0, 3));
    let routed = |table, name| bare(table, name).may("ipv6_use_link_local_only", OneOf("enable disable"));
    let address = |table: &'static [&'static str]| {
        shape(table[0], &[Key(table), Prefix]).may("scope", OneOf("global local")).may("family", OneOf("IPv4 IPv6"))
    };
    let has_flag = image.gateway_dialect() == Some(GatewayDialect::InterfaceFlag);
    let gateway = has_flag.then(|| shape("SAG", &[OneOf("GLOBAL")]).may("gateway_mac", Mac));
    let shapes = [
        routed("INTERFACE", PORT),
        address(&["INTERFACE"]),
        routed("PORTCHANNEL_INTERFACE", PORT_CHANNEL),
        address(&["PORTCHANNEL_INTERFACE"]),
        bare("LOOPBACK_INTERFACE", Text(1, 15)),
        address(&["LOOPBACK_INTERFACE"]),
        routed("VLAN_INTERFACE", VLAN).may("proxy_arp grat_arp", OneOf("enabled disabled")).may_if(
            has_flag,
            "static_anycast_gateway",
            TRUE_FALSE,
        ),
        address(&["VLAN_INTERFACE"]).may_if(image.is_master(), "secondary", TRUE_FALSE),
    ];
    gateway.into_iter().chain(shapes).collect()
}

fn overlay(image: Image) -> Vec<Shape> {
    vec![
        shape("VXLAN_TUNNEL", &[Text(1, if image.is_master() { 15 } else { 10 })]).may("src_ip", Address),
        shape("VXLAN_EVPN_NVO", &[Any]).must("source_vtep", TUNNEL),
        // That the VLAN exists is not checked.
        shape("VXLAN_TUNNEL_MAP", &[TUNNEL, Any]).must("vlan", Named("Vlan", 1, 4094)).must("vni", Number(1, MAX_VNI)),
    ]
}

fn services(image: Image) -> Vec<Shape> {
    vec![
        shape("SNMP", &[OneOf("LOCATION")]).may("Location", Text(1, 255)),
        shape("SNMP", &[OneOf("CONTACT")]).may("Contact", Text(1, 255)),
        shape("SNMP_COMMUNITY", &[Text(4, 32)]).may("TYPE", OneOf("RO RW")),
        shape("NTP", &[OneOf("global")]).may("src_intf", Any).may("vrf", OneOf("default mgmt")).may_if(
            image >= Image::Community202311,
            "admin_state authentication dhcp server_role",
            Any,
        ),
        shape("NTP_SERVER", &[Any]).may_if(image.is_master(), "association_type iburst version key admin_state", Any),
        shape("SYSLOG_SERVER", &[if image.is_master() { Any } else { Address }])
            .may_if(!image.is_202111(), "source", Address)
            .may_if(!image.is_202111(), "port", Number(0, 65535))
            .may_if(!image.is_202111(), "vrf", Any)
            .may_if(image.is_master(), "protocol severity filter filter_regex", Any),
    ]
}

fn access_lists(_: Image) -> Vec<Shape> {
    vec![
        shape("ACL_TABLE", &[Any])
            .must("type", Any)
            .may("services ports", List)
            .may("stage", OneOf("ingress egress INGRESS EGRESS"))
            .may("policy_desc", Text(1, 255)),
        shape("ACL_RULE", &[Key(&["ACL_TABLE"]), Text(1, 255)])
            .must("PRIORITY", Number(0, 999_999))
            .may("PACKET_ACTION", OneOf("ACCEPT DROP FORWARD REDIRECT"))
            .may("SRC_IP DST_IP SRC_IPV6 DST_IPV6", Prefix)
            .may("L4_SRC_PORT L4_DST_PORT", Number(0, 65535))
            .may("IP_PROTOCOL", Number(1, 143))
            .may("IP_TYPE ETHER_TYPE TCP_FLAGS L4_SRC_PORT_RANGE L4_DST_PORT_RANGE DSCP ICMP_TYPE ICMP_CODE", Any),
    ]
}
