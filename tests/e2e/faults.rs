//! The fault matrix: each request of a scenario fails, or loses its reply after taking effect. The next run must end
//! with exactly one VM, no stray disk and an empty plan.
//!
//! Every request is disturbed in this process. The writes, whose fate the state must record, also are under the clients.

use glebe_core::Size;
use glebe_lab::{Effect, Fault};
use glebe_vm::{
    BootDevice, CloudInit, Deletion, DiskBus, DiskKey, DiskOwnership, DiskRemoval, DiskSpec, NicSpec, Outcome,
    Reference, Site, VmSpec, Waits,
};

use crate::support::{Client, Lab, Project, Scenario, apply, connect};

/// More than any scenario makes.
const MOST_REQUESTS: usize = 1000;
/// More than the requests that are under way at once, so that the repeat of a lost one is not lost too.
const STRIDE: usize = 7;

fn failure() -> Effect {
    Effect::Error { status: 500, detail: "Internal Engine Error".into() }
}

fn disk(key: DiskKey, gib: u64) -> DiskSpec {
    DiskSpec { size: Some(Size::gib(gib)), ..DiskSpec::new(key) }
}

fn nic(name: &str, profile: &str) -> NicSpec {
    NicSpec { name: name.into(), profile: Some(Reference::by_name(profile)), ..NicSpec::default() }
}

/// Brings the lab to the start of the scenario, and returns the spec that its configuration stands for.
async fn prepare(scenario: Scenario, lab: &Lab, tables: String) -> VmSpec {
    let (boot, password) = (DiskKey::Alias("boot".into()), Some("s3cret".into()));
    let logs = disk(DiskKey::Create("logs".into()), 1);
    let mut spec = VmSpec {
        name: Some("db".into()),
        cluster: Some(Reference::by_name("Default")),
        template: Some(Reference::by_name("debian12")),
        delete_protected: Some(scenario != Scenario::Destroy),
        disks: vec![disk(boot.clone(), 11), logs, DiskSpec::new(DiskKey::Id(tables))],
        nics: vec![nic("nic1", "ovirtmgmt")],
        cloud_init: Some(CloudInit { hostname: Some("db".into()), password, ..CloudInit::default() }),
        ..VmSpec::default()
    };
    (spec.hardware.memory, spec.hardware.sockets) = (Some(Size::gib(2)), Some(2));
    if scenario == Scenario::Create {
        return spec;
    }
    let (site, run) = connect(lab).await;
    let vm = site.create(&run, &spec, &()).await.unwrap().vm;
    let removal = |alias, delete| DiskRemoval {
        id: vm.disks.iter().find(|have| have.disk.alias == alias).unwrap().disk.id.clone(),
        delete,
    };
    if scenario == Scenario::LiveUpdate {
        spec.hardware.memory = Some(Size::gib(3));
        spec.hardware.boot_order = Some(vec![BootDevice::Network, BootDevice::Disk]);
        spec.comment = Some("changed".into());
        let moved = DiskSpec { storage: Some(Reference::by_name("data2")), ..DiskSpec::new(boot) };
        spec.disks = vec![moved, disk(DiskKey::Create("spool".into()), 1)];
        spec.removed_disks = vec![removal("logs", true), removal("tables", false)];
        (spec.nics, spec.removed_nics) = (vec![nic("nic2", "vlan100")], vec!["nic1".into()]);
    } else if scenario == Scenario::Restart {
        (spec.may_reboot, spec.hardware.cores, spec.disks[0].bus) = (true, Some(2), Some(DiskBus::Virtio));
    }
    spec
}

async fn destroy(site: &dyn Site, run: &glebe_core::Run, (id, owned): &(String, Vec<String>)) -> Outcome<()> {
    let ownership = DiskOwnership { recorded: owned.clone(), declared: Vec::new() };
    site.delete(run, id, &Deletion { protected: false, ownership, shutdown_limit: Waits::default().shutdown }).await
}

