//! `vxlan`: the tunnel endpoint, and which VNI carries which VLAN.

use std::net::Ipv4Addr;

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{At, Intent, Name, Vid, Vni, VtepName, section};
use crate::render::config_db::row;

/// Holds `vxlan.address`.
pub const VTEP_LOOPBACK: &str = "Loopback255";

section! {
    /// The VXLAN tunnel endpoint.
    Vxlan {
        /// The endpoint's name.
        vtep: Option<At<VtepName>>,
        /// Its address; `router_id` if left out. An MC-LAG pair shares one. It goes on `Loopback255`, unless another has it.
        address: Option<At<Ipv4Addr>>,
        /// The name of the EVPN overlay. It goes with `vtep`.
        nvo: Option<At<Name>>,
        /// Which VNI carries which VLAN.
        tun_maps: Vec<TunnelMap>,
    }

    /// A VLAN and its VNI.
    TunnelMap {
        /// The VLAN, or ids and ranges as in `vlans`.
        vid: At<Vid>,
        /// Its VNI. For a range it is that of the lowest VLAN, and the others count up with their ids.
        vni: At<Vni>,
        /// Says that other leaves give this VNI another VLAN id on purpose.
        local_vid: Option<bool>,
    }
}

impl Section for At<Vxlan> {
    fn tables(&self) -> &'static [&'static str] {
        &["VXLAN_TUNNEL", "VXLAN_EVPN_NVO", "VXLAN_TUNNEL_MAP"]
    }

    fn write_rows(&self, intent: &Intent, _: Image, db: &mut ConfigDb) {
        let Some(vtep) = self.vtep.as_deref() else { return };
        row(db, "VXLAN_TUNNEL", vtep).maybe("src_ip", intent.vtep_address().map(|address| **address));
        if let Some(address) = self.address.as_deref() {
            let ending = format!("|{address}/32");
            if !db.table("LOOPBACK_INTERFACE").any(|(key, _)| key.ends_with(&ending)) {
                row(db, "LOOPBACK_INTERFACE", VTEP_LOOPBACK).exists();
                row(db, "LOOPBACK_INTERFACE", format_args!("{VTEP_LOOPBACK}{ending}")).exists();
            }
        }
        if let Some(nvo) = self.nvo.as_deref() {
            row(db, "VXLAN_EVPN_NVO", nvo).set("source_vtep", vtep);
        }
        for map in &self.tun_maps {
            // SONiC's CLI deletes a map by this name.
            row(db, "VXLAN_TUNNEL_MAP", format_args!("{vtep}|map_{}_Vlan{}", *map.vni, *map.vid))
                .set("vlan", format_args!("Vlan{}", *map.vid))
                .set("vni", *map.vni);
        }
    }
}
