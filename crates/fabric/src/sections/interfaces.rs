//! `interfaces`: routed ports, port channels and loopbacks.

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{Address, At, Intent, RoutedName, VrfName, section};
use crate::render::config_db::routed;

section! {
    /// A routed port, port channel or loopback.
    Interface {
        /// The interface.
        name: At<RoutedName>,
        /// Its VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// Its addresses.
        ipaddr_list: Vec<At<Address>>,
    }
}

impl Section for Vec<Interface> {
    fn tables(&self) -> &'static [&'static str] {
        &["INTERFACE", "PORTCHANNEL_INTERFACE"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for interface in self {
            routed(db, &interface.name, interface.vrf.as_deref(), &interface.ipaddr_list);
        }
    }
}
