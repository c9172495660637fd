//! What a switch holds because its image put it there. A replacement has it too, so an inventory does not repeat it.

use super::takeover::runs_frrcfgd;
use crate::configdb::{ConfigDb, address_of, head};
use crate::image::Image;
use crate::plan::{is_sonics_own, placeholders};

/// The fields of `NTP|global` as a first boot writes them.
const NTP: [(&str, &str); 5] = [
    ("admin_state", "enabled"),
    ("authentication", "disabled"),
    ("dhcp", "enabled"),
    ("server_role", "disabled"),
    ("vrf", "default"),
];

/// `db` without the factory's settings in tables that operators write too.
pub fn operators_part(db: &ConfigDb, image: Image) -> ConfigDb {
    let mut rest = db.clone();
    for (field, value) in NTP.into_iter().chain(image.default_ntp_source().map(|source| ("src_intf", source))) {
        if db.get("NTP", "global", field) == Some(value) {
            rest.unset("NTP", "global", field);
        }
    }
    rest.remove_where("NTP", |_, row| row.is_empty());
    placeholders(db).iter().for_each(|placeholder| placeholder.remove_from(&mut rest));
    rest
}

/// Whether the image would give FRR this line by itself, on a switch with `db`.
pub fn is_stock_line(path: &[&str], db: &ConfigDb) -> bool {
    if !path.first().is_some_and(|line| line.contains("route-map RM_SET_SRC")) {
        return is_sonics_own(path);
    }
    // bgpcfgd writes one such map for each family of Loopback0, in every routing mode. frrcfgd runs in its place.
    let runs_bgpcfgd = !runs_frrcfgd(db);
    let loopback = db.table("LOOPBACK_INTERFACE").filter(|(key, _)| runs_bgpcfgd && head(key) == "Loopback0");
    loopback.filter_map(|(key, _)| Some(address_of(key)?.addr())).any(|address| {
        let (family, map) = if address.is_ipv4() { ("ip", "RM_SET_SRC") } else { ("ipv6", "RM_SET_SRC6") };
        let (block, source) = (format!("route-map {map} permit 10"), format!("set src {address}"));
        path == [&block] || path == [&block, &source] || path == [format!("{family} protocol bgp route-map {map}")]
    })
}
