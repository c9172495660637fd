//! What Terraform alone offers: queries and actions.

use glebe_tfplugin::Server;

use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
}
