//! What Terraform alone offers: queries and actions.

mod lists;
mod power;
mod snapshot;
mod target;

use glebe_tfplugin::Server;

use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
        .list(lists::VmList)
        .list(lists::DiskList)
        .action(power::Reboot)
        .action(power::Shutdown)
        .action(power::Start)
        .action(snapshot::Snapshot)
}
