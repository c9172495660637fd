//! Seeded random specs from random states, against the lab: each converges, and does no more harm than it announced.
//!
//! A failure names its seed. `GLEBE_TEST_SEEDS=FIRST..END` runs other seeds, or just that one.

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use glebe_core::{Impact, Size};
use glebe_lab::ovirt::{Harm, HarmKind};
use glebe_vm::plan::Change;
use glebe_vm::{
    Argument, Backup, BootDevice, DiskBus, DiskKey, DiskRemoval, DiskSpec, Failure, Firmware, FixedAddress,
    HardwareSpec, Keyword, NicModel, NicSpec, PortSpec, Power, Reference, Site, Vm, VmSpec,
};
use serde_json::{Value, json};

use crate::support::{Lab, connect};

const ROUNDS: usize = 6;
const SIZES_IN_MIB: [u64; 7] = [512, 1024, 1100, 2048, 3072, 4096, 9216];

/// One of the choices in one case out of `odds`.
fn maybe<T: Clone>(rng: &mut Rng, odds: u8, choices: &[T]) -> Option<T> {
    (rng.u8(..odds) == 0).then(|| rng.choice(choices).unwrap().clone())
}

fn random_hardware(rng: &mut Rng) -> HardwareSpec {
    HardwareSpec {
        sockets: maybe(rng, 2, &[1, 2, 3]),
        cores: maybe(rng, 4, &[1, 2]),
        threads: maybe(rng, 6, &[1, 2]),
        memory: maybe(rng, 2, &SIZES_IN_MIB).map(Size::mib),
        maximum_memory: maybe(rng, 6, &[4096, 16384]).map(Size::mib),
        guaranteed_memory: maybe(rng, 4, &[256, 512, 1024]).map(Size::mib),
        firmware: maybe(rng, 8, Firmware::ALL),
        boot_order: maybe(rng, 8, &[vec![BootDevice::Disk], vec![BootDevice::Network, BootDevice::Disk]]),
        ..HardwareSpec::default()
    }
}

fn random_spec(rng: &mut Rng, vm: &Vm) -> VmSpec {
    let mut spec = VmSpec {
        comment: maybe(rng, 3, &["a", "b"]).map(Into::into),
        high_availability: maybe(rng, 6, &[true, false]),
        may_reboot: rng.u8(..3) == 0,
        power: maybe(rng, 4, &[Power::Running, Power::Running, Power::Stopped]),
        cluster: maybe(rng, 8, &["Default", "Edge"]).map(Reference::by_name),
        hardware: random_hardware(rng),
        ..VmSpec::default()
    };
    for key in [DiskKey::Alias("data".into()), DiskKey::Create("logs".into()), DiskKey::Create("spool".into())] {
        let have = key.find(vm).first().map(|have| have.disk.clone());
        match (rng.u8(..4), have) {
            (0 | 1, have) => spec.disks.push(DiskSpec {
                size: Some(Size(have.and_then(|disk| disk.size).unwrap_or(Size::gib(1)).0 + (rng.u64(..2) << 30))),
                storage: maybe(rng, 4, &["data1", "data2"]).map(Reference::by_name),
                backup: maybe(rng, 4, Backup::ALL),
                bus: maybe(rng, 5, &[DiskBus::Virtio, DiskBus::VirtioScsi, DiskBus::Sata]),
                ..DiskSpec::new(key)
            }),
            (2, Some(disk)) if disk.alias != "data" => {
                spec.removed_disks.push(DiskRemoval { id: disk.id, delete: rng.bool() })
            }
            _ => {}
        }
    }
    for (index, name) in ["nic1", "nic2"].into_iter().enumerate() {
        match rng.u8(..4) {
            0 | 1 => spec.nics.push(NicSpec {
                port: random_port(rng, index),
                awaits_profile: false,
                name: name.into(),
                profile: maybe(rng, 2, &["ovirtmgmt", "ovirtmgmt", "vlan100", "sdn1", "sdn1"]).map(Reference::by_name),
                model: maybe(rng, 6, &[NicModel::Virtio, NicModel::E1000e]),
                mac: maybe(rng, 8, &[()])
                    .map(|()| format!("02:0{index}:{:02x}:{:02x}:{:02x}:00", rng.u8(..), rng.u8(..), rng.u8(..))),
                linked: maybe(rng, 5, &[true, true, false]),
            }),
            2 => spec.removed_nics.push(name.into()),
            _ => {}
        }
    }
    spec.tags = maybe(rng, 4, &[Vec::new(), vec!["a".to_owned()], vec!["a".to_owned(), "b".to_owned()]]);
    spec
}

