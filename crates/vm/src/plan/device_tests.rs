//! The planner's rules for disks, NICs and labels, and what is left of a spec once it is cut down to a plan.

use glebe_core::Size;

use super::tests::{self, disk};
use super::*;
use crate::Needs::{Nothing, Stop, Unplug};
use crate::{AttachedDisk, DiskBus, DiskKey, DiskRemoval, DiskSpec, Nic, NicModel, NicSpec, Status};

const RULES: Rules = Rules {
    arguments: &[
        (Argument::Comment, Nothing),
        (Argument::HighAvailability, Nothing),
        (Argument::Tags, Nothing),
        (Argument::Memory, Nothing),
        (Argument::MaximumMemory, Nothing),
        (Argument::Disk, Nothing),
        (Argument::DiskSize, Nothing),
        (Argument::DiskBus, Stop),
        (Argument::Nic, Nothing),
        (Argument::NicLinked, Nothing),
        (Argument::NicModel, Unplug),
    ],
    ..tests::RULES
};

fn running() -> Vm {
    let mut data = AttachedDisk { bus: Some(DiskBus::Virtio), ..disk("d", "data", None) };
    data.disk.size = Some(Size::gib(10));
    let nic = Nic {
        id: "n".into(),
        name: "nic1".into(),
        profile: None,
        on_sdn: false,
        model: Some(NicModel::Virtio),
        mac: None,
        linked: true,
        plugged: true,
        port: None,
    };
    Vm { disks: vec![data], nics: vec![nic], tags: vec!["old".into()], ..tests::vm(Status::Running) }
}

/// A change to a VM and to a spec that matches it.
type Edit = fn(&mut Vm, &mut VmSpec);

fn edited(edit: Edit) -> (Vm, VmSpec) {
    let nic = NicSpec { name: "nic1".into(), ..NicSpec::default() };
    let disks = vec![DiskSpec::new(DiskKey::Alias("data".into()))];
    let (mut vm, mut spec) = (running(), VmSpec { disks, nics: vec![nic], ..VmSpec::default() });
    edit(&mut vm, &mut spec);
    (vm, spec)
}

fn in_words(vm: &Vm, spec: &VmSpec) -> String {
    match plan(&RULES, vm, spec, &Bindings::default()) {
        Ok(plan) => plan.changes().map(|it| format!("{}: {}", it.impact, it.sentence)).collect::<Vec<_>>().join("; "),
        Err(failure) => failure.reason(),
    }
}

fn remove_disk(spec: &mut VmSpec, delete: bool) {
    (spec.disks, spec.removed_disks) = (vec![], vec![DiskRemoval { id: "d".into(), delete }]);
}

#[test]
fn each_change_has_its_sentence_and_its_impact() {
    let cases: &[(&str, Edit, &str)] = &[
        ("nothing", |_, _| {}, ""),
        ("a flag", |_, spec| spec.high_availability = Some(true), "live: high_availability from false to true"),
        ("free text is not shown", |_, spec| spec.comment = Some("secret".into()), "live: change the comment"),
        ("another spelling", |vm, spec| (vm.comment, spec.comment) = ("\u{e9}".into(), Some("e\u{301}".into())), ""),
        ("tags", |_, spec| spec.tags = Some(vec!["new".into()]), "live: tags: add `new`; remove `old`"),
        (
            "a larger disk",
            |_, spec| spec.disks[0].size = Some(Size::gib(20)),
            "live: grow disk `data` from 10GiB to 20GiB",
        ),
        (
            "a smaller one",
            |_, spec| spec.disks[0].size = Some(Size::gib(5)),
            "disk `data` cannot shrink from 10GiB to 5GiB",
        ),
        ("one that the storage rounds", |_, spec| spec.disks[0].size = Some(Size::mib(10_200)), ""),
        ("one that is missing", |vm, _| vm.disks.clear(), "the VM has no disk `data`"),
        ("one that is unplugged", |vm, _| vm.disks[0].plugged = false, "live: plug disk `data`"),
        ("one that is not declared", |_, spec| spec.disks.clear(), ""),
        ("detaching it", |_, spec| remove_disk(spec, false), "disruptive: detach disk `data`, and keep it"),
        ("deleting it", |_, spec| remove_disk(spec, true), "destructive: delete disk `data` and its data"),
        (
            "deleting it from a stopped VM",
            |vm, spec| {
                vm.status = Status::Stopped;
                remove_disk(spec, true)
            },
            "destructive: delete disk `data` and its data",
        ),
        (
            "another bus",
            |_, spec| spec.disks[0].bus = Some(DiskBus::Sata),
            "it is reboot-protected, and this cannot be staged or done without stopping the VM: disk `data`: interface from virtio to sata",
        ),
        (
            "what the platform lacks",
            |_, spec| spec.disks[0].bootable = Some(false),
            "the platform `plain` has no `bootable`",
        ),
        (
            "a link goes down",
            |_, spec| spec.nics[0].linked = Some(false),
            "disruptive: NIC `nic1`: linked from true to false",
        ),
        (
            "a link comes up",
            |vm, spec| (vm.nics[0].linked, spec.nics[0].linked) = (false, Some(true)),
            "live: NIC `nic1`: linked from false to true",
        ),
        (
            "another model, with permission",
            |_, spec| (spec.nics[0].model, spec.may_reboot) = (Some(NicModel::E1000), true),
            "disruptive: NIC `nic1`: interface from virtio to e1000, unplugging it for a moment",
        ),
        (
            "removing a NIC",
            |_, spec| (spec.nics, spec.removed_nics) = (vec![], vec!["nic1".into()]),
            "disruptive: remove NIC `nic1`",
        ),
    ];
    for &(case, edit, expected) in cases {
        let (vm, spec) = edited(edit);
        assert_eq!(in_words(&vm, &spec), expected, "{case}");
    }
}

#[test]
fn only_what_a_plan_named_is_left_to_do() {
    let (vm, spec) = edited(|_, spec| {
        (spec.comment, spec.high_availability) = (Some("new".into()), Some(true));
        (spec.disks[0].size, spec.nics[0].linked) = (Some(Size::gib(20)), Some(false));
        (spec.hardware.memory, spec.tags) = (Some(Size::gib(4)), Some(vec![]));
    });
    let whole = plan(&RULES, &vm, &spec, &Bindings::default()).unwrap();
    assert_eq!(whole.changes().count(), 6);
    for change in whole.changes() {
        let left = narrow(&spec, &vm, std::slice::from_ref(change));
        assert_eq!(in_words(&vm, &left), format!("{}: {}", change.impact, change.sentence));
    }
    assert_eq!(in_words(&vm, &narrow(&spec, &vm, &[])), "");
}
