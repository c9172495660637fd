//! Sections of an intent that keep their variables, tables, rendering and checks in one file each.

pub mod aaa;
pub mod bfd;
pub mod bgp;
pub mod dns;
pub mod mclag;
pub mod policy;
pub mod subinterfaces;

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

    fn write_rows(&self, _image: Image, _db: &mut ConfigDb) {}

    /// Each line is written as `show running-config` prints it, and none restates a default.
    fn write_lines(&self, _intent: &Intent, _config: &mut FrrConfig) {}

    /// It is asked only if it was read without a mistake.
    fn check(&self, _intent: &Intent, _report: &mut Report) {}

    fn check_image(&self, _image: Image, _report: &mut Report) {}

    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}