fn random_port(rng: &mut Rng, index: usize) -> PortSpec {
    let fixed = |last: usize| Some(FixedAddress { ip: [192, 168, 0, (last + index) as u8].into(), subnet_id: None });
    let filtered = maybe(rng, 2, &[true, false]);
    let groups = maybe(rng, 2, &[Vec::new(), vec!["Default".to_owned()]]).filter(|_| filtered == Some(true));
    PortSpec { filtered, groups, address: maybe(rng, 2, &[None, fixed(100), fixed(200)]), is_required: false }
}

/// Something that an operator might do. The engine may refuse it.
fn meddle(rng: &mut Rng, lab: &Lab, vm: &Vm) {
    let path = format!("/vms/{}", vm.id);
    let memory = rng.choice(SIZES_IN_MIB).unwrap() << 20;
    let (method, tail, body) = match (rng.u8(..12), vm.nics.first()) {
        (0, _) => ("POST", "/shutdown".into(), json!({})),
        (1 | 2, _) => ("POST", "/start".into(), json!({})),
        (3, _) => ("POST", "/migrate".into(), json!({})),
        (4, _) => {
            ("PUT", "?next_run=true".into(), json!({ "memory": memory, "memory_policy": { "guaranteed": 256 << 20 } }))
        }
        (5, _) => (
            "PUT",
            "?next_run=true".into(),
            json!({ "cpu": { "topology": { "sockets": rng.u8(1..4), "cores": rng.u8(1..3) } } }),
        ),
        (6, _) => ("PUT", "?next_run=true".into(), json!({ "io": { "threads": rng.u8(1..9) } })),
        (7, Some(nic)) => ("POST", format!("/nics/{}/deactivate", nic.id), json!({})),
        _ => return,
    };
    lab.operator().call(method, &format!("{path}{tail}"), body);
}

/// What the engine itself says of the VM's next boot, without Glebe's reading of it.
fn next_run(lab: &Lab, vm: &Vm) -> Value {
    lab.operator().call("GET", &format!("/vms/{}?next_run=true", vm.id), Value::Null).1
}

fn check_settings(spec: &VmSpec, before: &Value, after: &Value, case: &str) {
    let hardware = &spec.hardware;
    let wanted = [
        ("/comment", spec.comment.clone()),
        ("/cpu/topology/sockets", hardware.sockets.map(|count| count.to_string())),
        ("/cpu/topology/cores", hardware.cores.map(|count| count.to_string())),
        ("/cpu/topology/threads", hardware.threads.map(|count| count.to_string())),
        ("/memory", hardware.memory.map(|size| size.0.to_string())),
        ("/io/threads", None),
    ];
    for (pointer, value) in wanted {
        let expected = value.map(Value::from).or_else(|| before.pointer(pointer).cloned());
        assert_eq!(after.pointer(pointer).cloned(), expected, "{pointer} in {case}");
    }
}

