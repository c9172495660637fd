//! `ntp`: the time service.

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{At, Intent, InterfaceName, Server, ServiceVrf, section};
use crate::render::config_db::row;

section! {
    /// The time service.
    Ntp {
        /// At most ten servers.
        servers: Vec<At<Server>>,
        /// The interface whose address the switch uses. It cannot be a VLAN.
        source_interface: Option<At<InterfaceName>>,
        /// `mgmt` needs `device.mgmt_vrf_enabled`, and is then the default.
        vrf: Option<At<ServiceVrf>>,
    }
}

impl Section for Ntp {
    fn tables(&self) -> &'static [&'static str] {
        &["NTP_SERVER"]
    }

    fn write_rows(&self, _: &Intent, image: Image, db: &mut ConfigDb) {
        // A field that is left out would be filled in by the next boot.
        let source = self.source_interface.as_ref().map(|name| name.as_str()).or(image.default_ntp_source());
        let is_managed_apart = db.get("MGMT_VRF_CONFIG", "vrf_global", "mgmtVrfEnabled") == Some("true");
        row(db, "NTP", "global")
            .maybe("src_intf", source)
            .set("vrf", if is_managed_apart { "mgmt" } else { "default" })
            .maybe("vrf", self.vrf.as_deref());
        for server in &self.servers {
            row(db, "NTP_SERVER", &**server).exists();
        }
    }
}
