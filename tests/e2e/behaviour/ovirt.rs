//! The lab's engine as a world.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use glebe_core::Size;
use glebe_core::profile::{Password, Profile};
use glebe_lab::ovirt::Behaviour;
use glebe_lab::{Effect, Fault};
use glebe_vm::{Rules, Site};
use glebe_zone::RemoteSite;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Boot, World, hold_nth};
use crate::support::{Lab, Zone, connect};

static RULES: [&Rules; 1] = [&glebe_ovirt::RULES];

/// With the zones, if any, that stand in front of it, the root first.
pub struct Engine(Lab, Vec<Zone>);

impl Engine {
    pub fn start() -> Self {
        Self(Lab::with_vms(0), Vec::new())
    }

    pub fn behind_zones() -> Self {
        let lab = Lab::with_vms(0);
        let (root, leaf) = (Zone::start("root", ""), Zone::on(&lab, "leaf", ""));
        root.adopt(&leaf, json!({}));
        Self(lab, vec![root, leaf])
    }
}

impl World for Engine {
    fn runtime(&self) -> &Runtime {
        self.0.runtime()
    }

    fn connect(&self) -> LocalBoxFuture<'_, Box<dyn Site>> {
        let Some(root) = self.1.first() else {
            return connect(&self.0).map(|(site, _)| Box::new(site) as Box<dyn Site>).boxed_local();
        };
        let (url, token) = (Some(root.url.clone()), Some(Password::Literal(root.token.as_str().into())));
        let profile =
            Profile { url, own: glebe_zone::profile::Settings { token, project: None }.into(), ..Profile::default() };
        async move { Box::new(RemoteSite::connect(&profile, &super::run(), &RULES).await.unwrap()) as Box<dyn Site> }
            .boxed_local()
    }

    fn names(&self) -> [&'static str; 3] {
        ["Default", "debian12", "vlan100"]
    }

    fn rules(&self) -> &'static Rules {
        &glebe_ovirt::RULES
    }

    fn writes(&self) -> usize {
        self.0.writes().len()
    }

    fn hold_write(&self, position: usize) -> LocalBoxFuture<'_, ()> {
        let writes = ["POST", "PUT", "DELETE"].map(|verb| Fault::new(Effect::Hold).method(verb).path("/api/"));
        hold_nth(self.0.faults(), writes.into(), position)
    }

    fn go_down(&self) {
        self.0.faults().add(Fault::new(Effect::Outage(None)));
    }

    fn heal(&self) {
        self.0.faults().clear();
    }

    fn boot(&self, vm: &str) -> Boot {
        assert_eq!(self.0.vm(vm)["status"], "up");
        let boots = self.0.boots(vm);
        let hostname =
            crate::first_boot::seed_file(&boots[0], "meta-data")["local-hostname"].as_str().unwrap().to_owned();
        Boot { id: boots.len().to_string(), hostname }
    }

    fn await_hardware(&self, vm: &str, cpus: u64, memory: Size, disks: &[Size]) {
        let found = self.0.vm(vm);
        let number = |value: &Value| value.as_str().unwrap().parse::<u64>().unwrap();
        let has: u64 =
            ["sockets", "cores", "threads"].iter().map(|part| number(&found["cpu"]["topology"][part])).product();
        assert_eq!((has, number(&found["memory"])), (cpus, memory.0));
        let attached = found["disk_attachments"]["disk_attachment"].as_array().unwrap();
        for size in disks {
            assert!(
                attached.iter().any(|it| it["active"] == "true" && number(&it["disk"]["provisioned_size"]) == size.0)
            );
        }
    }

    fn ignore_shutdowns(&self, vm: &str) {
        self.0.set_behaviour(vm, Behaviour::IgnoresShutdown);
    }

    fn attach_foreign_disk(&self, vm: &str) {
        self.0.attach_new_disk(vm, "foreign");
    }

    fn census(&self) -> (usize, usize) {
        let disks = self.0.disk_names().len();
        (self.0.vm_names().len(), disks)
    }
}
