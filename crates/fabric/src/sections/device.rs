//! `device`, `hostname` and `router_id`: the switch itself.

use std::net::{IpAddr, Ipv4Addr};

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{Address, At, Hostname, Intent, Name, Release, section};
use crate::render::config_db::row;

section! {
    /// The switch itself.
    Device {
        /// SONiC's role for the switch, such as `ToRRouter`, `LeafRouter` or `SpineRouter`.
        role as "type": Option<At<Name>>,
        /// The model, such as `Accton-AS7326-56X`. With it, ports are checked offline and rendered whole.
        hwsku: Option<At<Name>>,
        /// The image to render for offline; `ec202111` if left out. A running switch says for itself.
        release: Option<At<Release>>,
        /// Whether `eth0` is in the management VRF.
        mgmt_vrf_enabled: Option<At<bool>>,
        /// The address of `eth0`. It replaces the others of its family.
        ipaddr: Option<At<Address>>,
        /// The gateway of `eth0`. It goes with `ipaddr`.
        gwaddr: Option<At<IpAddr>>,
    }
}

impl Section for Device {
    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        row(db, "DEVICE_METADATA", "localhost").maybe("type", self.role.as_deref());
        // A missing row already means off, and writing one would restart the management port.
        let has_row = db.row("MGMT_VRF_CONFIG", "vrf_global").is_some();
        let is_enabled = self.mgmt_vrf_enabled.as_deref().filter(|is_enabled| **is_enabled || has_row);
        row(db, "MGMT_VRF_CONFIG", "vrf_global").maybe("mgmtVrfEnabled", is_enabled);
        if let Some(address) = &self.ipaddr {
            let key = format!("eth0|{}", **address);
            if db.row("MGMT_PORT", "eth0").is_none() && db.row("MGMT_INTERFACE", &key).is_none() {
                row(db, "MGMT_PORT", "eth0").set("alias", "eth0").set("admin_status", "up");
            }
            row(db, "MGMT_INTERFACE", key).exists().maybe("gwaddr", self.gwaddr.as_deref());
        }
    }
}

impl Section for At<Hostname> {
    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        row(db, "DEVICE_METADATA", "localhost").set("hostname", &**self);
    }
}

impl Section for At<Ipv4Addr> {
    fn tables(&self) -> &'static [&'static str] {
        &["LOOPBACK_INTERFACE"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        row(db, "LOOPBACK_INTERFACE", "Loopback0").exists();
        row(db, "LOOPBACK_INTERFACE", format_args!("Loopback0|{}/32", **self)).exists();
    }
}
