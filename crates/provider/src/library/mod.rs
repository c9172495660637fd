//! Disks, images, templates and snapshots.

mod disk;
mod image;
mod image_file;
mod snapshot;
mod template;

use glebe_tfplugin::Server;

pub(crate) use self::disk::DiskModel;
pub(crate) use self::snapshot::snapshot_spec;
use crate::object::Managed;
use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
        .resource(Managed::<DiskModel>::default())
        .resource(Managed::<image::ImageModel>::default())
        .resource(Managed::<template::TemplateModel>::default())
        .resource(Managed::<snapshot::SnapshotModel>::default())
}
