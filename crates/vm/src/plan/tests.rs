//! The planner's rules as tables, on a platform that is not any real one.

use glebe_core::{Impact, Size};

use super::*;
use crate::Needs::{Nothing, Restart, Stop};
use crate::{
    AttachedDisk, Backup, Deletion, Disk, DiskBus, DiskKey, DiskMark, DiskOwnership, Hardware, HardwareSpec, Labels,
    NameRule, Power, Status, VmMark,
};

const ANY_NAME: NameRule = NameRule { longest: 64, unicode: false, punctuation: "-" };

/// Memory grows live, its maximum and threads wait for a boot, sockets need a stop, and there is nothing else.
pub(super) const RULES: Rules = Rules {
    platform: "plain",
    arguments: &[
        (Argument::Memory, Nothing),
        (Argument::MaximumMemory, Restart),
        (Argument::CpuThreads, Restart),
        (Argument::CpuSockets, Stop),
    ],
    size_step: Size::mib(1),
    disk_extent: Size::mib(128),
    overlaps: &[],
    live_memory_step: Size::mib(256),
    staged_memory_holds_back: false,
    memory_headroom: 2,
    most_cores: 8,
    most_threads: 2,
    hot_buses: &[DiskBus::Virtio],
    nics_need_profiles: false,
    configures_nics_by_mac: false,
    reboots: true,
    boots_at_creation: false,
    sdn_rewiring: Nothing,
    cluster_change_drops: None,
    windows_switch_stages: None,
    vm_name: ANY_NAME,
    disk_alias: ANY_NAME,
    nic_name: ANY_NAME,
    tag_name: NameRule { longest: 50, unicode: true, punctuation: "._-" },
    longest_description: 10,
    plain_descriptions: false,
};

pub(super) fn vm(status: Status) -> Vm {
    let hardware = Hardware {
        sockets: 1,
        cores: 1,
        threads: 1,
        memory: Size::gib(2),
        maximum_memory: Size::gib(8),
        guaranteed_memory: Size::gib(1),
        firmware: None,
        boot_order: Vec::new(),
        tpm: Some(false),
        ..Hardware::default()
    };
    Vm { id: "v".into(), status, ..Vm::blank(hardware) }
}

pub(super) fn disk(id: &str, alias: &str, mark: Option<DiskMark>) -> AttachedDisk {
    let (id, alias, description) = (id.into(), alias.into(), String::new());
    let disk = Disk {
        id,
        alias,
        description,
        mark,
        owner: None,
        standalone: false,
        shareable: false,
        size: None,
        storage: vec![],
        format: None,
        sparse: None,
        backup: Backup::None,
    };
    AttachedDisk { disk, bus: None, bootable: false, plugged: true, options: Default::default() }
}

fn wanting(hardware: HardwareSpec) -> VmSpec {
    VmSpec { hardware, ..VmSpec::default() }
}

fn planned(vm: &Vm, spec: &VmSpec) -> Outcome<Plan> {
    plan(&RULES, vm, spec, &Bindings::default())
}

fn activities(plan: &Plan) -> Vec<&'static str> {
    plan.steps.iter().map(|step| step.action.activity()).collect()
}

fn refusal(outcome: Outcome<Plan>) -> String {
    outcome.unwrap_err().explain("plan").remove(0).1
}

#[test]
fn a_memory_change_states_its_impact() {
    use Impact::{Disruptive, Live, Staged};
    let cases = [
        ("same", Status::Running, 2048, false, None),
        ("grow", Status::Running, 4096, false, Some(Live)),
        ("grow while migrating", Status::Migrating, 4096, false, Some(Live)),
        ("grow while paused", Status::Paused, 4096, false, Some(Staged)),
        ("grow off the step", Status::Running, 2176, false, Some(Staged)),
        ("past the maximum", Status::Running, 9216, false, Some(Staged)),
        ("shrink", Status::Running, 1024, false, Some(Staged)),
        ("shrink with permission", Status::Running, 1024, true, Some(Disruptive)),
        ("grow with permission", Status::Running, 4096, true, Some(Live)),
        ("shrink while stopped", Status::Stopped, 1024, true, Some(Live)),
    ];
    for (case, status, mib, may_reboot, impact) in cases {
        let spec =
            VmSpec { may_reboot, ..wanting(HardwareSpec { memory: Some(Size::mib(mib)), ..HardwareSpec::default() }) };
        assert_eq!(planned(&vm(status), &spec).unwrap().changes().map(|change| change.impact).max(), impact, "{case}");
    }
}

