//! `vrfs`: routing tables, and their L3 VNIs.

use super::Section;
use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::{At, Intent, Vni, VrfName, section};
use crate::render::config_db::row;

section! {
    /// A routing table.
    Vrf {
        /// The VRF's name.
        name: At<VrfName>,
        /// Its L3 VNI. A VLAN in this VRF must be mapped to it.
        vni: Option<At<Vni>>,
    }
}

impl Section for Vec<Vrf> {
    fn tables(&self) -> &'static [&'static str] {
        &["VRF"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for vrf in self {
            row(db, "VRF", &*vrf.name).exists().maybe("vni", vrf.vni.as_deref());
        }
    }

    fn write_lines(&self, intent: &Intent, config: &mut FrrConfig) {
        for vrf in self.iter().filter(|_| intent.bgp.is_some()) {
            if let Some(vni) = vrf.vni.as_deref() {
                config.add(format!("vrf {}", *vrf.name)).add(format!("vni {vni}"));
            }
        }
    }
}
