//! What the engine's guest systems and clusters allow.
//!
//! The API tells whether a system takes a TPM. The rest is as the engine ships it, since no request shows it.

use std::sync::Arc;

use glebe_core::{Result, Run, Size};
use glebe_vm::{Demands, Firmware, Hardware, LiveLimits};

use crate::api::{operations as api, types as wire};
use crate::inventory::{Cache, unless_forbidden};
use crate::{Ovirt, convert};

/// They boot only on the i440FX chipset, which has no UEFI.
const WITHOUT_Q35: [&str; 9] = [
    "rhel_3",
    "rhel_3x64",
    "rhel_4",
    "rhel_4x64",
    "rhel_5",
    "rhel_5x64",
    "windows_xp",
    "windows_2003",
    "windows_2003x64",
];
const WITHOUT_SECURE_BOOT: [&str; 2] = ["windows_7", "windows_7x64"];
const OF_32_BITS: [&str; 11] = [
    "freebsd",
    "rhel_3",
    "rhel_4",
    "rhel_5",
    "rhel_6",
    "windows_xp",
    "windows_2003",
    "windows_2008",
    "windows_7",
    "windows_8",
    "windows_10",
];
/// The cluster level that brought TPMs, and lifted the limit on sockets.
const MODERN_LEVEL: (u64, u64) = (4, 6);
const OLD_MOST_SOCKETS: u32 = 16;
/// A guest is sure to have spare sockets only while it stays below this many CPUs.
const MANY_CPUS: u32 = 128;
const MEMORY_SLOTS: usize = 16;

#[derive(Default)]
pub(crate) struct Known {
    systems: Cache<(), Vec<wire::OperatingSystemInfo>>,
    clusters: Cache<(), Vec<wire::Cluster>>,
}

impl Ovirt {
    pub(crate) async fn systems(&self, run: &Run) -> Result<Arc<Vec<wire::OperatingSystemInfo>>> {
        let fetch = async { Ok(self.client.read(run, api::list_operating_systems()).await?.operating_system) };
        self.inventory.get(&self.known.systems, (), fetch).await
    }

    async fn tpm_support(&self, run: &Run, os_type: Option<&str>) -> Result<Option<String>> {
        let systems = self.systems(run).await?;
        Ok(systems.iter().find(|system| system.name.as_deref() == os_type).and_then(|it| it.tpm_support.clone()))
    }

