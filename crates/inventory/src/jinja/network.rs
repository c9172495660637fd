//! The filters and tests of the `ansible.utils` collection, with which inventories number their links and loopbacks.

use std::net::IpAddr;

use ipnet::IpNet;
use minijinja::{Environment, Error, State, Value};

use super::address::{Address, bits, like, offset};
use super::environment::invalid;
use super::ipaddr::ipaddr;
use super::toolkit::{NETWORK, add_filters, add_tests, is_list, items, whole_number};

pub(super) fn register(environment: &mut Environment<'static>) {
    let only = |family: fn(&IpAddr) -> bool| {
        Value::from_function(move |state: &State, value: &Value, query: Option<Value>| {
            ipaddr(state, value, query.as_ref(), family)
        })
    };
    let filters = [
        ("cidr_merge", Value::from_function(cidr_merge)),
        ("hwaddr", Value::from_function(hwaddr)),
        ("macaddr", Value::from_function(hwaddr)),
        ("ipaddr", only(|_| true)),
        ("ipv4", only(IpAddr::is_ipv4)),
        ("ipv6", only(IpAddr::is_ipv6)),
        ("ipmath", Value::from_function(ipmath)),
        ("ipsubnet", Value::from_function(ipsubnet)),
        ("ipwrap", Value::from_function(ipwrap)),
        ("network_in_network", Value::from_function(|outer: &Value, inner: &Value| is_within(inner, outer))),
        ("next_nth_usable", Value::from_function(|from: &Value, count: i64| nth_usable(from, count.into()))),
        ("previous_nth_usable", Value::from_function(|from: &Value, count: i64| nth_usable(from, -i128::from(count)))),
        ("nthhost", Value::from_function(nthhost)),
    ];
    add_filters(environment, NETWORK, filters);

    let written = |test: fn(Address) -> bool| {
        Value::from_function(move |value: &Value| {
            value.as_str().and_then(Address::parse).is_some_and(|it| test(it) && value.to_string().contains(['.', ':']))
        })
    };
    let tests = [
        ("in_network", Value::from_function(is_within)),
        ("subnet_of", Value::from_function(is_within)),
        ("supernet_of", Value::from_function(|outer: &Value, inner: &Value| is_within(inner, outer))),
        ("ip", written(|it| it.net == it.net.trunc())),
        ("ip_address", written(|it| !it.has_prefix)),
        ("ipv4", written(|it| it.net == it.net.trunc() && it.net.addr().is_ipv4())),
        ("ipv6", written(|it| it.net == it.net.trunc() && it.net.addr().is_ipv6())),
        ("ipv4_address", written(|it| !it.has_prefix && it.net.addr().is_ipv4())),
        ("ipv6_address", written(|it| !it.has_prefix && it.net.addr().is_ipv6())),
    ];
    add_tests(environment, NETWORK, tests);
}

fn is_within(inner: &Value, outer: &Value) -> bool {
    Address::of(inner).zip(Address::of(outer)).is_some_and(|(inner, outer)| outer.net.contains(&inner.net))
}

fn ipmath(address: &Value, amount: &Value) -> Result<String, Error> {
    let sum = Address::of(address).zip(whole_number(amount)).and_then(|(it, amount)| offset(it.net.addr(), amount));
    sum.map(|sum| sum.to_string())
        .ok_or_else(|| invalid("`ipmath` needs an address and a number that keeps it in range"))
}

fn nthhost(network: &Value, position: &Value) -> Result<String, Error> {
    let host = Address::of(network).zip(whole_number(position)).and_then(|(network, position)| network.nth(position));
    host.map(|host| host.to_string()).ok_or_else(|| invalid("`nthhost` needs a network and a position inside it"))
}

fn nth_usable(from: &Value, distance: i128) -> Value {
    Address::of(from).map_or(false.into(), |from| from.usable_at(distance).map(|found| found.to_string()).into())
}

fn ipwrap(state: &State, value: &Value) -> Result<Value, Error> {
    let wrap = |item: &Value| match Address::of(item) {
        Some(_) => ipaddr(state, item, Some(&"wrap".into()), |_| true),
        None => Ok(item.clone()),
    };
    if is_list(value) { items(state, value)?.iter().map(wrap).collect() } else { wrap(value) }
}

