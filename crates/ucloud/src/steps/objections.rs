//! Tells beforehand what UCloud would refuse, or would do only at a cost that the plan does not show.

use glebe_core::{Result, Run};
use glebe_vm::{Action, Argument, CloudInit, DiskEdit, DiskMark, NewVm, Problem, Vm};

use super::create::{boot_size, subnet_of};
use super::user_data;
use crate::Ucloud;
use crate::api::operations::{ListFirewallsQuery, list_firewalls, try_growing_attached_disk};
use crate::api::types::Subnet;
use crate::convert::{BOOT_ALIAS, NIC_NAME, gigabytes};
use crate::network::check_duration;
use crate::observe::is_id;

const ODD_CPUS: &str = "A UHost has 1 CPU or an even number.";
const DISK_STEP: &str = "A boot disk, and any disk that grows while it is attached, is a multiple of 10GiB.";

fn is_odd(cpus: u32) -> bool {
    cpus > 1 && !cpus.is_multiple_of(2)
}

fn check_devices(vm: &NewVm) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Some(cpus) = vm.hardware.sockets.filter(|&cpus| is_odd(cpus)) {
        problems.push(Problem::new(Argument::CpuSockets, format!("UCloud has no VM with {cpus} CPUs"), ODD_CPUS));
    }
    if !boot_size(vm).is_multiple_of(10) {
        problems.push(Problem::new(
            Argument::DiskSize.of(BOOT_ALIAS),
            format!("UCloud has no boot disk of {}GiB", boot_size(vm)),
            DISK_STEP,
        ));
    }
    for nic in &vm.spec.nics {
        let faults = [
            (
                Argument::Nic,
                nic.name != NIC_NAME,
                "a UHost has one NIC, which is called `nic1`",
                "Declare only that one.",
            ),
            (Argument::NicMac, nic.mac.is_some(), "UCloud chooses the MAC address", "Remove the argument."),
            (Argument::NicLinked, nic.linked == Some(false), "a UHost's link is always up", "Remove the argument."),
        ];
        let found = faults.into_iter().filter(|(_, applies, ..)| *applies);
        problems.extend(found.map(|(argument, _, message, hint)| Problem::new(argument.of(&nic.name), message, hint)));
    }
    let duration = vm
        .spec
        .cloud_instance
        .as_ref()
        .and_then(|cloud_instance| check_duration(cloud_instance.charge_type, cloud_instance.duration));
    problems.extend(
        duration.map(|message| Problem::new(Argument::CloudInstance, message, "Remove it, or set `charge_type`.")),
    );
    problems
}

/// A static address becomes the host's private address, which the subnet's DHCP then hands out with all the rest.
fn check_first_boot(told: &CloudInit, subnet: Option<&Subnet>) -> Option<(String, &'static str)> {
    if user_data::document(told).len() > user_data::LONGEST {
        return Some(("`cloud_init` comes to more than the 16KiB that UCloud takes".into(), "Shorten `user_data`."));
    }
    if !told.dns_servers.is_empty() || !told.dns_search.is_empty() {
        return Some(("on UCloud, DHCP sets the resolver".into(), "Remove `dns_servers` and `dns_search`."));
    }
    if told.networks.len() > 1 || told.networks.iter().any(|network| network.ipv6.is_some()) {
        return Some(("a UHost has one interface, with IPv4".into(), "Keep one `network` block, without IPv6."));
    }
    let (wanted, subnet) = (told.networks.first()?.ipv4.as_ref()?, subnet?);
    let (range, gateway) = (subnet.range()?, subnet.gateway.as_deref()?);
    let fits =
        wanted.network.trunc() == range.into() && wanted.gateway.is_none_or(|wanted| wanted.to_string() == gateway);
    let message = format!("{} does not fit its subnet, which is {range} with the gateway {gateway}", wanted.network);
    (!fits).then_some((message, "Give an address of that subnet."))
}

