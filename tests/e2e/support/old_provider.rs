//! A stand-in for the provider `ovirt/ovirt`, with which the clients write and load an old state.
//!
//! It is this test binary, run by a script, and talks to no engine. A resource stores the ids that it is given, and
//! fails if the client would change or destroy it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use glebe_core::CancellationToken;
use glebe_tfplugin::{
    Checkpoint, Context, DataSource, Diagnostic, Provider, Resource, Result, Server, block, launched_by_client,
};
use serde_json::{Value, json};

use super::Project;

/// Lets the project's client find the stand-in.
pub fn install(project: &Project) {
    let (lab, tests) = (&project.lab, std::env::current_exe().unwrap());
    // The handshake must be the first line, so the test harness's own words are filtered out.
    let serve = format!("{tests:?} --exact support::old_provider::serve --ignored | grep --line-buffered -o '1|6|.*'");
    let script = lab.write("terraform-provider-ovirt", &format!("#!/bin/sh\n{serve}\n"));
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    let settings = fs::read_to_string(lab.home().join("client.rc")).unwrap();
    let overrides = format!("dev_overrides {{\n \"ovirt/ovirt\" = {:?}", lab.home());
    lab.write("client.rc", &settings.replace("dev_overrides {", &overrides));
}

#[tokio::test]
#[ignore = "not a test: the clients run it as a plugin"]
async fn serve() {
    if launched_by_client() {
        let server = Server::new(Old).data_source(BlankTemplate);
        let server = server.resource(Type::<0>).resource(Type::<1>).resource(Type::<2>).resource(Type::<3>);
        server.resource(Type::<4>).resource(Type::<5>).resource(Type::<6>).resource(Type::<7>).serve().await.unwrap();
    }
}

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
    const VERSION: i64 = 1;
    type Model = Ids;

    /// So that a test can bring a state in the real provider's shape.
    fn upgrade(&self, _: i64, stored: Value) -> Result<Value> {
        Ok(json!({ "id": stored["id"] }))
    }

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