fn check_harm(spec: &VmSpec, announced: &[Change], harm: &[Harm], case: &str) {
    let allows =
        |impact, words: &str| announced.iter().any(|change| change.impact >= impact && change.sentence.contains(words));
    for Harm { kind, device, .. } in harm {
        let device = format!("`{}`", device.as_deref().unwrap_or_default());
        let is_announced = match kind {
            HarmKind::Shutdown => {
                allows(Impact::Disruptive, "the VM") && (spec.may_reboot || spec.power == Some(Power::Stopped))
            }
            HarmKind::DiskUnplugged | HarmKind::NicUnplugged => allows(Impact::Disruptive, &device),
            HarmKind::DiskDeleted => allows(Impact::Destructive, &device),
            HarmKind::PowerCut | HarmKind::Reboot | HarmKind::VmDeleted => false,
        };
        assert!(is_announced, "{kind:?} of {device} in {case}");
    }
    assert!(harm.iter().filter(|harm| harm.kind == HarmKind::Shutdown).count() <= 1, "{case}");
}

/// Returns the impacts that were carried out.
async fn run_seed(seed: u64, lab: &Lab) -> Vec<Impact> {
    let (mut rng, (site, run)) = (Rng::with_seed(seed), connect(lab).await);
    let mut vm = site.find(&run, "vm0001").await.unwrap();
    let mut impacts = Vec::new();
    for round in 0..ROUNDS {
        meddle(&mut rng, lab, &vm);
        lab.settle().await;
        lab.clear_harm();
        vm = site.get(&run, &vm.id).await.unwrap().unwrap();
        let (spec, before) = (random_spec(&mut rng, &vm), next_run(lab, &vm));
        let announced: Vec<_> = match site.preview(&run, &vm, &spec).await {
            Ok(plan) => plan.changes().cloned().collect(),
            Err(Failure::Rejected(_)) => continue,
            Err(failure) => panic!("seed {seed}, round {round}: {failure:?}"),
        };
        let case = format!("seed {seed}, round {round}: {vm:?}\n{spec:?}\n{announced:#?}");
        let after = site
            .converge(&run, &vm.id, &spec, &announced)
            .await
            .unwrap_or_else(|failure| panic!("{failure:?} in {case}"))
            .vm;
        lab.settle().await;

        assert_eq!(
            site.preview(&run, &site.get(&run, &vm.id).await.unwrap().unwrap(), &spec).await.unwrap().steps,
            [],
            "{case}"
        );
        assert_eq!(after.status.power(), spec.power.unwrap_or(vm.status.power()), "{case}");
        check_settings(&spec, &before, &next_run(lab, &vm), &case);
        check_harm(&spec, &announced, &lab.harm(), &case);
        let waiting: Vec<Argument> =
            after.hardware.differences(after.next_hardware()).map(|(argument, _)| argument).collect();
        // A loss of data is said beside the change that causes it.
        for change in announced.iter().filter(|change| change.impact != Impact::Destructive) {
            assert_eq!(
                change.impact == Impact::Staged,
                waiting.contains(&change.subject.argument),
                "{change:?} in {case}"
            );
        }
        impacts.extend(announced.iter().map(|change| change.impact));
        vm = after;
    }
    impacts
}

#[test]
fn any_spec_from_any_state_converges_within_its_announced_impact() {
    const AT_ONCE: usize = 16;
    let chosen = std::env::var("GLEBE_TEST_SEEDS").ok();
    let (first, end) = chosen.as_deref().unwrap_or("0..200").split_once("..").unwrap();
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    let mut impacts = Vec::new();
    for seeds in seeds.chunks(AT_ONCE) {
        let labs: Vec<_> = seeds.iter().map(|_| Lab::with_vms(1)).collect();
        let runs = stream::iter(seeds.iter().zip(&labs)).map(|(&seed, lab)| run_seed(seed, lab));
        impacts.extend(labs[0].block_on(runs.buffer_unordered(AT_ONCE).concat()));
    }
    for impact in [Impact::Live, Impact::Staged, Impact::Disruptive, Impact::Destructive] {
        let count = impacts.iter().filter(|&&done| done == impact).count();
        assert!(chosen.is_some() || count >= 10, "only {count} {impact} changes were tried");
    }
}
