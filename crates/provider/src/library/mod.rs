//! Images, templates and snapshots.

mod image;
mod image_file;
mod snapshot;
mod template;

use glebe_tfplugin::Server;

pub(crate) use self::snapshot::snapshot_spec;
use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server.resource(image::ImageResource).resource(template::TemplateResource).resource(snapshot::SnapshotResource)
}
