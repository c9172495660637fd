//! The lab's engine as a world.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, select_all};
use glebe_core::Size;
use glebe_lab::ovirt::Behaviour;
use glebe_lab::{Effect, Fault};
use glebe_vm::Site;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Boot, World};
use crate::support::{Lab, connect};

pub struct Engine(Lab);

impl Engine {
    pub fn start() -> Self {
        Self(Lab::with_vms(0))
    }
}

impl World for Engine {
    fn runtime(&self) -> &Runtime {
        self.0.runtime()
    }

    fn connect(&self) -> LocalBoxFuture<'_, Box<dyn Site>> {
        connect(&self.0).map(|(site, _)| Box::new(site) as Box<dyn Site>).boxed_local()
    }

    fn names(&self) -> [&'static str; 3] {
        ["Default", "debian12", "vlan100"]
    }

    fn writes(&self) -> usize {
        self.0.writes().len()
    }

    fn hold_write(&self, position: usize) -> LocalBoxFuture<'_, ()> {
        let arm = || {
            self.0.faults().clear();
            ["POST", "PUT", "DELETE"]
                .map(|verb| self.0.faults().add(Fault::new(Effect::Hold).method(verb).path("/api/")))
        };
        let mut holds = arm();
        async move {
            for passed in 0.. {
                select_all(holds.iter().map(|hold| hold.held().boxed_local())).await;
                if passed == position {
                    return;
                }
                // The work runs on this task too, so it cannot send its next write before the new holds are in place.
                holds.iter().for_each(|hold| hold.release());
                holds = arm();
            }
        }
        .boxed_local()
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
        let hostname = boots[0].cloud_init.as_ref().unwrap()["host_name"].as_str().unwrap().to_owned();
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
