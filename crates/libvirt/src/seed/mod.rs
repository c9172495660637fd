//! The disc from which cloud-init's NoCloud source reads.

mod iso;

use glebe_vm::{CloudInit, Vm, no_cloud};

pub(crate) fn disc(vm: &Vm, told: &CloudInit) -> Vec<u8> {
    let files = no_cloud::files(vm, told).into_iter().map(|(name, text)| (name, text.into_bytes()));
    iso::image(no_cloud::LABEL, &files.collect::<Vec<_>>())
}
