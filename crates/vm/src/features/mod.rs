//! A file for each feature of a VM: its part of the spec, how that is compared, and each change's sentence and impact.
//!
//! Each spec lists its arguments once, in `settings`, by a pattern that names every field. So a new field does not
//! compile until it is listed, and is then refused where a platform lacks it and kept out of a plan that did not name it.

mod cdrom;
pub mod cloud_instance;
pub mod disk_options;
pub mod disks;
pub mod first_boot;
pub mod hardware;
pub mod labels;
pub mod nics;
mod pinning;
pub mod ports;
mod slots;
pub mod system;
mod tags;

use crate::Argument;

/// A field of a spec that is managed only if it is set.
pub trait Setting {
    fn is_set(&self) -> bool;
    fn unset(&mut self);
}

impl<T> Setting for Option<T> {
    fn is_set(&self) -> bool {
        self.is_some()
    }

    fn unset(&mut self) {
        *self = None;
    }
}

pub type Settings<'a> = Vec<(Argument, &'a mut dyn Setting)>;

/// The members of `these` that `those` lacks.
fn without(these: &[String], those: &[String]) -> Vec<String> {
    these.iter().filter(|member| !those.contains(member)).cloned().collect()
}
