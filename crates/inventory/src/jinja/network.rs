//! The address arithmetic of the `ansible.utils` collection, with which inventories number their links and loopbacks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use minijinja::{Environment, Error, Value};

use super::environment::{invalid, is_collection};
use super::filters::add_filters;

pub(super) fn register(environment: &mut Environment<'static>) {
    let only = |family: fn(&IpAddr) -> bool| {
        Value::from_function(move |value: &Value, query: Option<Value>| ipaddr(value, query.as_ref(), family))
    };
    let filters = [
        ("ipaddr", only(|_| true)),
        ("ipv4", only(IpAddr::is_ipv4)),
        ("ipv6", only(IpAddr::is_ipv6)),
        ("ipmath", Value::from_function(ipmath)),
        ("nthhost", Value::from_function(nthhost)),
    ];
    add_filters(environment, "ansible.utils", filters);
}

fn parse(text: &str) -> Option<IpNet> {
    let with_netmask = || {
        let (address, netmask) = text.split_once('/')?;
        IpNet::with_netmask(address.parse().ok()?, netmask.parse().ok()?).ok()
    };
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from)).or_else(with_netmask)
}

fn offset(address: IpAddr, by: i64) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(v4) => Ipv4Addr::from_bits(i64::from(v4.to_bits()).checked_add(by)?.try_into().ok()?).into(),
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits().checked_add_signed(by.into())?).into(),
    })
}

/// Counts from the network's first address or, if negative, back from its end.
fn nth(network: IpNet, position: i64) -> Option<IpAddr> {
    let address =
        if position < 0 { offset(network.broadcast(), position + 1) } else { offset(network.network(), position) };
    address.filter(|address| network.contains(address))
}

fn whole_number(value: &Value) -> Option<i64> {
    value.to_string().parse().ok()
}

fn ipmath(address: &str, amount: &Value) -> Result<String, Error> {
    let sum = parse(address).zip(whole_number(amount)).and_then(|(network, amount)| offset(network.addr(), amount));
    sum.map(|sum| sum.to_string())
        .ok_or_else(|| invalid("`ipmath` needs an address and a number that keeps it in range"))
}

fn nthhost(network: &str, position: &Value) -> Result<String, Error> {
    let host = parse(network).zip(whole_number(position)).and_then(|(network, position)| nth(network, position));
    host.map(|host| host.to_string()).ok_or_else(|| invalid("`nthhost` needs a network and a position inside it"))
}

/// As in Ansible, what is no address gives `false`, and a list loses the items whose answer is not true.
fn ipaddr(value: &Value, query: Option<&Value>, family: fn(&IpAddr) -> bool) -> Result<Value, Error> {
    let answer = |item: &Value| match item.as_str().and_then(parse).filter(|network| family(&network.addr())) {
        Some(network) => ask(network, item.as_str().is_some_and(|text| text.contains('/')), query),
        None => Ok(false.into()),
    };
    if is_collection(value) {
        let answers = value.try_iter()?.map(|item| answer(&item));
        return answers.filter(|answer| answer.as_ref().map_or(true, Value::is_true)).collect();
    }
    answer(value)
}

fn ask(network: IpNet, has_prefix: bool, query: Option<&Value>) -> Result<Value, Error> {
    let itself = || if has_prefix { network.to_string() } else { network.addr().to_string() };
    let Some(query) = query else { return Ok(itself().into()) };
    if let Some(position) = whole_number(query) {
        if network.prefix_len() == network.max_prefix_len() {
            return Ok(itself().into());
        }
        let address = nth(network, position);
        return Ok(address.map_or(false.into(), |address| format!("{address}/{}", network.prefix_len()).into()));
    }
    let is_no_host = network.addr().is_ipv4() && network.prefix_len() < 31 && network.addr() == network.network();
    let text = match query.as_str().unwrap_or_default() {
        "address" if is_no_host => return Ok(().into()),
        "address" => network.addr().to_string(),
        "network" => network.network().to_string(),
        "netmask" => network.netmask().to_string(),
        "subnet" | "network/prefix" => network.trunc().to_string(),
        "prefix" => return Ok(network.prefix_len().into()),
        _ => return Err(invalid("the queries are a number, `address`, `network`, `netmask`, `prefix` and `subnet`")),
    };
    Ok(text.into())
}
