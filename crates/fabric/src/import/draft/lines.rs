//! Looks lines up in one block of FRR's configuration.

use crate::frr::FrrConfig;

pub const IPV4: &str = "ipv4_unicast";
pub const IPV6: &str = "ipv6_unicast";
pub const EVPN: &str = "l2vpn_evpn";
pub const FAMILIES: [&str; 3] = [IPV4, IPV6, EVPN];

pub fn has(block: &FrrConfig, wanted: &str) -> bool {
    inside(block, wanted).is_some()
}

/// The rest of each line that begins with `start`.
pub fn after<'a>(block: &'a FrrConfig, start: &str) -> Vec<&'a str> {
    block.lines().filter_map(|(line, _)| line.strip_prefix(start)).collect()
}

/// The rest of the first line that begins with `start`.
pub fn value<'a>(block: &'a FrrConfig, start: &str) -> Option<&'a str> {
    block.lines().find_map(|(line, _)| line.strip_prefix(start))
}

pub fn inside<'a>(block: &'a FrrConfig, opening: &str) -> Option<&'a FrrConfig> {
    block.lines().find(|(line, _)| *line == opening).map(|(_, inner)| inner)
}

/// The line that opens the block of a family, which is named as the variables and Config DB name it.
pub fn opening(family: &str) -> String {
    format!("address-family {}", family.replace('_', " "))
}

/// The rest of each line that begins with `start` in one family of a BGP instance.
pub fn in_family<'a>(instance: &'a FrrConfig, family: &str, start: &str) -> Vec<&'a str> {
    inside(instance, &opening(family)).map(|block| after(block, start)).unwrap_or_default()
}
