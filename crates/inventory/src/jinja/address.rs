//! An address with its network, as the filters of `ansible.utils` read it, and the arithmetic on it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use minijinja::Value;

use super::environment::is_collection;

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub net: IpNet,
    /// `10.0.0.1` and `10.0.0.1/32` get different answers.
    pub has_prefix: bool,
}

impl Address {
    /// Also reads a netmask or a wildcard for the prefix length, and a number for the address.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/').map_or((text, None), |(address, prefix)| (address, Some(prefix)));
        let numbered = || {
            let bits: u128 = address.parse().ok().filter(|_| !address.starts_with('+'))?;
            Some(u32::try_from(bits).map_or(Ipv6Addr::from_bits(bits).into(), |bits| Ipv4Addr::from_bits(bits).into()))
        };
        let address: IpAddr = address.parse().ok().or_else(numbered)?;
        let net = match prefix.map(|prefix| (prefix.parse::<u8>(), prefix.parse::<IpAddr>())) {
            None => address.into(),
            Some((Ok(length), _)) => IpNet::new(address, length).ok()?,
            Some((_, Ok(mask))) => {
                let inverse = || like(mask, bits(mask) ^ u128::from(u32::MAX)).filter(IpAddr::is_ipv4);
                IpNet::with_netmask(address, mask).ok().or_else(|| IpNet::with_netmask(address, inverse()?).ok())?
            }
            Some(_) => return None,
        };
        Some(Self { net, has_prefix: prefix.is_some() })
    }

    pub fn of(value: &Value) -> Option<Self> {
        (value.is_true() && !is_collection(value)).then(|| Self::parse(&value.to_string())).flatten()
    }

    pub fn host_bits(self) -> u8 {
        self.net.max_prefix_len() - self.net.prefix_len()
    }

    /// Whether it names a network rather than a host in one.
    pub fn is_network(self) -> bool {
        self.host_bits() > 0 && self.net.addr() == self.net.network()
    }

    /// Counts from the network's first address or, if negative, back from its end.
    pub fn nth(self, position: i128) -> Option<IpAddr> {
        let (from, by) =
            if position < 0 { (self.net.broadcast(), position + 1) } else { (self.net.network(), position) };
        offset(from, by).filter(|address| self.net.contains(address))
    }

    /// The first and the last address that a host can have. A network of one address has none.
    pub fn usable(self) -> Option<(IpAddr, IpAddr)> {
        match self.host_bits() {
            0 => None,
            1 => self.nth(0).zip(self.nth(1)),
            _ => self.nth(1).zip(self.nth(-2)),
        }
    }

    pub fn usable_at(self, distance: i128) -> Option<IpAddr> {
        let (first, last) = self.usable()?;
        offset(self.net.addr(), distance).filter(|address| (first..=last).contains(address))
    }

    pub fn is_in(self, networks: &[&str]) -> bool {
        networks.iter().filter_map(|network| network.parse::<IpNet>().ok()).any(|it| it.contains(&self.net.addr()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_prefix { self.net.fmt(f) } else { self.net.addr().fmt(f) }
    }
}

pub(super) fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(v4) => v4.to_bits().into(),
        IpAddr::V6(v6) => v6.to_bits(),
    }
}

/// The address with these bits, in the family of `model`.
pub(super) fn like(model: IpAddr, bits: u128) -> Option<IpAddr> {
    Some(if model.is_ipv4() {
        Ipv4Addr::from_bits(bits.try_into().ok()?).into()
    } else {
        Ipv6Addr::from_bits(bits).into()
    })
}

pub(super) fn offset(address: IpAddr, by: i128) -> Option<IpAddr> {
    like(address, bits(address).checked_add_signed(by)?)
}
