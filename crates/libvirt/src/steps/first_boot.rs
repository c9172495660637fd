//! Gives a new VM what its first boot reads, and takes the secrets away again.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, ExposeSecret, Poll, Result, Run, Size, wait};
use glebe_vm::{BootDevice, CloudInit, Vm};

use super::disks::plain_name;
use super::random_suffix;
use crate::domain::disks::{boot_disk, file_name, target};
use crate::domain::{Domain, devices, drives, hardware, nics};
use crate::host::Host;
use crate::rpc::flag;
use crate::seed;
use crate::storage::{IGNITION_SUFFIX, Presence, RAW, SEED_SUFFIX};

/// How long a first start waits for the guest to have taken its secrets.
const TAKING_LIMIT: Duration = Duration::from_secs(90);

impl Host<'_> {
    /// Replaces cloud-init's disc, or Ignition's file. It stays in the VM, since cloud-init looks for it at every boot.
    pub(crate) async fn store_seed(self, run: &Run, mut domain: Domain, vm: &Vm, told: &CloudInit) -> Result<()> {
        let (first, suffix) = match &told.ignition {
            Some(text) => (text.expose_secret().as_bytes().to_vec(), IGNITION_SUFFIX),
            None => (seed::disc(vm, told), SEED_SUFFIX),
        };
        let clean = told.without_secrets().map(|told| seed::disc(vm, &told));
        let pool = self.pool_with_room(run, &self.home_pool(run, &domain).await?, Size(first.len() as u64)).await?;
        for old in [domain.record.seed.take(), domain.record.clean_seed.take()].into_iter().flatten() {
            self.delete_volume(run, &old).await?;
            domain.set_own_drive(&old, false);
            domain.set_ignition(None);
        }
        let new_path = || pool.path_of(&format!("{}-{}{suffix}", plain_name(&vm.name), random_suffix()));
        let (path, clean) = (new_path(), clean.map(|disc| (new_path(), disc)));
        (domain.record.seed, domain.record.clean_seed) =
            (Some(path.clone()), clean.as_ref().map(|(path, _)| path.clone()));
        let addresses = told.networks.iter().flat_map(|network| network.ipv4.iter().chain(&network.ipv6));
        domain.record.static_addresses = addresses.map(|address| address.network.addr().to_string()).collect();
        self.save(run, domain.clone()).await?;

        for (path, bytes) in [(path.clone(), first)].into_iter().chain(clean) {
            let length = Size(bytes.len() as u64);
            let xml = pool.new_volume(file_name(&path), RAW, length);
            let volume = self.client.create_volume(run, &pool.handle, &xml.to_string()).await?;
            self.client.upload(run, &volume, length.0, &mut Some(bytes)).await?;
        }
        match told.ignition {
            Some(_) => domain.set_ignition(Some(&path)),
            None => domain.set_own_drive(&path, true),
        }
        self.save(run, domain).await
    }

    /// The pool of the VM's boot disk, or else the default one.
    async fn home_pool(self, run: &Run, domain: &Domain) -> Result<String> {
        if let Some(path) = boot_disk(&domain.stored).and_then(|disk| domain.source(disk))
            && let Presence::Found(volume) = self.look_for(run, &path).await?
            && volume.is_file
        {
            return Ok(volume.handle.pool);
        }
        let mut pools = self.storage_domains(run).await?;
        pools.retain(|pool| matches!(&*pool.backing, "dir" | "fs" | "netfs"));
        let default = pools.iter().find(|pool| pool.is_default || pools.len() == 1);
        default.map(|pool| pool.named.id.clone()).ok_or_else(|| {
            Error::refused("nothing tells where to store cloud-init's disc").with_hint("Make a pool called `default`.")
        })
    }

    /// The NICs whose traffic the host can count, unless the firmware sends some before the guest's system does.
    fn watched_nics(domain: &Domain) -> Vec<&str> {
        let boots_from_disk =
            hardware::read(domain.current()).is_ok_and(|it| !it.boot_order.contains(&BootDevice::Network));
        let nics = devices(domain.current(), "interface").filter(|nic| boots_from_disk && !nic.is("type", nics::USER));
        nics.map(nics::mac).collect()
    }

    /// cloud-init reads its disc before the network comes up, and before the agent starts.
    async fn has_taken_secrets(self, run: &Run, domain: &Domain) -> Result<bool> {
        let Some(drive) = domain.seed_drive(domain.current()).filter(|_| domain.is_active()) else { return Ok(false) };
        if self.client.drive_stats(run, &domain.handle, target(drive)).await?.read == 0 {
            return Ok(false);
        }
        for mac in Self::watched_nics(domain) {
            if self.client.interface_stats(run, &domain.handle, mac).await.is_ok_and(|stats| stats.sent > 0) {
                return Ok(true);
            }
        }
        Ok(domain.has_agent())
    }

    pub(crate) async fn drop_secrets_if_taken(self, run: &Run, domain: Domain) -> Result<Domain> {
        if domain.record.clean_seed.is_some() && self.has_taken_secrets(run, &domain).await? {
            return self.drop_secrets(run, domain).await;
        }
        Ok(domain)
    }

    /// Puts the disc without secrets in place of the first. The record names that until it is deleted.
    pub(super) async fn drop_secrets(self, run: &Run, mut domain: Domain) -> Result<Domain> {
        let Some(clean) = domain.record.clean_seed.clone() else { return Ok(domain) };
        if let Some(name) = domain.seed_drive(&domain.stored).map(|drive| target(drive).to_owned()) {
            domain.fill_drive(&name, Some(&clean));
            domain = self.store(run, domain).await?;
        }
        if let Some(drive) = domain.seed_drive(domain.current()).filter(|_| domain.is_active()) {
            let drive = drives::holding(drive, Some(&clean)).to_string();
            let changed = self.client.update_live_device(run, &domain.handle, &drive);
            // The guest has it mounted and locked, so this is left to a later write.
            match changed.await {
                Err(error) if super::is_refusal(&error) => return Ok(domain),
                other => other?,
            }
        }
        if let Some(first) = domain.record.seed.replace(clean) {
            self.delete_volume(run, &first).await?;
        }
        domain.record.clean_seed = None;
        self.store(run, domain).await
    }

    /// Waits after a first start, if there are secrets and a way to tell when the guest has them.
    pub(super) async fn await_taking(self, run: &Run, domain: &Domain) -> Result<()> {
        if domain.record.clean_seed.is_none() || domain.record.mark.is_none() || Self::watched_nics(domain).is_empty() {
            return Ok(());
        }
        let limited = run.with_limit(TAKING_LIMIT);
        let taken = wait(&limited, "the guest to read its secrets", || async {
            let domain = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
            Ok(Poll::when(
                !domain.is_active() || self.drop_secrets_if_taken(run, domain).await?.record.clean_seed.is_none(),
            ))
        });
        taken.await.or_else(|error| if error.kind() == ErrorKind::TimedOut { Ok(()) } else { Err(error) })
    }
}
