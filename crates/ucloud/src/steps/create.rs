//! Buys and deletes hosts.

use base64::prelude::{BASE64_STANDARD, Engine};
use glebe_core::{Error, Poll, Result, Run, wait};
use glebe_reconcile::Created;
use glebe_vm::catalog::VnicProfile;
use glebe_vm::{ChargeType, DiskKey, Disks, NewVm, Vm};

use super::user_data;
use crate::Ucloud;
use crate::api::operations::{create_host, terminate_host};
use crate::api::types::{Host, NewHost, NewHostDisk};
use crate::convert::{BOOT_ALIAS, STORAGE, gigabytes, place_of};
use crate::marks::Stamp;
use crate::network::terms;

pub(super) fn subnet_of<'a>(vm: &'a NewVm) -> Option<&'a VnicProfile> {
    vm.profiles.get(vm.spec.nics.first()?.profile.as_ref()?)
}

/// The size of its boot disk, in GiB.
pub(super) fn boot_size(vm: &NewVm) -> u64 {
    let wanted =
        vm.spec.disks.iter().find(|want| want.key == DiskKey::Alias(BOOT_ALIAS.into())).and_then(|want| want.size);
    gigabytes(wanted.or(vm.template.disks.first().and_then(|have| have.disk.size)).unwrap_or_default())
}

/// UCloud wants a password or a key pair. This one is for nobody to know.
fn throwaway_password() -> String {
    BASE64_STANDARD.encode(format!("Aa1{}", &uuid::Uuid::new_v4().simple().to_string()[..27]))
}

fn request(run: &Run, vm: &NewVm) -> Result<NewHost> {
    let (cloud_instance, told, subnet) =
        (vm.spec.cloud_instance.clone().unwrap_or_default(), vm.spec.cloud_init.as_ref(), subnet_of(vm));
    let storage = vm.disks.first().and_then(|(storage, _)| storage.as_ref()).map(place_of).transpose()?;
    let kind = storage.map_or(STORAGE[0], |(_, kind)| kind).0;
    let addresses = told.iter().flat_map(|told| &told.networks).filter_map(|network| network.ipv4.as_ref());
    let terms = terms(cloud_instance.charge_type.unwrap_or(ChargeType::Dynamic), cloud_instance.duration);
    Ok(NewHost {
        zone: Some(vm.cluster_id.into()),
        image_id: Some(vm.template.template.id.clone()),
        name: Some(vm.name.into()),
        tag: Some(Stamp::new(Some(&vm.template.template.id), run).tag()),
        login_mode: Some(if cloud_instance.key_pair_id.is_some() { "KeyPair" } else { "Password" }.into()),
        password: cloud_instance.key_pair_id.is_none().then(throwaway_password),
        key_pair_id: cloud_instance.key_pair_id,
        cpu: Some(vm.hardware.sockets.unwrap_or(vm.template.hardware.sockets).into()),
        memory: Some(vm.hardware.memory.unwrap_or(vm.template.hardware.memory).0 >> 20),
        machine_type: cloud_instance.machine_type,
        charge_type: terms.charge_type,
        quantity: terms.quantity,
        vpc_id: subnet.map(|subnet| subnet.network.id.clone()),
        subnet_id: subnet.map(|subnet| subnet.named.id.clone()),
        private_ip: addresses.map(|address| address.network.addr().to_string()).collect(),
        security_group_id: cloud_instance.firewall_id,
        user_data: told.map(|told| BASE64_STANDARD.encode(user_data::document(told))),
        disks: vec![NewHostDisk { is_boot: Some("True".into()), r#type: Some(kind.into()), size: Some(boot_size(vm)) }],
    })
}

impl Ucloud {
    pub(crate) async fn create_vm(&self, run: &Run, vm: &NewVm<'_>, accepted: Created<'_>) -> Result<String> {
        let new = request(run, vm)?;
        let is_it = |host: &Host| (&host.name, &host.tag, &host.zone) == (&new.name, &new.tag, &new.zone);
        let look = || async { Ok(self.all_hosts(run).await?.into_iter().find(is_it).and_then(|host| host.uhost_id)) };
        let id = self.client.buy(run, create_host(&new), |mut made| made.uhost_ids.pop(), look).await?;
        accepted(&id);
        wait(run, "the host to be listed", || async { Ok(Poll::when(self.find_host(run, &id).await?.is_some())) })
            .await?;
        Ok(id)
    }

    pub(crate) async fn delete_vm(&self, run: &Run, vm: &Vm) -> Result<()> {
        for half_deleted in vm.disks.iter().filter(|have| !have.plugged) {
            Disks::delete(self, run, &half_deleted.disk.id).await?;
        }
        let is_gone = || async {
            let Some(host) = self.find_host(run, &vm.id).await? else { return Ok(true) };
            match host.disk_set.iter().filter_map(|disk| disk.disk_id.as_ref()).find(|id| vm.disk(id).is_none()) {
                Some(id) => Err(Error::refused(format!("disk {id} was attached meanwhile, and would go with it"))
                    .with_hint("Run again.")),
                None => Ok(false),
            }
        };
        self.client.write_unless(run, &terminate_host(&vm.id, true), is_gone).await?;
        wait(run, "the host to go", || async { Ok(Poll::when(self.find_host(run, &vm.id).await?.is_none())) }).await
    }
}
