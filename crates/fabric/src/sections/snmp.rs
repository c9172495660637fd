//! `snmp`: the agent's communities and labels.

use super::Section;
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{Access, At, Community, Intent, Text, section};
use crate::render::config_db::row;

section! {
    /// The SNMP agent.
    Snmp {
        /// Who may ask.
        communities: Vec<SnmpCommunity>,
        /// Where the switch is.
        location: Option<SnmpLabel>,
        /// Who looks after it. SONiC serves it after the word `Contact`.
        contact: Option<SnmpLabel>,
    }

    /// An SNMP community.
    SnmpCommunity(shorthand) {
        /// The community.
        name: At<Community>,
        /// `RO` if left out.
        access as "type": Option<Access>,
    }

    /// A text that SNMP reports.
    SnmpLabel(shorthand) {
        /// The text.
        name: Text,
    }
}

impl Section for Snmp {
    fn tables(&self) -> &'static [&'static str] {
        &["SNMP", "SNMP_COMMUNITY"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        row(db, "SNMP", "LOCATION").maybe("Location", self.location.as_ref().map(|label| &label.name));
        row(db, "SNMP", "CONTACT").maybe("Contact", self.contact.as_ref().map(|label| &label.name));
        for community in &self.communities {
            row(db, "SNMP_COMMUNITY", &*community.name).set("TYPE", community.access.unwrap_or(Access::ReadOnly));
        }
    }

    fn secrets(&self) -> Vec<String> {
        self.communities.iter().map(|community| community.name.to_string()).collect()
    }
}
