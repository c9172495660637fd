//! `subinterfaces`: one VLAN of a routed port or port channel.

use super::Section;
use crate::check::{Names, Report, repeats};
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{Address, At, Intent, LinkName, Number, VrfName, section};
use crate::render::config_db::{routed, row};

/// The longest name of a kernel's device.
const LONGEST_NAME: usize = 15;

section! {
    /// A routed subinterface.
    Subinterface {
        /// The port or port channel. It cannot be a member of a VLAN.
        parent: At<LinkName>,
        /// The tag of its frames.
        vid: At<Number<1, 4094>>,
        /// Its VRF; the default one if left out.
        vrf: Option<At<VrfName>>,
        /// Its addresses.
        ipaddr_list: Vec<At<Address>>,
    }
}

impl Subinterface {
    /// Such as `Ethernet4.10`, or SONiC's short form `Po100.1000` where that would be too long.
    pub fn name(&self) -> String {
        let long = format!("{}.{}", *self.parent, *self.vid);
        if long.len() <= LONGEST_NAME { long } else { long.replace("Ethernet", "Eth").replace("PortChannel", "Po") }
    }
}

impl Section for Vec<Subinterface> {
    fn tables(&self) -> &'static [&'static str] {
        &["VLAN_SUB_INTERFACE"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for interface in self {
            let name = interface.name();
            routed(db, &name, interface.vrf.as_deref(), &interface.ipaddr_list);
            // Only a long name says which tag is meant.
            let tag = Some(*interface.vid).filter(|_| !name.starts_with(interface.parent.as_str()));
            row(db, "VLAN_SUB_INTERFACE", name).set("admin_status", "up").maybe("vlan", tag);
        }
    }

    fn check(&self, intent: &Intent, report: &mut Report) {
        for (first, second) in repeats(self.iter(), Subinterface::name) {
            let message = format!("subinterface {} is declared twice", second.name());
            report.clash(&first.vid.origin, &second.vid.origin, message, "Keep one of them.");
        }
        self.iter().for_each(|interface| Names { intent, report }.vrf(interface.vrf.as_ref()));
    }
}
