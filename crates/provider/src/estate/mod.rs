//! The resources that only an oVirt engine has.

use glebe_tfplugin::Server;

use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
}
