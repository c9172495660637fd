//! `sag`: the static anycast gateway, in both of SONiC's dialects.

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::{Image, SagDialect};
use crate::intent::{Address, At, Intent, Mac, Status, Vid, section};
use crate::render::config_db::row;

section! {
    /// The static anycast gateway.
    Sag {
        /// The MAC address with which every leaf answers.
        gwmac: Option<At<Mac>>,
        /// The gateways of each VLAN.
        vlans: Vec<Gateway>,
        /// The IPv4 gateways.
        ipv4: Option<SagFamily>,
        /// The IPv6 gateways.
        ipv6: Option<SagFamily>,
    }

    /// The anycast gateways of one address family.
    SagFamily {
        /// If left out, `enable` where there are gateways of this family.
        status: Option<Status>,
        /// The same as `sag.vlans`.
        vlans: Vec<Gateway>,
    }

    /// The anycast gateways of one VLAN.
    Gateway {
        /// The VLAN, which must be in `vlan_interfaces`.
        vid: At<Vid>,
        /// The gateways' addresses.
        ipaddr_list: Vec<At<Address>>,
    }
}

impl Sag {
    /// Every gateway as written, whichever key it is under.
    pub fn declared(&self) -> impl Iterator<Item = &Gateway> {
        self.vlans.iter().chain([&self.ipv4, &self.ipv6].into_iter().flatten().flat_map(|family| &family.vlans))
    }

    /// Every gateway address with its VLAN.
    pub fn addresses(&self) -> impl Iterator<Item = (Vid, &At<Address>)> {
        self.declared().flat_map(|gateway| gateway.ipaddr_list.iter().map(|address| (*gateway.vid, address)))
    }

    /// Whether the gateways of one family answer.
    pub fn is_enabled(&self, ipv4: bool) -> bool {
        match if ipv4 { &self.ipv4 } else { &self.ipv6 }.as_ref().and_then(|family| family.status) {
            Some(status) => status == Status::Enable,
            None => self.addresses().any(|(_, address)| address.addr().is_ipv4() == ipv4),
        }
    }
}

impl Section for At<Sag> {
    fn tables(&self) -> &'static [&'static str] {
        &["SAG", "SAG_GLOBAL"]
    }

    fn write_rows(&self, _: &Intent, image: Image, db: &mut ConfigDb) {
        match image.sag_dialect() {
            Some(SagDialect::Edgecore) => edgecore_gateways(self, db),
            Some(SagDialect::Community) => community_gateways(self, db),
            None => {}
        }
    }
}

fn edgecore_gateways(sag: &Sag, db: &mut ConfigDb) {
    let Some(mac) = sag.gwmac.as_deref() else { return };
    row(db, "SAG_GLOBAL", "IP").set("gwmac", mac);
    for (family, ipv4, declared) in [("IPv4", true, &sag.ipv4), ("IPv6", false, &sag.ipv6)] {
        let status =
            if sag.is_enabled(ipv4) { Some(Status::Enable) } else { declared.as_ref().and_then(|it| it.status) };
        row(db, "SAG_GLOBAL", "IP").maybe(family, status);
        for gateway in sag.declared() {
            let ours =
                sag.addresses().filter(|(vid, address)| *vid == *gateway.vid && address.addr().is_ipv4() == ipv4);
            row(db, "SAG", format_args!("Vlan{}|{family}", *gateway.vid))
                .list("gwip", ours.map(|(_, address)| &**address));
        }
    }
}

fn community_gateways(sag: &Sag, db: &mut ConfigDb) {
    row(db, "SAG", "GLOBAL").maybe("gateway_mac", sag.gwmac.as_deref());
    // This dialect has no switch for a family, so a disabled one has no addresses.
    for (vid, address) in sag.addresses().filter(|(_, address)| sag.is_enabled(address.addr().is_ipv4())) {
        row(db, "VLAN_INTERFACE", format_args!("Vlan{vid}")).set("static_anycast_gateway", true);
        row(db, "VLAN_INTERFACE", format_args!("Vlan{vid}|{}", **address)).exists();
    }
}
