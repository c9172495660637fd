//! The single values of an intent.
//!
//! Invariant: every type here prints as one word from a fixed alphabet, or as one line for [`Text`]. That is what keeps
//! inventory text from becoming a shell word, an FRR line or an iptables flag.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use glebe_core::text::suggest;
use glebe_inventory::Value;
use ipnet::IpNet;

use super::variable::{Reader, Shape, Variable};

type Parsed<T> = Result<T, String>;

/// Implements [`Variable`] with a function from text to the value or a hint.
macro_rules! scalar {
    ($type:ty, $shape:expr, $parse:expr) => {
        impl Variable for $type {
            fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
                reader.scalar(value, &Self::shape(), |text| $parse(text.trim()))
            }

            fn shape() -> Shape {
                $shape
            }
        }
    };
}

/// Declares a wrapper that prints as what it wraps.
macro_rules! checked {
    ($(#[doc = $doc:literal] $name:ident($inner:ty), $what:literal, $parse:expr;)+) => {$(
        #[doc = $doc]
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($inner);

        impl std::ops::Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        scalar!($name, Shape::Text($what), |text| $parse(text).map($name));
    )+};
}

/// Declares an enum of words, which users may type in any case.
macro_rules! choice {
    ($($(#[doc = $doc:literal])+ $name:ident { $($variant:ident = $word:literal),+ })+) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $variant),+
        }

        impl $name {
            /// Every choice, after its word.
            pub const ALL: &[(&str, Self)] = &[$(($word, Self::$variant)),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word),+ })
            }
        }

        scalar!($name, Shape::Choice(&[$($word),+]), |text: &str| {
            $(if text.eq_ignore_ascii_case($word) { return Ok($name::$variant) })+
            Err(suggest(text, [$($word),+]))
        });
    )+};
}

/// A whole number in a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number<const LEAST: u32, const MOST: u32>(pub u32);

/// A VLAN id. SONiC keeps 1 for itself.
pub type Vid = Number<2, 4094>;
/// A VXLAN network identifier.
pub type Vni = Number<1, 16_777_215>;
/// An autonomous system number.
pub type Asn = Number<1, { u32::MAX }>;
/// The largest frame that an interface carries.
pub type Mtu = Number<68, 9216>;

impl<const LEAST: u32, const MOST: u32> fmt::Display for Number<LEAST, MOST> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const LEAST: u32, const MOST: u32> Variable for Number<LEAST, MOST> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        reader.scalar(value, &Self::shape(), |text| number(text.trim(), LEAST, MOST).map(Self))
    }

    fn shape() -> Shape {
        Shape::Number(LEAST.into(), MOST.into())
    }
}

fn number(text: &str, least: u32, most: u32) -> Parsed<u32> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err("Write it in decimal digits alone.".into());
    }
    if text.len() > 1 && text.starts_with('0') {
        return Err("Drop the leading zero, which Ansible takes for octal.".into());
    }
    text.parse().ok().filter(|n| (least..=most).contains(n)).ok_or_else(|| "Choose a number in that range.".into())
}

scalar!(bool, Shape::Flag, |text: &str| match text.to_ascii_lowercase().as_str() {
    "true" | "yes" | "on" => Ok(true),
    "false" | "no" | "off" => Ok(false),
    _ => Err("`yes`, `no`, `on` and `off` work too.".to_owned()),
});
scalar!(IpAddr, Shape::Text("an IP address"), address);
scalar!(Ipv4Addr, Shape::Text("an IPv4 address"), |text| match address(text)? {
    IpAddr::V4(address) => Ok(address),
    IpAddr::V6(_) => Err("IPv6 cannot be used here.".to_owned()),
});
scalar!(Ipv6Addr, Shape::Text("an IPv6 address"), |text| match address(text)? {
    IpAddr::V6(address) => Ok(address),
    IpAddr::V4(_) => Err("IPv4 cannot be used here.".to_owned()),
});

