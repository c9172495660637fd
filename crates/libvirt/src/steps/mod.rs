//! Writes to domains.
//!
//! A change to a running VM is two writes: to its guest, and to its stored definition. They go in the order that lets
//! the next plan see what is left. A new device is stored and then plugged; all else reaches the guest first.

mod disk_edits;
mod disks;
mod first_boot;
mod lifecycle;
mod nics;
mod objections;
mod power;
mod settings;

use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};

use crate::domain::Domain;
use crate::domain::record::{NAMESPACE, PREFIX};
use crate::host::Host;
use crate::rpc::flag;
use crate::xml::Element;

const METADATA: i32 = 2;
/// A guest that is going to let go of a device does so in seconds.
const UNPLUG_LIMIT: Duration = Duration::from_secs(60);

/// Keeps a name from ever having been, or becoming, another's.
pub(crate) fn random_suffix() -> String {
    // With a letter in front it never reads as a date.
    format!("{:08x}", fastrand::u32(0xa000_0000..))
}

impl Host<'_> {
    /// Writes the stored definition, and returns the domain with what libvirt has filled in.
    pub(crate) async fn store(self, run: &Run, domain: Domain) -> Result<Domain> {
        let id = domain.id();
        self.save(run, domain).await?;
        self.existing_domain(run, &id, flag::XML_SECURE).await
    }

    pub(crate) async fn save(self, run: &Run, mut domain: Domain) -> Result<()> {
        self.check_persistent(run, &domain).await?;
        domain.pin_nic_names();
        domain.pin_disk_ids();
        domain.record.write(&mut domain.stored);
        if domain.is_active() {
            // Glebe never reads this copy, but `virsh dumpxml` shows it, and people define what that prints.
            let xml = domain.record.element("").to_string();
            let written =
                self.client.set_live_metadata(run, &domain.handle, METADATA, Some(&xml), Some(PREFIX), Some(NAMESPACE));
            match written.await {
                // The guest has stopped meanwhile.
                Err(error) if error.kind() == ErrorKind::Refused => {}
                other => other?,
            }
        }
        self.client.define(run, &domain.stored.to_string()).await.map(drop)
    }

    /// Writing the definition of a transient domain would make it outlive its guest, and stopping it would delete it.
    pub(crate) async fn check_persistent(self, run: &Run, domain: &Domain) -> Result<()> {
        if !domain.is_active() || self.client.is_persistent(run, &domain.handle).await? {
            return Ok(());
        }
        Err(Error::refused("The domain is transient, and vanishes when it stops. Keep it with `virsh define` first."))
    }

    /// Gives the guest a device of the stored definition, in the same slot if that is free.
    async fn plug(self, run: &Run, domain: &Domain, device: &Element) -> Result<()> {
        let mut device = device.clone();
        device.remove("boot");
        let plugged = self.client.plug(run, &domain.handle, &device.to_string()).await;
        if plugged.as_ref().is_err_and(is_refusal) && device.get("address", "type") == Some("pci") {
            device.remove("address");
            return self.client.plug(run, &domain.handle, &device.to_string()).await;
        }
        plugged
    }

    /// A device that the guest was refused must not stay stored, where it could keep the next boot from starting.
    async fn undo_if_refused(self, run: &Run, before: Domain, plugged: Result<()>) -> Result<()> {
        if plugged.as_ref().is_err_and(is_refusal) {
            self.save(run, before).await?;
        }
        plugged
    }

    /// Asks the guest to let go of a device, and waits until it has. libvirt reports success either way.
    async fn unplug(
        self,
        run: &Run,
        domain: &Domain,
        device: &Element,
        has_it: impl Fn(&Domain) -> bool,
    ) -> Result<()> {
        let (id, xml) = (domain.handle.uuid.to_string(), device.to_string());
        let limited = run.with_limit(UNPLUG_LIMIT.min(run.limit()));
        let gone = wait(&limited, "the guest to let go of the device", || async {
            // A guest that is still booting misses the request, so it is repeated. libvirt waits 5 s each time.
            let asked = self.client.unplug(run, &domain.handle, &xml).await;
            if has_it(&self.existing_domain(run, &id, 0).await?) {
                asked.map(|()| Poll::Pending)
            } else {
                Ok(Poll::Ready(()))
            }
        });
        gone.await.map_err(|error| match error.kind() {
            ErrorKind::TimedOut => {
                let message = format!("the guest did not let go of it within {}", format_duration(limited.limit()));
                Error::new(ErrorKind::TimedOut, message)
                    .with_hint("It still may. Stop using it in the guest, or stop the VM, and run again.")
            }
            _ => error,
        })
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Refused | ErrorKind::Failed | ErrorKind::NotFound)
}

fn vanished(what: &str) -> Error {
    Error::failed(format!("the VM no longer has that {what}")).with_hint("Plan again.")
}