/// Disturbs the requests at these positions. Returns how many there were.
fn disturb(scenario: Scenario, effect: &Effect, positions: &[usize]) -> usize {
    let (lab, case) = (&Lab::with_vms(0), format!("{scenario:?} {effect:?} at request {}", positions[0]));
    let tables = lab.add_disk("tables");
    let spec = lab.block_on(prepare(scenario, lab, tables));
    let to_delete = (scenario == Scenario::Destroy).then(|| {
        lab.attach_new_disk("db", "foreign");
        let id = |alias| lab.attachment("db", alias)["id"].as_str().unwrap().to_owned();
        (lab.id("vms", "db"), ["boot", "data", "logs"].map(id).to_vec())
    });
    lab.take_harm();
    let work = async |positions: &[usize]| {
        let (site, run) = connect(lab).await;
        let arm = |&position: &usize| lab.faults().add(Fault::new(effect.clone()).skip(position));
        let faults: Vec<_> = positions.iter().map(arm).collect();
        let outcome = match &to_delete {
            Some(vm) => destroy(&site, &run, vm).await.map(|()| Vec::new()),
            None => apply(&site, &run, &spec).await,
        };
        lab.faults().clear();
        (outcome, faults.iter().filter(|fault| fault.fired()).count())
    };
    let (outcome, struck) = lab.block_on(work(positions));
    if outcome.is_err() {
        assert_ne!(*effect, Effect::DropReply, "{case}: a lost reply is ridden out within the run: {outcome:?}");
        lab.block_on(work(&[])).0.unwrap_or_else(|failure| panic!("{case}: {failure:?}"));
    }
    if to_delete.is_some() {
        assert_eq!((lab.vm_names().len(), lab.disk_names()), (0, vec!["foreign".into(), "tables".into()]), "{case}");
    } else {
        assert_eq!(lab.block_on(work(&[])).0.unwrap(), [], "{case}");
    }
    scenario.check(lab, &case);
    struck
}

fn in_process(scenario: Scenario) {
    let failed = (0..).take_while(|&position| disturb(scenario, &failure(), &[position]) > 0).count();
    let every_few = |first| Vec::from_iter((first..MOST_REQUESTS).step_by(STRIDE));
    let lost: usize = (0..STRIDE).map(|first| disturb(scenario, &Effect::DropReply, &every_few(first))).sum();
    assert!(failed >= 15 && lost >= 15, "only {failed} requests failed and {lost} replies were lost");
}

/// Returns whether the run got as far as that request.
fn disturb_client(scenario: Scenario, client: Client, fault: Fault) -> bool {
    let (project, case) = (Project::new(client), format!("{client:?} {scenario:?} {fault:?}"));
    scenario.prepare(&project);
    let (is_ridden_out, fault) = (fault.effect == Effect::DropReply, project.lab.faults().add(fault));
    let output = project.run(scenario.arguments());
    project.lab.faults().clear();
    assert!(output.is_success() || !is_ridden_out, "{case}: {output}");
    scenario.finish(&project, &output, &case);
    fault.fired()
}

fn under_clients(scenario: Scenario) {
    let one_by_one = |effect: &Effect, method, turn, step| {
        let strikes = |&(index, position): &(usize, usize)| {
            let fault = Fault::new(effect.clone()).method(method).skip(position);
            disturb_client(scenario, Client::in_turn(turn + index), fault)
        };
        (0..).step_by(step).enumerate().take_while(strikes).count()
    };
    for (turn, effect) in [failure(), Effect::DropReply].iter().enumerate() {
        let writes: usize = ["POST", "PUT", "DELETE"].map(|method| one_by_one(effect, method, turn, 1)).iter().sum();
        assert!(writes >= 8, "only {writes} writes were disturbed");
    }
    assert!(one_by_one(&failure(), "GET", 0, STRIDE) >= 2);
}

macro_rules! matrix {
    ($($name:ident: $scenario:ident,)+) => {$(
        mod $name {
            #[test]
            fn in_process() {
                super::in_process(super::Scenario::$scenario);
            }

            #[test]
            #[ignore = "needs Terraform"]
            fn under_clients() {
                super::under_clients(super::Scenario::$scenario);
            }
        }
    )+};
}

matrix! {
    create: Create,
    live_update: LiveUpdate,
    restart: Restart,
    destroy: Destroy,
}