checked! {
    /// A host's name.
    Hostname(String), "a host name", |text| word(text, 63, ".-_");
    /// The name of a server, or its address.
    Server(String), "a host name or an IP address",
        |text| address(text).map(|address| address.to_string()).or_else(|_| word(text, 253, ".-"));
    /// A host as an inventory or a site names it.
    HostName(String), "a host's name", |text| word(text, 253, ".-_");
    /// A name that SONiC uses as a key.
    Name(String), "a name", |text| word(text, 64, ".-_");
    /// The name of a VTEP, which must leave room for a VLAN id in a kernel device's name.
    VtepName(String), "a name of at most 10 characters", |text| word(text, 10, "-_");
    /// The name of a VRF.
    VrfName(String), "a name that starts with `Vrf`", vrf_name;
    /// A front-panel port.
    PortName(String), "a port such as `Ethernet0`", |text| interface(text, &["Ethernet"]);
    /// A link aggregation group.
    PortChannelName(String), "a name such as `PortChannel01`", |text| interface(text, &["PortChannel"]);
    /// What a cable or a bundle of them plugs into.
    LinkName(String), "a port or a port channel", |text| interface(text, &["Ethernet", "PortChannel"]);
    /// An interface that is routed by itself.
    RoutedName(String), "a port, a port channel or a loopback",
        |text| interface(text, &["Ethernet", "PortChannel", "Loopback"]);
    /// Any interface that can have an address.
    InterfaceName(String), "an interface's name",
        |text| interface(text, &["Ethernet", "PortChannel", "Loopback", "Vlan", "eth"]);
    /// A way to split a port.
    BreakoutMode(String), "a mode such as `4x25G`", |text| word(text, 64, "[](),+");
    /// Megabits per second.
    Speed(u32), "a speed such as `25G` or `25000`", speed;
    /// A unicast MAC address, in lower case.
    Mac(String), "a MAC address", mac;
    /// An interface's address with the length of its network.
    Address(IpNet), "an address with a prefix length", interface_address;
    /// A network. A bare address is a network of one.
    Prefix(IpNet), "a network such as `192.0.2.0/24`", prefix;
    /// One line of free text.
    Text(String), "one line of text", line;
    /// A word that must not be shown.
    Password(String), "a password", |text| secret(text, 1, 80, "?");
    /// The secret that a switch shares with its TACACS+ or RADIUS servers.
    Passkey(String), "a shared secret", |text| secret(text, 1, 65, "#,");
    /// A BGP community.
    BgpCommunity(Tag), "a community such as `65000:100` or `no-export`", community;
    /// VLAN ids.
    VlanRanges(Vids), "VLAN ids such as `100,200-210`", vids;
    /// An SNMP community.
    Community(String), "an SNMP community", |text| secret(text, 4, 32, "'@,\\|");
    /// The AS of a BGP neighbour, in FRR's words.
    RemoteAs(String), "an AS number, `internal` or `external`", remote_as;
    /// A TCP or UDP port or a range of them.
    PortRange(Ports), "a port, or a range such as `8000-8080`", ports;
    /// A JSON pointer into Config DB.
    Pointer(String), "a path such as `/CRM/Config/colour`", pointer;
}

choice! {
    /// The family of SONiC images that a switch runs.
    Release {
        Ec202111 = "ec202111", Ec202211 = "ec202211", Community202211 = "202211", Community202305 = "202305",
        Community202311 = "202311", Community202405 = "202405", Community202411 = "202411", Community202505 = "202505",
        Community202511 = "202511", Master = "master"
    }
    /// Whether an interface is switched on.
    AdminStatus { Up = "up", Down = "down" }
    /// Forward error correction.
    Fec { Rs = "rs", Fc = "fc", None = "none", Auto = "auto" }
    /// How a VLAN's frames leave a member.
    Tagging { Tagged = "tagged", Untagged = "untagged", PriorityTagged = "priority_tagged" }
    /// Whether a feature is on.
    Status { Enable = "enable", Disable = "disable" }
    /// What BGP exchanges.
    Family { Ipv4 = "ipv4_unicast", Ipv6 = "ipv6_unicast", Evpn = "l2vpn_evpn" }
    /// What an SNMP community may do.
    Access { ReadOnly = "RO", ReadWrite = "RW" }
    /// A transport protocol.
    Protocol { Tcp = "tcp", Udp = "udp" }
    /// What a rule does with a packet.
    Action { Accept = "accept", Drop = "drop" }
    /// The VRFs in which a service can run.
    ServiceVrf { Default = "default", Mgmt = "mgmt" }
    /// What a list or a route map does with a route.
    Verdict { Permit = "permit", Deny = "deny" }
    /// Where routes that BGP passes on come from.
    RouteSource { Connected = "connected", Static = "static", Kernel = "kernel" }
    /// What `bgp` writes unasked.
    Implied {
        RedistributeConnected = "redistribute_connected", AdvertiseUnicast = "advertise_unicast",
        AdvertiseAllVni = "advertise_all_vni", LoopbackNetworks = "loopback_networks",
        LogNeighborChanges = "log_neighbor_changes", MultipathRelax = "multipath_relax",
        NoDefaultIpv4 = "no_default_ipv4_unicast", NoRequiredPolicy = "no_ebgp_requires_policy", RouterId = "router_id"
    }
    /// Who is asked about a user.
    AaaMethod { Local = "local", Tacacs = "tacacs+", Radius = "radius" }
    /// How a password travels to an AAA server.
    AuthType { Pap = "pap", Chap = "chap", MsChap = "mschap", MsChapV2 = "mschapv2", Login = "login" }
}