impl Ucloud {
    async fn lacks_firewall(&self, run: &Run, id: &str) -> Result<bool> {
        Ok(!is_id(id)
            || self.client.read(run, list_firewalls(ListFirewallsQuery { fw_id: Some(id.into()) })).await?.is_empty())
    }

    pub(crate) async fn vet_creation(&self, run: &Run, vm: &NewVm<'_>) -> Result<Vec<Problem>> {
        let mut problems = check_devices(vm);
        if let Some(told) = &vm.spec.cloud_init {
            let subnet = match subnet_of(vm) {
                Some(profile) => self.subnet(run, &profile.named.id).await?,
                None => None,
            };
            let image = self.image(run, &vm.template.template.id).await?;
            let deaf = (!image.has_cloud_init)
                .then(|| (format!("image `{}` has no cloud-init", image.named.name), "Choose another."));
            let fault = deaf.or_else(|| check_first_boot(told, subnet.as_ref()));
            problems.extend(fault.map(|(message, hint)| Problem::new(Argument::CloudInit, message, hint)));
        }
        if let Some(id) = vm.spec.cloud_instance.as_ref().and_then(|cloud_instance| cloud_instance.firewall_id.as_ref())
            && self.lacks_firewall(run, id).await?
        {
            problems.push(Problem::new(
                Argument::Firewall,
                format!("there is no firewall `{id}`"),
                "Give the id of one in this region.",
            ));
        }
        for want in vm.spec.disks.iter().filter(|want| matches!(want.key, glebe_vm::DiskKey::Id(_))) {
            let objection = self.objection_to_attaching(run, vm.cluster_id, want.key.text()).await?;
            problems.extend(
                objection
                    .map(|hint| Problem::new(Argument::Disk.of(want.key.text()), "the disk cannot be attached", hint)),
            );
        }
        Ok(problems)
    }

    async fn objection_to_attaching(&self, run: &Run, zone: &str, id: &str) -> Result<Option<String>> {
        let elsewhere = self.find_disk(run, id).await?.and_then(|disk| disk.zone).filter(|own| own != zone);
        Ok(elsewhere
            .map(|own| format!("It is in `{own}`, and the host in `{zone}`. Give it a `storage_domain` there.")))
    }

    /// Growing a disk counts as live, so it is refused where the guest would see it only after a restart.
    pub(super) async fn objection_to_growth(
        &self,
        run: &Run,
        zone: &str,
        host: &str,
        has_guest: bool,
        disk: &str,
        size: u64,
    ) -> Result<Option<String>> {
        if !size.is_multiple_of(10) {
            return Ok(Some(DISK_STEP.into()));
        }
        if !has_guest {
            return Ok(None);
        }
        let growth = self.client.read(run, try_growing_attached_disk(zone, host, disk, size)).await?;
        let reason = "This host's disks do not grow while it runs. Shut it down first.";
        Ok((growth.need_restart == Some(true)).then(|| reason.into()))
    }

    pub(crate) async fn objection_to(&self, run: &Run, vm: &Vm, action: &Action) -> Result<Option<String>> {
        let is_built_in = |id: &str| vm.disk(id).is_some_and(|have| have.disk.mark == Some(DiskMark::BuiltIn));
        Ok(match action {
            Action::SetHardware { next, .. } if is_odd(next.sockets) => Some(ODD_CPUS.into()),
            Action::DetachDisk(id) | Action::DeleteDisk(id) if is_built_in(id) => {
                Some("A boot disk or a local disk cannot leave its host.".into())
            }
            Action::EditDisk { id, edit: DiskEdit::Grow(size) } => {
                self.objection_to_growth(run, &vm.cluster.id, &vm.id, vm.status.has_guest(), id, gigabytes(*size))
                    .await?
            }
            Action::AttachDisk { id, .. } => self.objection_to_attaching(run, &vm.cluster.id, id).await?,
            Action::SetFirewall(id) if self.lacks_firewall(run, id).await? => {
                Some(format!("This region has no firewall `{id}`."))
            }
            _ => None,
        })
    }
}
