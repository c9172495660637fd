//! The sections of an intent, each in one file with its variables, the tables that it owns and what it writes.
//!
//! The comments on fields are the reference page. Impacts go by table, in `plan`, since a row may also come from an escape
//! hatch or a rollback.

pub mod aaa;
pub mod apply_patch;
pub mod bfd;
pub mod bgp;
pub mod cacl;
pub mod device;
pub mod dns;
pub mod interfaces;
pub mod mclag;
pub mod ntp;
pub mod policy;
pub mod portchannels;
pub mod ports;
pub mod sag;
pub mod snmp;
pub mod static_routes;
pub mod subinterfaces;
pub mod syslog;
pub mod vlan_interfaces;
pub mod vlans;
pub mod vrfs;
pub mod vxlan;

use crate::check::Report;
use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::Intent;

/// What a declared section does to a switch.
pub(crate) trait Section {
    /// The tables of Config DB that it owns whole.
    fn tables(&self) -> &'static [&'static str] {
        &[]
    }

    fn write_rows(&self, _intent: &Intent, _image: Image, _db: &mut ConfigDb) {}

    /// Each line is written as `show running-config` prints it, and none restates a default.
    fn write_lines(&self, _intent: &Intent, _config: &mut FrrConfig) {}

    /// It is asked only if it was read without a mistake.
    fn check(&self, _intent: &Intent, _report: &mut Report) {}

    fn check_image(&self, _image: Image, _report: &mut Report) {}

    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}
