//! A region of the lab's UCloud as a world.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use glebe_core::Size;
use glebe_core::profile::{Password, Profile};
use glebe_lab::{Effect, Fault};
use glebe_ucloud::Ucloud;
use glebe_ucloud::profile::Settings;
use glebe_vm::{LocalSite, Rules, Site};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Boot, Scale, World, hold_nth, run};
use crate::support::{Account, Lab, WRITES};

pub struct Region(Account, Lab);

impl Region {
    pub fn start() -> Self {
        let lab = Lab::with_vms(0);
        Self(Account::of(&lab), lab)
    }
}

impl World for Region {
    fn runtime(&self) -> &Runtime {
        self.1.runtime()
    }

    fn connect(&self) -> LocalBoxFuture<'_, Box<dyn Site>> {
        let access = self.0.access();
        let (public_key, private_key) = (Some(access.public_key), Some(Password::Literal(access.private_key.into())));
        let own =
            Settings { region: Some(access.region.into()), public_key, private_key, ..Settings::default() }.into();
        let profile = Profile { url: Some(access.url), own, ..Profile::default() };
        async move { Box::new(LocalSite::new(Ucloud::connect(&profile, &run()).await.unwrap())) as Box<dyn Site> }
            .boxed_local()
    }

    fn names(&self) -> [&'static str; 3] {
        ["cn-bj2-02", "debian12", "DefaultNetwork"]
    }

    fn rules(&self) -> &'static Rules {
        &glebe_ucloud::RULES
    }

    fn scale(&self) -> Scale {
        Scale { memory: [1, 2, 3].map(Size::gib), boot: [30, 40, 50], creation_writes: 5, update_writes: 4 }
    }

    fn writes(&self) -> usize {
        self.0.writes().len()
    }

    fn hold_write(&self, position: usize) -> LocalBoxFuture<'_, ()> {
        hold_nth(
            self.0.faults(),
            WRITES.map(|start| Fault::new(Effect::Hold).path(&format!("Action={start}"))).into(),
            position,
        )
    }

    fn go_down(&self) {
        self.0.faults().add(Fault::new(Effect::Outage(None)));
    }

    /// No run can find a purchase that UCloud does not list yet, so the next one begins only when it does.
    fn heal(&self) {
        self.0.faults().clear();
        self.0.settle();
    }

    fn boot(&self, vm: &str) -> Boot {
        assert_eq!(self.0.host(vm)["State"], "Running");
        let boots = self.0.boots(vm);
        let told: Value =
            serde_json::from_str(boots.last().unwrap().user_data.strip_prefix("#cloud-config").unwrap()).unwrap();
        Boot { id: boots.len().to_string(), hostname: told["hostname"].as_str().unwrap().into() }
    }

    fn await_hardware(&self, vm: &str, cpus: u64, memory: Size, disks: &[Size]) {
        let boot = self.0.boots(vm).pop().unwrap();
        assert_eq!((boot.cpus, Size::mib(boot.memory)), (cpus, memory));
        let attached = self.0.host(vm)["DiskSet"].take();
        for size in disks {
            assert!(
                attached.as_array().unwrap().iter().any(|disk| disk["Size"] == json!(size.0 >> 30)),
                "{size} in {attached}"
            );
        }
    }

    fn ignore_shutdowns(&self, vm: &str) {
        self.0.deafen(vm);
    }

    fn attach_foreign_disk(&self, vm: &str) {
        self.0.attach_new_disk(vm, "foreign");
    }

    fn census(&self) -> (usize, usize) {
        (self.0.hosts().len(), self.0.holdings().iter().filter(|id| id.starts_with("bs")).count())
    }
}