    /// Whether the firmware and the system of `vm` leave that open.
    pub(crate) async fn may_have_tpm(&self, run: &Run, vm: &wire::Vm) -> Result<bool> {
        let os_type = vm.os.as_ref().and_then(|os| os.r#type.as_deref());
        Ok(convert::hardware(vm)?.tpm != Some(false)
            && self.tpm_support(run, os_type).await?.as_deref() != Some("unsupported"))
    }

    async fn cluster_settings(&self, run: &Run, id: &str) -> Result<wire::Cluster> {
        let fetch = async { Ok(self.client.read(run, api::list_clusters()).await?.cluster) };
        let clusters = self.inventory.get(&self.known.clusters, (), fetch).await?;
        Ok(clusters.iter().find(|cluster| cluster.id.as_deref() == Some(id)).cloned().unwrap_or_default())
    }

    pub(crate) async fn system_demands(&self, run: &Run, os_type: Option<&str>, cluster_id: &str) -> Result<Demands> {
        let (tpm_support, cluster) =
            (self.tpm_support(run, os_type).await?, self.cluster_settings(run, cluster_id).await?);
        Ok(demands(os_type.unwrap_or_default(), tpm_support.as_deref(), &cluster))
    }

    /// Why the engine would not plug this into the running `vm`, which only its host and its OVF tell.
    pub(crate) async fn objection_to_plugging(
        &self,
        run: &Run,
        vm: &glebe_vm::Vm,
        now: &Hardware,
    ) -> Result<Option<String>> {
        if now.memory > vm.hardware.memory && self.memory_modules(run, &vm.id).await? >= MEMORY_SLOTS {
            return Ok(Some(format!(
                "All {MEMORY_SLOTS} memory slots are taken. Shut the VM down and start it first."
            )));
        }
        let Some(host) = vm.host.as_ref().filter(|_| now.sockets > vm.hardware.sockets) else { return Ok(None) };
        let hosts = unless_forbidden(self.client.read(run, api::list_hosts()).await)?.host;
        let Some(cpus) = hosts.into_iter().find(|it| it.id.as_ref() == Some(&host.id)).and_then(|it| it.cpu?.topology)
        else {
            return Ok(None);
        };
        let counts_threads = self.cluster_settings(run, &vm.cluster.id).await?.threads_as_cores == Some(true);
        let counts = [cpus.sockets, cpus.cores, if counts_threads { cpus.threads } else { Some(1) }];
        let cores = counts.into_iter().try_fold(1_u64, |product, count| product.checked_mul(count?));
        Ok(cores.filter(|&cores| cores < u64::from(now.sockets) * u64::from(now.cores)).map(|cores| {
            format!("Its host `{}` has only {cores} cores. Move the VM to a larger one first.", host.name)
        }))
    }
}

pub(crate) fn lacks_q35(os_type: &str) -> bool {
    WITHOUT_Q35.contains(&os_type)
}

/// The engine gives a new VM such a controller regardless, and then refuses every update of it.
pub(crate) fn lacks_virtio_scsi(os_type: &str) -> bool {
    lacks_q35(os_type) && !os_type.starts_with("windows_2003")
}

/// An engine before 4.5.2 gives no `tpm_support`.
fn demands(os_type: &str, tpm_support: Option<&str>, cluster: &wire::Cluster) -> Demands {
    let level = cluster.version.as_ref().and_then(|level| level.major.zip(level.minor));
    let is_old = level.is_some_and(|level| level < MODERN_LEVEL);
    let is_windows_11 = os_type == "windows_11";
    let no_tpm = if is_old {
        Some("its cluster's compatibility version is below 4.6".into())
    } else {
        (tpm_support == Some("unsupported")).then(|| format!("the engine gives none to the `os_type` `{os_type}`"))
    };
    let unfit_firmware = if lacks_q35(os_type) {
        vec![Firmware::Uefi, Firmware::UefiSecureBoot]
    } else {
        Vec::from_iter(WITHOUT_SECURE_BOOT.contains(&os_type).then_some(Firmware::UefiSecureBoot))
    };
    Demands {
        needs_tpm: tpm_support.map_or(is_windows_11, |support| support == "required"),
        no_tpm,
        tpm_needs_uefi: true,
        unfit_firmware,
        default_firmware: cluster.bios_type.as_deref().and_then(convert::firmware),
        least_cpus: if is_windows_11 { 2 } else { 1 },
        most_sockets: is_old.then_some(OLD_MOST_SOCKETS),
        most_memory: OF_32_BITS.contains(&os_type).then_some(Size::gib(20)),
    }
}

/// No CPU is taken away live: the engine refuses that for most systems, and a Linux guest may keep it regardless.
pub(crate) fn live_limits(vm: &wire::Vm, has: &Hardware) -> LiveLimits {
    let policy = vm.cpu_pinning_policy.as_ref().and_then(|policy| policy.as_str());
    let has_own_cpus = matches!(policy, Some("dedicated" | "isolate_threads" | "resize_and_pin_numa"));
    let spare = OLD_MOST_SOCKETS.min((MANY_CPUS - 1) / has.cores.saturating_mul(has.threads).max(1));
    let mut properties = vm.custom_properties.iter().filter_map(|list| list["custom_property"].as_array()).flatten();
    LiveLimits {
        sockets: has.sockets..=if has_own_cpus { has.sockets } else { spare.max(has.sockets) },
        takes_memory: !properties.any(|property| property["name"] == "hugepages" && property["value"] != "0"),
        free_slots: None,
    }
}
