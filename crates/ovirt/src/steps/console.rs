//! Asks for the file with which `remote-viewer` opens a guest's screen.

use glebe_core::{Error, Result, Run, SecretString};
use glebe_vm::Vm;

use crate::Ovirt;
use crate::api::operations::{self as api, ListConsolesQuery};
use crate::api::types as wire;
use crate::convert::required;

impl Ovirt {
    pub(crate) async fn viewer_file(&self, run: &Run, vm: &Vm) -> Result<SecretString> {
        let listed =
            self.client.read(run, api::list_consoles(&vm.id, ListConsolesQuery { current: Some(true) })).await?;
        let Some(id) = listed.graphics_console.into_iter().find_map(|console| console.id) else {
            return Err(Error::refused("it runs without a screen"));
        };
        let file = self.client.read(run, api::open_console(&vm.id, &id, &wire::Action::default())).await?;
        required(file.remote_viewer_connection_file, "the console's file").map(Into::into)
    }
}
