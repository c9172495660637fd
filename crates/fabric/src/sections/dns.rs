//! `dns`: the switch's name servers.

use std::net::IpAddr;

use super::Section;
use crate::check::{Report, once};
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{At, Intent, section};

section! {
    /// The resolver.
    Dns {
        /// At most three servers.
        servers: Vec<At<IpAddr>>,
    }
}

impl Section for At<Dns> {
    fn tables(&self) -> &'static [&'static str] {
        &["DNS_NAMESERVER"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for server in &self.servers {
            db.row_mut("DNS_NAMESERVER", &server.to_string());
        }
    }

    fn check(&self, _: &Intent, report: &mut Report) {
        once(report, "name server", self.servers.iter());
        if let Some(server) = self.servers.get(3) {
            report.error(&server.origin, "SONiC takes at most three name servers", "Remove some.");
        }
    }

    fn check_image(&self, image: Image, report: &mut Report) {
        if !image.follows_name_servers() && !self.servers.is_empty() {
            let message = format!("a `{}` image does not read name servers from Config DB", image.release);
            report.error(&self.origin, message, "Remove `dns`, or run an image from 202311 on.");
        }
    }
}