/// The 32 bits of a BGP community, which sort as FRR prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(u32);

const WELL_KNOWN: [(&str, u32); 5] = [
    ("graceful-shutdown", 0xffff_0000),
    ("blackhole", 0xffff_029a),
    ("no-export", 0xffff_ff01),
    ("no-advertise", 0xffff_ff02),
    ("local-AS", 0xffff_ff03),
];

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match WELL_KNOWN.iter().find(|(_, bits)| *bits == self.0) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{}:{}", self.0 >> 16, self.0 & 0xffff),
        }
    }
}

fn community(text: &str) -> Parsed<Tag> {
    let half = |text| number(text, 0, 65535).ok();
    let bits = text.split_once(':').and_then(|(asn, value)| Some(half(asn)? << 16 | half(value)?));
    let known = WELL_KNOWN.iter().find(|(name, its)| name.eq_ignore_ascii_case(text) || Some(*its) == bits);
    // FRR prints others of AS 65535 by names that differ between its versions.
    let tag = known.map(|(_, bits)| *bits).or(bits.filter(|bits| bits >> 16 < 65535)).map(Tag);
    let names = WELL_KNOWN.map(|(name, _)| name);
    tag.ok_or_else(|| format!("Each half has 16 bits, and AS 65535 is reserved. {}", suggest(text, names)))
}

/// Ranges of VLAN ids, each from its first to its last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vids(Vec<(u32, u32)>);

impl Vids {
    /// Each id, in the order of the text.
    pub fn each(&self) -> impl Iterator<Item = Vid> {
        self.0.iter().flat_map(|(first, last)| *first..=*last).map(Number)
    }
}

impl fmt::Display for Vids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range =
            |(first, last): &(u32, u32)| if first == last { first.to_string() } else { format!("{first}-{last}") };
        f.write_str(&self.0.iter().map(range).collect::<Vec<_>>().join(","))
    }
}

fn vids(text: &str) -> Parsed<Vids> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        number(first.trim(), 2, 4094).ok().zip(number(last.trim(), 2, 4094).ok()).filter(|(first, last)| first <= last)
    };
    let ranges = text.split(',').map(range).collect::<Option<_>>().map(Vids);
    let ranges = ranges.ok_or("Ids go from 2 to 4094, and a range from its lower end.")?;
    if ranges.each().nth(4093).is_some() { Err("It names some VLAN twice.".into()) } else { Ok(ranges) }
}

/// One end of a cable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    /// The switch, by its name in the inventory.
    pub switch: String,
    /// Its port.
    pub port: PortName,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.switch, self.port)
    }
}

scalar!(Endpoint, Shape::Text("a switch and a port, as in `Leaf01:Ethernet0`"), |text: &str| {
    let (switch, port) = text.rsplit_once(':').ok_or("Put a colon between the switch and its port.")?;
    let port = PortName(interface(port.trim(), &["Ethernet"])?);
    Ok(Endpoint { switch: word(switch.trim(), 253, ".-_")?, port })
});

/// The first and last port of a range. It prints as iptables does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ports(pub u32, pub u32);

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == self.1 { write!(f, "{}", self.0) } else { write!(f, "{}:{}", self.0, self.1) }
    }
}

fn word(text: &str, longest: usize, punctuation: &str) -> Parsed<String> {
    let fits = text.len() <= longest
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c));
    if fits {
        return Ok(text.to_owned());
    }
    Err(format!("Use at most {longest} letters, digits and `{punctuation}`, starting with a letter or a digit."))
}

fn vrf_name(text: &str) -> Parsed<String> {
    let name = word(text, 15, "-_")?;
    if name.len() > 3 && name.starts_with("Vrf") {
        return Ok(name);
    }
    Err("SONiC takes only names such as `Vrf_blue`. For the default VRF, leave the key out.".into())
}

fn interface(text: &str, kinds: &[&str]) -> Parsed<String> {
    let (kind, digits) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    match kinds.iter().find(|known| known.eq_ignore_ascii_case(kind)) {
        // `PortChannel01` and `PortChannel1` are different names; no other kind has leading zeros.
        Some(&kind)
            if (1..=4).contains(&digits.len()) && (kind == "PortChannel" || number(digits, 0, 9999).is_ok()) =>
        {
            Ok(format!("{kind}{digits}"))
        }
        _ => Err(format!("Write `{}` and then its number, as SONiC names it.", kinds.join("` or `"))),
    }
}

