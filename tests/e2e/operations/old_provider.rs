//! A stand-in for the oVirt provider, which the clients want installed while a state names it.
//!
//! It is this test binary, run by a script. It knows each type by its id alone, and refuses to touch anything.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use glebe_core::CancellationToken;
use glebe_tfplugin::{Checkpoint, Context, Diagnostic, Provider, Resource, Result, Server, block, launched_by_client};

use crate::support::Project;

const TYPES: [&str; 4] = ["ovirt_vm", "ovirt_disk", "ovirt_disk_from_image", "ovirt_vm_start"];

/// Lets the project's client find the stand-in.
pub fn install(project: &Project) {
    let (lab, tests) = (&project.lab, std::env::current_exe().unwrap());
    // The handshake must be the first line, so the test harness's own words are filtered out.
    let serve =
        format!("{tests:?} --exact operations::old_provider::serve --ignored | grep --line-buffered -o '1|6|.*'");
    let script = lab.write("terraform-provider-ovirt", &format!("#!/bin/sh\n{serve}\n"));
    std::fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    let settings = std::fs::read_to_string(lab.home().join("client.rc")).unwrap();
    lab.write(
        "client.rc",
        &settings.replace("dev_overrides {", &format!("dev_overrides {{\n \"ovirt/ovirt\" = {:?}", lab.home())),
    );
}

#[tokio::test]
#[ignore = "not a test: the clients run it as a plugin"]
async fn serve() {
    if launched_by_client() {
        let server = Server::new(Old).resource(Type::<0>).resource(Type::<1>).resource(Type::<2>).resource(Type::<3>);
        server.serve().await.unwrap();
    }
}

block! {
    struct Settings {}

    struct Object {
        computed id: String,
    }
}

struct Old;

impl Provider for Old {
    type Config = Settings;

    async fn configure(&self, _: Settings, _: &CancellationToken) -> Result<()> {
        Ok(())
    }
}

struct Type<const INDEX: usize>;

fn refuse<T>() -> Result<T> {
    Err(Diagnostic::error("The old provider was asked to act", "").into())
}

impl<const INDEX: usize> Resource<Old> for Type<INDEX> {
    const NAME: &'static str = TYPES[INDEX];
    type Model = Object;

    fn upgrade(&self, _: i64, stored: serde_json::Value) -> Result<serde_json::Value> {
        Ok(serde_json::json!({ "id": stored["id"] }))
    }

    async fn read(&self, _: &Context<Old>, state: Object) -> Result<Option<Object>> {
        Ok(Some(state))
    }

    async fn plan_create(&self, _: &Context<Old>, _: Object, _: Option<String>) -> Result<Object> {
        refuse()
    }

    async fn plan_update(&self, _: &Context<Old>, _: Object, _: Object) -> Result<Object> {
        refuse()
    }

    async fn create(&self, _: &Context<Old>, _: Object, _: Object, _: Checkpoint<Object>) -> Result<Object> {
        refuse()
    }

    async fn update(&self, _: &Context<Old>, _: Object, _: Object, _: Object, _: Checkpoint<Object>) -> Result<Object> {
        refuse()
    }

    async fn delete(&self, _: &Context<Old>, _: Object) -> Result<()> {
        refuse()
    }

    async fn import(&self, _: &Context<Old>, _: &str) -> Result<Object> {
        refuse()
    }
}
