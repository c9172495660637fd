//! The queries of the `ipaddr` filter. Where one has no answer it gives null or `false`, whichever Ansible gives.

use std::net::IpAddr;

use minijinja::{Error, State, Value};

use super::address::{Address, bits, like};
use super::environment::invalid;
use super::toolkit::{is_list, items, whole_number};

/// What IANA's registries of special-purpose addresses mark as not globally reachable, and the exceptions within.
const NOT_GLOBAL: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "240.0.0.0/4",
    "::/127",
    "::ffff:0:0/96",
    "64:ff9b:1::/48",
    "100::/64",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "fc00::/7",
    "fe80::/10",
];
const GLOBAL_WITHIN: &[&str] = &[
    "192.0.0.9/32",
    "192.0.0.10/32",
    "2001:1::1/128",
    "2001:1::2/128",
    "2001:3::/32",
    "2001:4:112::/48",
    "2001:20::/28",
    "2001:30::/28",
];

/// What is no address gives `false`, and a list loses the items whose answer is not true.
pub(super) fn ipaddr(
    state: &State,
    value: &Value,
    query: Option<&Value>,
    family: fn(&IpAddr) -> bool,
) -> Result<Value, Error> {
    let query = query.map(Value::to_string).unwrap_or_default();
    let answer = |item: &Value| match Address::of(item).filter(|address| family(&address.net.addr())) {
        Some(address) => ask(address, item, &query),
        None => Ok(false.into()),
    };
    if is_list(value) {
        return items(state, value)?.iter().map(answer).filter(|it| it.as_ref().map_or(true, Value::is_true)).collect();
    }
    answer(value)
}

fn text(answer: Option<impl ToString>) -> Value {
    answer.map_or(().into(), |answer| answer.to_string().into())
}

fn ask(address: Address, as_given: &Value, query: &str) -> Result<Value, Error> {
    if let Some(answer) = spelling(address, query).or_else(|| measure(address, query)) {
        return Ok(answer);
    }
    if let Some(is_of_class) = class(address, query) {
        return Ok(if is_of_class { as_given.clone() } else { ().into() });
    }
    if query == "peer" || query.ends_with("_usable") {
        return neighbour(address, query);
    }
    let net = address.net;
    Ok(match (query, whole_number(&query.into())) {
        (_, Some(_)) if address.host_bits() == 0 => address.to_string().into(),
        (_, Some(position)) => {
            address.nth(position).map_or(false.into(), |it| format!("{it}/{}", net.prefix_len()).into())
        }
        ("ipv4" | "v4", _) | ("wrap", _) if net.addr().is_ipv4() => as_given.clone(),
        ("ipv6" | "v6", _) if net.addr().is_ipv6() => as_given.clone(),
        ("ipv6" | "v6", _) => format!("::ffff:{}/{}", net.addr(), net.prefix_len() + 96).into(),
        ("ipv4" | "v4", _) => match (net.addr().to_canonical(), net.prefix_len().checked_sub(96)) {
            (IpAddr::V4(inner), Some(length)) => format!("{inner}/{length}").into(),
            _ => false.into(),
        },
        ("wrap", _) => address.to_string().replacen(&net.addr().to_string(), &format!("[{}]", net.addr()), 1).into(),
        _ => match Address::parse(query) {
            Some(outer) if outer.net.contains(&net) => as_given.clone(),
            Some(_) => ().into(),
            None => return Err(unknown(query)),
        },
    })
}

fn unknown(query: &str) -> Error {
    invalid(format!("`ipaddr` has no query `{query}`"))
}

