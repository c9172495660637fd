//! A stand-in for the provider `ovirt/ovirt`, with which the clients write and load an old state.
//!
//! It talks to no engine. A resource stores the ids that it is given, and fails if the client would destroy it.

use glebe_core::CancellationToken;
use glebe_tfplugin::{
    Checkpoint, Context, DataSource, Diagnostic, Provider, Resource, Result, ServeError, Server, block,
};

block! {
    struct Settings {
        optional url: String,
    }

    struct Ids {
        optional_computed id: String,
        optional vm_id: String,
        optional disk_id: String,
        /// The old provider's value may be untrue, and is in MiB in v0.
        optional memory: i64,
    }
}

struct Old;

impl Provider for Old {
    type Config = Settings;

    async fn configure(&self, _: Settings, _: &CancellationToken) -> Result<()> {
        Ok(())
    }
}

const TYPES: [&str; 8] = [
    "ovirt_vm",
    "ovirt_disk",
    "ovirt_disk_attachment",
    "ovirt_disk_from_image",
    "ovirt_nic",
    "ovirt_tag",
    "ovirt_vm_start",
    "ovirt_vnic",
];

struct Type<const INDEX: usize>;

fn refusal<T>(verb: &str) -> Result<T> {
    Err(Diagnostic::error(format!("The old provider was asked to {verb}"), "").into())
}

impl<const INDEX: usize> Resource<Old> for Type<INDEX> {
    const NAME: &'static str = TYPES[INDEX];
    const VERSION: i64 = 0;
    type Model = Ids;

    async fn plan_create(&self, _: &Context<Old>, config: Ids, _: Option<String>) -> Result<Ids> {
        Ok(config)
    }

    async fn plan_update(&self, _: &Context<Old>, _: Ids, config: Ids) -> Result<Ids> {
        Ok(config)
    }

    async fn create(&self, _: &Context<Old>, planned: Ids, _: Ids, _: Checkpoint<Ids>) -> Result<Ids> {
        Ok(planned)
    }

    async fn update(&self, _: &Context<Old>, _: Ids, _: Ids, _: Ids, _: Checkpoint<Ids>) -> Result<Ids> {
        refusal("update")
    }

    async fn delete(&self, _: &Context<Old>, _: Ids) -> Result<()> {
        refusal("destroy")
    }

    async fn read(&self, _: &Context<Old>, state: Ids) -> Result<Option<Ids>> {
        Ok(Some(state))
    }

    async fn import(&self, _: &Context<Old>, _: &str) -> Result<Ids> {
        refusal("import")
    }
}

struct BlankTemplate;

impl DataSource<Old> for BlankTemplate {
    const NAME: &'static str = "ovirt_blank_template";
    type Model = Ids;

    async fn read(&self, _: &Context<Old>, config: Ids) -> Result<Ids> {
        Ok(config)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::result::Result<(), ServeError> {
    let server = Server::new(Old).data_source(BlankTemplate);
    let server = server.resource(Type::<0>).resource(Type::<1>).resource(Type::<2>).resource(Type::<3>);
    server.resource(Type::<4>).resource(Type::<5>).resource(Type::<6>).resource(Type::<7>).serve().await
}
