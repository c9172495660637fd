//! Images, templates and snapshots.

use glebe_tfplugin::Server;

use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
}