/// The address or its network, written in some way.
fn spelling(address: Address, query: &str) -> Option<Value> {
    let (net, host_bits) = (address.net, address.host_bits());
    let is_host = host_bits < 2 || !address.is_network();
    Some(match query {
        "" => address.to_string().into(),
        "address" | "ip" => text((is_host || net.addr().is_ipv6()).then(|| net.addr())),
        "host" => text(is_host.then_some(net)),
        "ip/prefix" => text((is_host && host_bits > 0).then_some(net)),
        "ip_netmask" => text((is_host && host_bits > 0).then(|| format!("{} {}", net.addr(), net.netmask()))),
        "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
            if host_bits > 1 && [net.network(), net.broadcast()].contains(&net.addr()) {
                false.into()
            } else {
                text(Some(net))
            }
        }
        "cidr" => text(Some(net)),
        "net" => text(address.is_network().then_some(net)),
        "subnet" | "network/prefix" => text(Some(net.trunc())),
        "network" | "network_id" => text(Some(net.network())),
        "broadcast" => text((host_bits > 1).then(|| net.broadcast())),
        "netmask" => text(Some(net.netmask())),
        "hostmask" | "wildcard" => text(Some(net.hostmask())),
        "network_netmask" => format!("{} {}", net.network(), net.netmask()).into(),
        "network_wildcard" => format!("{} {}", net.network(), net.hostmask()).into(),
        "revdns" => reverse_name(net.addr()).into(),
        _ => return None,
    })
}

fn reverse_name(address: IpAddr) -> String {
    match address {
        IpAddr::V4(v4) => {
            v4.octets().iter().rev().map(|octet| format!("{octet}.")).collect::<String>() + "in-addr.arpa."
        }
        IpAddr::V6(v6) => {
            format!("{:032x}", v6.to_bits()).chars().rev().flat_map(|c| [c, '.']).collect::<String>() + "ip6.arpa."
        }
    }
}

fn measure(address: Address, query: &str) -> Option<Value> {
    let (net, size) = (address.net, 1_u128.checked_shl(address.host_bits().into()));
    Some(match query {
        "bool" => true.into(),
        "prefix" => net.prefix_len().into(),
        "version" => if net.addr().is_ipv4() { 4 } else { 6 }.into(),
        "type" => if address.is_network() { "network" } else { "address" }.into(),
        "int" if address.has_prefix => format!("{}/{}", bits(net.addr()), net.prefix_len()).into(),
        "int" => bits(net.addr()).into(),
        "size" => size?.into(),
        "size_usable" => address.usable().map_or(0, |(first, last)| bits(last) - bits(first) + 1).into(),
        _ => return None,
    })
}

fn class(address: Address, query: &str) -> Option<bool> {
    let ip = address.net.addr();
    let is_global = || !address.is_in(NOT_GLOBAL) || address.is_in(GLOBAL_WITHIN);
    Some(match query {
        "private" => !is_global(),
        "public" => is_global() && !ip.is_multicast() && ipnet::ip_mask_to_prefix(ip).is_err(),
        "loopback" | "lo" => ip.is_loopback(),
        "multicast" => ip.is_multicast(),
        "unicast" => !ip.is_multicast(),
        "link-local" => address.is_in(&["169.254.0.0/16", "fe80::/10"]),
        _ => return None,
    })
}

/// Another address of the same network.
fn neighbour(address: Address, query: &str) -> Result<Value, Error> {
    let (ip, usable) = (address.net.addr(), address.usable());
    let found = match query {
        "first_usable" => text(usable.map(|(first, _)| first)),
        "last_usable" => text(usable.map(|(_, last)| last)),
        "range_usable" => text(usable.map(|(first, last)| format!("{first}-{last}"))),
        "next_usable" => text(address.usable_at(1)),
        "previous_usable" => text(address.usable_at(-1)),
        "peer" => match (address.host_bits(), address.usable_at(0)) {
            (host_bits @ (1 | 2), Some(_)) => text(like(ip, bits(ip) ^ ((1 << host_bits) - 1))),
            _ => return Err(invalid("`peer` needs a host's address in a network of two or four, such as a /31")),
        },
        _ => return Err(unknown(query)),
    };
    if address.has_prefix {
        Ok(found)
    } else {
        Err(invalid(format!("`{query}` needs an address with a prefix length")))
    }
}