fn speed(text: &str) -> Parsed<u32> {
    match text.strip_suffix(['G', 'g']) {
        Some("2.5") => Ok(2500),
        Some(gigabits) => number(gigabits, 1, 1600).map(|gigabits| gigabits * 1000),
        None => number(text, 10, 1_600_000),
    }
    .map_err(|_| "A bare number counts megabits per second, up to 1600000.".into())
}

fn mac(text: &str) -> Parsed<String> {
    let octets: Vec<_> = text.split([':', '-']).collect();
    let is_octet = |octet: &&str| octet.len() == 2 && octet.bytes().all(|byte| byte.is_ascii_hexdigit());
    if octets.len() != 6 || !octets.iter().all(is_octet) {
        return Err("Write six pairs of hexadecimal digits, as in `02:00:00:00:00:01`.".into());
    }
    let is_group = octets.first().and_then(|first| u8::from_str_radix(first, 16).ok()).is_some_and(|n| n & 1 == 1);
    if is_group || octets.iter().all(|octet| *octet == "00") {
        return Err("It must be a unicast address: not all zeros, and with an even first byte.".into());
    }
    Ok(octets.join(":").to_ascii_lowercase())
}

fn address(text: &str) -> Parsed<IpAddr> {
    match text.parse::<IpAddr>() {
        Ok(address) if address.is_unspecified() || address.is_multicast() || address.is_loopback() => {
            Err("No interface on a network can have this address.".into())
        }
        Ok(address) => Ok(address),
        Err(_) if text.parse::<IpNet>().is_ok() => Err("Leave out the prefix length.".into()),
        Err(_) => Err("Write it as in `192.0.2.1` or `2001:db8::1`.".into()),
    }
}

/// Stricter than the library's own reading, which takes `010` for ten.
fn with_length(address: IpAddr, length: &str) -> Parsed<IpNet> {
    let longest = if address.is_ipv4() { 32 } else { 128 };
    let network = number(length, 0, longest).ok().and_then(|n| IpNet::new(address, n.try_into().ok()?).ok());
    network.ok_or_else(|| format!("The prefix length is a number of at most {longest}."))
}

fn interface_address(text: &str) -> Parsed<IpNet> {
    let (host, length) = text.split_once('/').ok_or("Add the prefix length, as in `192.0.2.1/24`.")?;
    let net = with_length(address(host)?, length)?;
    let is_edge = net.addr() == net.network() || net.addr() == net.broadcast();
    if net.prefix_len() == 0 || (net.addr().is_ipv4() && net.prefix_len() < 31 && is_edge) {
        return Err(format!("Name one host inside {}, not the network or its broadcast address.", net.trunc()));
    }
    Ok(net)
}

fn prefix(text: &str) -> Parsed<IpNet> {
    let (host, length) = text.split_once('/').map_or((text, None), |(host, length)| (host, Some(length)));
    let host: IpAddr = host.parse().map_err(|_| "Write it as in `192.0.2.0/24` or `2001:db8::/32`.")?;
    let net = length.map_or(Ok(host.into()), |length| with_length(host, length))?;
    if net == net.trunc() { Ok(net) } else { Err(format!("It has host bits set. Did you mean {}?", net.trunc())) }
}

fn line(text: &str) -> Parsed<String> {
    if text.is_empty() || text.len() > 255 || text.contains(|c: char| c.is_control() || "\u{2028}\u{2029}".contains(c))
    {
        return Err("Use 1 to 255 bytes, with no line break or other control character.".into());
    }
    Ok(text.to_owned())
}

fn secret(text: &str, shortest: usize, longest: usize, forbidden: &str) -> Parsed<String> {
    let fits = (shortest..=longest).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_graphic() && !forbidden.contains(c));
    if fits {
        return Ok(text.to_owned());
    }
    Err(format!("Use {shortest} to {longest} ASCII characters, with no space and none of `{forbidden}`."))
}

fn remote_as(text: &str) -> Parsed<String> {
    let word = text.to_ascii_lowercase();
    if word == "internal" || word == "external" { Ok(word) } else { number(text, 1, u32::MAX).map(|n| n.to_string()) }
}

fn ports(text: &str) -> Parsed<Ports> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    match (number(first.trim(), 1, 65535), number(last.trim(), 1, 65535)) {
        (Ok(first), Ok(last)) if first <= last => Ok(Ports(first, last)),
        _ => Err("Ports go from 1 to 65535, and a range from its lower end.".into()),
    }
}

fn pointer(text: &str) -> Parsed<String> {
    if text.is_empty() || (text.starts_with('/') && line(text).is_ok()) {
        return Ok(text.to_owned());
    }
    Err("Start it with `/` and a table's name. An empty text stands for everything.".into())
}
