//! `syslog`: remote logging.

use std::net::IpAddr;

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{At, Intent, Name, Number, section};
use crate::render::config_db::row;

section! {
    /// Remote logging.
    Syslog {
        /// Where logs go.
        servers: Vec<SyslogServer>,
    }

    /// A syslog server.
    SyslogServer(shorthand) {
        /// The server's address.
        address: At<IpAddr>,
        /// Its UDP port.
        port: Option<Number<1, 65535>>,
        /// The address that the switch uses.
        source: Option<At<IpAddr>>,
        /// `default`, `mgmt` or a VRF's name.
        vrf: Option<At<Name>>,
    }
}

impl Section for Syslog {
    fn tables(&self) -> &'static [&'static str] {
        &["SYSLOG_SERVER"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for server in &self.servers {
            row(db, "SYSLOG_SERVER", *server.address)
                .exists()
                .maybe("port", server.port)
                .maybe("source", server.source.as_deref())
                .maybe("vrf", server.vrf.as_deref());
        }
    }
}
