//! `ports`: the front panel.

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{AdminStatus, At, BreakoutMode, Endpoint, Fec, Intent, Mtu, Name, PortName, Speed, Text, section};
use crate::render::config_db::row;

section! {
    /// A front-panel port.
    Port {
        /// The port, or a child that a breakout makes.
        name: At<PortName>,
        /// How to split the port. Quote a mode that has brackets.
        breakout: Option<At<BreakoutMode>>,
        /// The port's speed.
        speed: Option<At<Speed>>,
        /// The largest frame, in bytes.
        mtu: Option<Mtu>,
        /// Forward error correction. `auto` needs an image from 202311 on.
        fec: Option<At<Fec>>,
        /// Whether to negotiate the link.
        autoneg: Option<bool>,
        /// If left out, a port that another section uses is up, and any other stays as it is.
        admin_status: Option<AdminStatus>,
        /// The hypervisor behind it, as its site names it. It is only for [the check across layers](datacenter.md).
        host: Option<At<Name>>,
        /// The switch and the port at the other end of its cable. `status` sets LLDP against it.
        peer: Option<At<Endpoint>>,
        /// A note for people.
        description: Option<Text>,
    }
}

impl Section for Vec<Port> {
    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for port in self {
            row(db, "BREAKOUT_CFG", &*port.name).maybe("brkout_mode", port.breakout.as_deref());
            row(db, "PORT", &*port.name)
                .maybe("speed", port.speed.as_deref())
                .maybe("mtu", port.mtu)
                .maybe("fec", port.fec.as_deref())
                .maybe("autoneg", port.autoneg.map(|is_on| if is_on { "on" } else { "off" }))
                .maybe("admin_status", port.admin_status)
                .maybe("description", port.description.as_ref());
        }
    }
}