fn ipsubnet(value: &Value, query: Option<&Value>, index: Option<&Value>) -> Result<Value, Error> {
    let Some(net) = Address::of(value).map(|address| address.net.trunc()) else { return Ok(false.into()) };
    let Some(query) = query else { return Ok(net.to_string().into()) };
    let Some(length) = whole_number(query) else { return position_in(net, query) };
    let Some(length) = u8::try_from(length).ok().filter(|length| *length <= net.max_prefix_len()) else {
        return Ok(false.into());
    };
    let index = index.map(|it| whole_number(it).ok_or_else(|| invalid("the index of `ipsubnet` must be a number")));
    let found = if net.prefix_len() == net.max_prefix_len() {
        // The networks around a single address, from the one of this length to the smallest.
        let index = index.transpose()?.unwrap_or_default();
        let from = if index < 0 { net.max_prefix_len() } else { length };
        let around = u8::try_from(index.saturating_add(from.into()))
            .ok()
            .filter(|it| (length..net.max_prefix_len()).contains(it));
        around.and_then(|length| IpNet::new(net.addr(), length).ok())
    } else {
        let count = length.checked_sub(net.prefix_len()).and_then(|extra| 1_u128.checked_shl(extra.into()));
        let count =
            count.ok_or_else(|| invalid(format!("`ipsubnet` cannot cut a /{length} from a /{}", net.prefix_len())))?;
        let Some(index) = index.transpose()? else { return Ok(count.to_string().into()) };
        let index = if index < 0 { count } else { 0 }.checked_add_signed(index).filter(|index| *index < count);
        let start = |index: u128| bits(net.addr()) + index.unbounded_shl((net.max_prefix_len() - length).into());
        index.and_then(|index| IpNet::new(like(net.addr(), start(index))?, length).ok())
    };
    Ok(found.map_or(false.into(), |subnet| subnet.trunc().to_string().into()))
}

/// Which of the subnets of its size `net` is, counted from 1.
fn position_in(net: IpNet, outer: &Value) -> Result<Value, Error> {
    let outer = Address::of(outer).map(|outer| outer.net).filter(|outer| outer.contains(&net));
    let outer =
        outer.ok_or_else(|| invalid("`ipsubnet` needs a prefix length, or a network that holds the address"))?;
    let before =
        (bits(net.addr()) - bits(outer.network())).unbounded_shr((net.max_prefix_len() - net.prefix_len()).into());
    Ok(before.saturating_add(1).to_string().into())
}

fn cidr_merge(state: &State, list: &Value, action: Option<&str>) -> Result<Value, Error> {
    let nets: Option<Vec<_>> = items(state, list)?.iter().map(|item| Some(Address::of(item)?.net)).collect();
    let nets = nets.ok_or_else(|| invalid("`cidr_merge` needs a list of addresses and networks"))?;
    match (action.unwrap_or("merge"), &nets[..]) {
        ("merge", _) => Ok(IpNet::aggregate(&nets).iter().map(IpNet::to_string).collect()),
        ("span", [] | [_]) => Ok(nets.first().map(IpNet::to_string).into()),
        ("span", [first, ..]) => std::iter::successors(Some(first.trunc()), IpNet::supernet)
            .find(|span| nets.iter().all(|net| span.contains(net)))
            .map(|span| span.to_string().into())
            .ok_or_else(|| invalid("`cidr_merge` cannot span both IPv4 and IPv6")),
        _ => Err(invalid("the action of `cidr_merge` is `merge` or `span`")),
    }
}

fn hwaddr(text: String, style: Option<&str>) -> Result<Value, Error> {
    let groups: Vec<_> = text.split([':', '-', '.']).collect();
    let width = 12 / groups.len();
    let fits = |group: &&str| (1..=width).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_hexdigit());
    let digits: String = groups.iter().map(|group| format!("{:0>width$}", group.to_lowercase())).collect();
    let is_mac =
        digits.len() == 12 && groups.iter().all(fits) && groups.len() != 4 && (groups.len() > 1 || text.len() == 12);
    let pieces = |size: usize| (0..12).step_by(size).map(|at| &digits[at..at + size]).collect::<Vec<_>>();
    Ok(match style.unwrap_or_default() {
        "" => is_mac.then_some(text.as_str()).into(),
        "bool" => is_mac.then_some(true).into(),
        _ if !is_mac => return Err(invalid("`hwaddr` needs a MAC address")),
        "bare" => digits.to_uppercase().into(),
        "int" => u64::from_str_radix(&digits, 16).ok().into(),
        "cisco" => pieces(4).join(".").into(),
        "linux" => pieces(2).join(":").into(),
        "unix" => pieces(2).iter().map(|it| it.strip_prefix('0').unwrap_or(it)).collect::<Vec<_>>().join(":").into(),
        "eui48" | "win" => pieces(2).join("-").to_uppercase().into(),
        "pgsql" | "postgresql" | "psql" => pieces(6).join(":").into(),
        other => return Err(invalid(format!("`hwaddr` has no style `{other}`"))),
    })
}
