//! A real libvirt and QEMU as a world. What it says of a guest, it asks the guest.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use glebe_core::Size;
use glebe_core::profile::Profile;
use glebe_libvirt::Libvirt;
use glebe_vm::{LocalSite, Rules, Site};
use tokio::runtime::Runtime;

use super::{Boot, World, run};
use crate::support::{Kvm, Relay, TEMPLATE};

pub struct Host {
    relay: Arc<Relay>,
    profile: Profile,
    runtime: Runtime,
    kvm: Kvm,
}

impl Host {
    pub fn start() -> Self {
        let (kvm, runtime) = (Kvm::start(), Runtime::new().unwrap());
        let (relay, url) = Relay::start(&runtime, kvm.socket(), kvm.folder());
        let own = glebe_libvirt::profile::Settings { accelerator: Some("tcg".into()) }.into();
        let profile = Profile { url: Some(url), own, ..Profile::default() };
        Self { relay, profile, runtime, kvm }
    }
}

impl World for Host {
    fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    fn connect(&self) -> LocalBoxFuture<'_, Box<dyn Site>> {
        async { Box::new(LocalSite::new(Libvirt::connect(&self.profile, &run()).await.unwrap())) as Box<dyn Site> }
            .boxed_local()
    }

    fn names(&self) -> [&'static str; 3] {
        ["Default", TEMPLATE, "user"]
    }

    fn rules(&self) -> &'static Rules {
        &glebe_libvirt::RULES
    }

    fn writes(&self) -> usize {
        self.relay.writes.load(SeqCst)
    }

    fn hold_write(&self, position: usize) -> LocalBoxFuture<'_, ()> {
        self.relay.hold_write(position).boxed_local()
    }

    fn go_down(&self) {
        self.relay.is_down.store(true, SeqCst);
    }

    fn heal(&self) {
        self.relay.is_down.store(false, SeqCst);
        self.relay.disarm();
    }

    fn boot(&self, vm: &str) -> Boot {
        let guest = self.kvm.guest(vm);
        Boot { id: guest.run("cat /proc/sys/kernel/random/boot_id"), hostname: guest.run("hostname") }
    }

    fn await_hardware(&self, vm: &str, cpus: u64, memory: Size, disks: &[Size]) {
        let guest = self.kvm.guest(vm);
        guest.await_that(&format!("[ $(ls -d /sys/devices/system/cpu/cpu[0-9]* | wc -l) = {cpus} ]"));
        let blocks = memory.0 / Size::mib(128).0;
        guest.await_that(&format!("[ $(cat /sys/devices/system/memory/memory*/state | grep -c online) = {blocks} ]"));
        for size in disks {
            guest.await_that(&format!("grep -qx {} /sys/block/*/size", size.0 / 512));
        }
    }

    fn ignore_shutdowns(&self, vm: &str) {
        self.kvm.guest(vm).run("touch /deaf");
    }

    fn attach_foreign_disk(&self, vm: &str) {
        let name = format!("foreign{}", self.kvm.volumes().iter().filter(|name| !name.ends_with(".glebe-raw")).count());
        let path = self.kvm.path(&name);
        self.kvm.virsh(&format!("vol-create-as default {name} 1M; attach-disk {vm} {path} vdx --persistent"));
    }

    fn census(&self) -> (usize, usize) {
        (
            self.kvm.virsh("list --all --name").lines().count(),
            self.kvm.volumes().iter().filter(|name| !name.ends_with(".glebe-raw")).count(),
        )
    }
}