#[test]
fn the_platforms_rules_decide_and_not_the_planner() {
    let running = vm(Status::Running);
    let sockets = wanting(HardwareSpec { sockets: Some(2), ..HardwareSpec::default() });
    assert!(refusal(planned(&running, &sockets)).contains("without stopping the VM: cpu_sockets from 1 to 2"));
    let cores = wanting(HardwareSpec { cores: Some(2), ..HardwareSpec::default() });
    assert_eq!(refusal(planned(&running, &cores)), "cannot plan: the platform `plain` has no `cpu_cores`");
}

#[test]
fn a_restart_is_marked_first_and_owed_until_the_mark_is_cleared() {
    let spec = VmSpec { may_reboot: true, ..wanting(HardwareSpec { threads: Some(2), ..HardwareSpec::default() }) };
    let whole = planned(&vm(Status::Running), &spec).unwrap();
    assert_eq!(whole.steps[0].action, Action::Relabel(Labels::marking(Some(VmMark::Restarting))));
    assert_eq!(
        activities(&whole)[1..],
        ["shutting it down", "changing its CPU, memory or boot settings", "starting it", "writing its settings"]
    );

    let left_down = Vm { mark: Some(VmMark::Restarting), ..vm(Status::Stopped) };
    assert_eq!(activities(&planned(&left_down, &VmSpec::default()).unwrap()), ["starting it", "writing its settings"]);
    let stay_down = VmSpec { power: Some(Power::Stopped), ..VmSpec::default() };
    assert_eq!(activities(&planned(&left_down, &stay_down).unwrap()), ["writing its settings"]);
    assert_eq!(planned(&vm(Status::Stopped), &VmSpec::default()).unwrap(), Plan::default());
}

#[test]
fn a_disk_is_owned_only_on_evidence() {
    let unfinished =
        VmMark::Unfinished { template_id: "t".into(), inherited: vec!["boot".into(), "data".into()], started: false };
    let made_for = |vm: &str| Some(DiskMark::MadeFor(vm.into()));
    let disks = vec![
        disk("inherited", "boot", None),
        disk("twin-1", "data", None),
        disk("twin-2", "data", None),
        disk("made", "logs", made_for("v")),
        disk("made-elsewhere", "spool", made_for("other")),
        disk("recorded", "old", None),
        disk("lent", "old-too", None),
    ];
    let vm = Vm { mark: Some(unfinished), disks, ..vm(Status::Stopped) };
    let declared = vec![DiskKey::Create("logs".into()), DiskKey::Create("spool".into()), DiskKey::Id("lent".into())];
    let ownership = DiskOwnership { recorded: vec!["recorded".into(), "lent".into()], declared };
    let ids = |disks: Vec<&AttachedDisk>| disks.iter().map(|have| have.disk.id.clone()).collect::<Vec<_>>();
    assert_eq!(ids(ownership.owned(&vm)), ["inherited", "made", "recorded"]);
    assert_eq!(ids(ownership.foreign(&vm)), ["twin-1", "twin-2"]);

    let deletion = Deletion { protected: false, ownership, shutdown_limit: std::time::Duration::ZERO };
    let finished = plan_destroy(&Vm { mark: None, ..vm }, &deletion).unwrap();
    assert_eq!(finished.steps.len(), 6 + 1, "all but the recorded disk are detached");
}
