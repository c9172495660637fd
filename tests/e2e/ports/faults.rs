//! The fault matrix for ports, tags, CDs and pinning: each request fails, loses its reply, meets an expired token, or is
//! the last of a process that is killed. The guest must never boot with another address or other groups.

use glebe_core::Size;
use glebe_lab::ovirt::HarmKind;
use glebe_lab::{Effect, Fault};
use glebe_vm::{FixedAddress, NicSpec, Outcome, PortSpec, Power, Reference, Site, VmSpec};
use serde_json::json;

use super::{add_group, at_boots, now};
use crate::support::{Lab, connect};
use crate::tags_cdrom_pinning::add_iso;

pub fn spec(name: &str, group: &str, last: u8) -> VmSpec {
    let address = Some(Some(FixedAddress { ip: [192, 168, 0, last].into(), subnet_id: None }));
    let port = PortSpec { filtered: Some(true), groups: Some(vec![group.into()]), address, is_required: true };
    VmSpec {
        name: Some(name.into()),
        cluster: Some(Reference::by_name("Default")),
        template: Some(Reference::by_name("debian12")),
        nics: vec![NicSpec {
            name: "nic1".into(),
            profile: Some(Reference::by_name("sdn1")),
            port,
            ..NicSpec::default()
        }],
        ..VmSpec::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scenario {
    Create,
    LiveUpdate,
    Restart,
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    Failure,
    LostReply,
    ExpiredToken,
    Kill,
}

impl Scenario {
    /// The spec to start from, if any, and the one to reach.
    fn specs(self, lab: &Lab) -> (Option<VmSpec>, VmSpec) {
        let (old, new) = (spec("db", &add_group(lab, "old"), 11), spec("db", &add_group(lab, "new"), 11));
        let mut wanted = new.clone();
        let before = match self {
            Self::Create => None,
            Self::LiveUpdate => {
                add_iso(lab, "tools");
                wanted.tags = Some(vec!["new".into()]);
                wanted.cdrom = Some("tools".into());
                wanted.pinned_hosts = Some(["host1", "host2", "host3"].map(String::from).into());
                wanted.hardware.memory = Some(Size::mib(512));
                Some(VmSpec { tags: Some(vec!["old".into()]), ..old })
            }
            Self::Restart => {
                (wanted.may_reboot, wanted.hardware.cores) = (true, Some(2));
                Some(new)
            }
            Self::Start => {
                wanted.power = Some(Power::Running);
                Some(VmSpec { power: Some(Power::Stopped), ..new })
            }
        };
        (before, wanted)
    }
}

/// One run of a new process.
async fn apply(lab: &Lab, spec: &VmSpec, before_work: impl FnOnce()) -> Outcome<()> {
    let (site, run) = connect(lab).await;
    let found = site.find(&run, "db").await.ok().filter(|vm| !vm.is_unfinished());
    before_work();
    let Some(vm) = found else { return site.create(&run, spec, &()).await.map(drop) };
    let announced: Vec<_> = site.preview(&run, &vm, spec).await?.changes().cloned().collect();
    site.converge(&run, &vm.id, spec, &announced).await.map(drop)
}

/// Returns whether the run got as far as the request at `position`.
fn disturb(scenario: Scenario, mishap: Mishap, position: usize) -> bool {
    let (lab, case) = (Lab::with_vms(0), format!("{scenario:?} {mishap:?} at request {position}"));
    let (before, wanted) = scenario.specs(&lab);
    if let Some(before) = before {
        lab.block_on(apply(&lab, &before, || {})).unwrap();
    }
    if scenario == Scenario::LiveUpdate {
        let staged = json!({ "memory": 512 << 20, "memory_policy": { "guaranteed": 512 << 20 } });
        lab.act("PUT", &format!("{}?next_run=true", lab.path("db")), staged);
    }
    let effect = match mishap {
        Mishap::Failure => Effect::Error { status: 500, detail: "Internal Error".into() },
        Mishap::LostReply => Effect::DropReply,
        Mishap::ExpiredToken | Mishap::Kill => Effect::Hold,
    };
    let (armed, fault) = (tokio::sync::Notify::new(), std::sync::OnceLock::new());
    let arm = || {
        fault.get_or_init(|| lab.faults().add(Fault::new(effect).skip(position)));
        armed.notify_one();
    };
    let meddle = async {
        armed.notified().await;
        fault.get().unwrap().held().await;
        if mishap != Mishap::Kill {
            lab.expire_tokens();
            fault.get().unwrap().release();
            std::future::pending::<()>().await;
        }
    };
    lab.block_on(async {
        tokio::select! {
            outcome = apply(&lab, &wanted, arm) => assert!(outcome.is_ok() || mishap == Mishap::Failure, "{case}: {outcome:?}"),
            () = meddle => {}
        }
        fault.get().unwrap().release();
        lab.faults().clear();
        lab.settle().await;
        apply(&lab, &wanted, || {}).await.unwrap_or_else(|failure| panic!("{case}: {failure:?}"));
        lab.journal().clear();
        apply(&lab, &wanted, || {}).await.unwrap();
    });
    assert_eq!(lab.writes(), [""; 0], "{case}");
    check(&lab, scenario, &case);
    fault.get().unwrap().fired()
}

fn check(lab: &Lab, scenario: Scenario, case: &str) {
    let found = lab.vm("db");
    assert_eq!(json!([found["status"], found["comment"], lab.ovn_list("ports").len()]), json!(["up", "", 1]), "{case}");
    assert_eq!((lab.vm_names(), now(lab, "db")), (vec!["db".to_owned()], vec!["11 new".to_owned()]), "{case}");
    let (boots, harm) = (at_boots(lab, "db"), lab.take_harm());
    if scenario == Scenario::LiveUpdate {
        assert_eq!((boots.len(), harm), (1, vec![]), "{case}");
        assert_eq!(lab.next_run("db")["memory"], (512 << 20).to_string(), "{case}");
    } else {
        assert!(boots.iter().all(|met| met == "11 new"), "{case}: {boots:?}");
        assert!(
            harm.iter().all(|&kind| kind == HarmKind::Shutdown && scenario == Scenario::Restart),
            "{case}: {harm:?}"
        );
    }
}

fn sweep(scenario: Scenario) {
    // Each spends most of its time between polls.
    std::thread::scope(|scope| {
        for mishap in [Mishap::Failure, Mishap::LostReply, Mishap::ExpiredToken, Mishap::Kill] {
            scope.spawn(move || {
                let requests = (0..).take_while(|&position| disturb(scenario, mishap, position)).count();
                assert!(requests >= 15, "only {requests} requests of {scenario:?} were disturbed");
            });
        }
    });
}

#[test]
fn create() {
    sweep(Scenario::Create);
}

#[test]
fn live_update() {
    sweep(Scenario::LiveUpdate);
}

#[test]
fn restart() {
    sweep(Scenario::Restart);
}

#[test]
fn start() {
    sweep(Scenario::Start);
}
