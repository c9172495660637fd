//! OVN gives every new or reset port the lowest free address, which may be another port's fixed one.

use std::net::IpAddr;

use futures_util::future::join_all;
use glebe_lab::{Effect, Fault};
use glebe_vm::{Outcome, PortSpec, Site, VmSpec};
use serde_json::{Value, json};

use super::faults::spec;
use super::{add_group, at_boots, fixed, nic, now};
use crate::support::{Lab, connect, vm};

const LOWEST: [(&str, u8); 5] = [("a", 6), ("b", 5), ("c", 4), ("d", 3), ("e", 2)];

fn lowest(group: &str) -> Vec<VmSpec> {
    LOWEST.iter().map(|&(name, last)| spec(name, group, last)).collect()
}

fn dynamic(name: &str) -> VmSpec {
    let mut spec = spec(name, "", 0);
    spec.nics[0].port = PortSpec::default();
    spec
}

/// One process, which makes or finishes all of them at once.
async fn create_all(lab: &Lab, specs: &[VmSpec]) -> Outcome<()> {
    let (site, run) = connect(lab).await;
    let create = async |spec: &VmSpec| match site.find(&run, spec.name.as_ref().unwrap()).await {
        Ok(vm) if !vm.is_unfinished() => Ok(()),
        _ => site.create(&run, spec, &()).await.map(drop),
    };
    join_all(specs.iter().map(create)).await.into_iter().collect()
}

#[track_caller]
fn assert_all_at_home(lab: &Lab, case: &str) {
    for (name, last) in LOWEST {
        let home = vec![format!("{last} db")];
        assert_eq!((at_boots(lab, name), now(lab, name)), (home.clone(), home), "{name}, {case}");
    }
}

#[test]
fn vms_made_at_once_get_the_lowest_addresses_beside_vms_that_take_any() {
    let lab = Lab::with_vms(0);
    let specs = [vec![dynamic("x"), dynamic("y")], lowest(&add_group(&lab, "db")), vec![dynamic("z")]].concat();
    lab.block_on(create_all(&lab, &specs)).unwrap();
    assert_all_at_home(&lab, "in one process");
    assert_eq!(lab.ovn_list("ports").len(), 8);
}

#[test]
fn vms_made_by_several_processes_get_the_lowest_addresses() {
    let lab = Lab::with_vms(0);
    let specs = lowest(&add_group(&lab, "db"));
    let outcomes = lab.block_on(join_all(specs.chunks(1).map(|one| create_all(&lab, one))));
    outcomes.into_iter().for_each(Result::unwrap);
    assert_all_at_home(&lab, "in five processes");
}

#[test]
fn a_kill_at_any_write_to_a_port_leaves_every_address_to_be_had() {
    for method in ["POST", "PUT"] {
        let kills = (0..).step_by(2).take_while(|&position| {
            let (lab, case) = (Lab::with_vms(0), format!("killed at {method} {position}"));
            let specs = lowest(&add_group(&lab, "db"));
            let fault = lab.faults().add(Fault::new(Effect::Hold).method(method).path("/v2.0/ports").skip(position));
            lab.block_on(async {
                tokio::select! {
                    outcome = create_all(&lab, &specs) => outcome.unwrap(),
                    () = fault.held() => {}
                }
                lab.faults().clear();
                lab.settle().await;
                create_all(&lab, &specs).await.unwrap_or_else(|failure| panic!("{case}: {failure:?}"));
            });
            assert_all_at_home(&lab, &case);
            fault.fired()
        });
        assert!(kills.count() >= 3, "{method}");
    }
}

with_both_clients! {
    fn a_dynamic_address_is_taken_only_while_a_guest_may_be_using_it(project) {
        let lab = &project.lab;
        lab.block_on(create_all(lab, &[dynamic("other")])).unwrap();
        let network_id = &lab.ovn_list("networks")[0]["id"];
        lab.ovn("POST", "/ports", json!({ "port": { "network_id": network_id } }));
        project.refuses(&vm(&nic("nic1", &fixed(2)))).says("already taken").says("`other`").points_at("ip_address");
        lab.power("other", "stop");
        project.refuses(&vm(&nic("nic1", &fixed(3)))).says("already taken, by the port");

        let with = |last| vm(&format!("delete_protected = false; {}", nic("nic1", &fixed(last))));
        project.apply(&with(2));
        lab.power("other", "start");
        assert_eq!([now(lab, "db"), now(lab, "other")], [["2 Default"], ["4 Default"]]);

        project.refuses(&with(4)).says("already taken");
        project.destroy().succeeds();
        assert_eq!(lab.vm_names(), ["other"]);
    }
}

/// The address of the only port after each write that a change of groups makes to it.
fn addresses_while_regrouping(lab: &Lab) -> Vec<Option<IpAddr>> {
    let (old, new) = (spec("db", &add_group(lab, "old"), 11), spec("db", &add_group(lab, "new"), 11));
    let port = || lab.plugged_nics("db").remove(0).port.unwrap();
    let holds = || (0..8).map(|_| lab.faults().add(Fault::new(Effect::Hold).method("PUT").path("/v2.0/ports")));
    let mut seen = Vec::new();
    lab.block_on(async {
        let (site, run) = connect(lab).await;
        let vm = site.create(&run, &old, &()).await.unwrap().vm;
        let announced: Vec<_> = site.preview(&run, &vm, &new).await.unwrap().changes().cloned().collect();
        let holds: Vec<_> = holds().collect();
        let watch = async {
            for hold in holds {
                hold.held().await;
                seen.push(port().address.filter(|_| port().fixed).map(|address| address.parse().unwrap()));
                hold.release();
            }
        };
        tokio::select! {
            outcome = site.converge(&run, &vm.id, &new, &announced) => drop(outcome.unwrap()),
            () = watch => panic!("too many writes"),
        }
    });
    let listed: &Value = &lab.ovn_list("ports")[0]["fixed_ips"][0]["ip_address"];
    assert_eq!((now(lab, "db"), listed), (vec!["11 new".into()], &json!("192.168.0.11")));
    seen
}

#[test]
fn a_fixed_address_stands_through_a_change_of_groups() {
    let home = Some(IpAddr::from([192, 168, 0, 11]));
    assert_eq!(addresses_while_regrouping(&Lab::with_vms(0)), [home, home]);
}

#[test]
fn a_provider_that_takes_one_spelling_only_still_gets_the_groups_and_the_address() {
    let lab = Lab::with_vms(0);
    // The first write gives the new port its address, and the second its groups.
    let refusal =
        lab.faults().add(Fault::error(400, "Invalid IP address: x").method("PUT").path("/v2.0/ports").skip(1));
    lab.block_on(create_all(&lab, &[spec("db", &add_group(&lab, "db"), 11)])).unwrap();
    assert_eq!((refusal.fired(), at_boots(&lab, "db")), (true, vec!["11 db".into()]));
}

#[test]
fn a_suspended_vm_resumes_at_its_fixed_address() {
    let lab = Lab::with_vms(0);
    lab.block_on(create_all(&lab, &[spec("db", &add_group(&lab, "db"), 11)])).unwrap();
    lab.power("db", "suspend");
    lab.journal().clear();
    lab.glebe("vm start db --yes").succeeds();
    let requests = lab.journal().requests();
    let after_start = requests.iter().skip_while(|request| !request.path.ends_with("/start")).skip(1);
    let before_mending: Vec<_> = after_start.take_while(|request| request.method != "PUT").collect();
    assert!(before_mending.iter().all(|request| request.part == "ovn"), "{before_mending:?}");
    assert_eq!(now(&lab, "db"), ["11 db"]);
}

#[test]
fn vms_that_are_read_together_share_listings_of_ports() {
    let lab = Lab::with_vms(0);
    lab.block_on(create_all(&lab, &Vec::from_iter((0..12).map(|index| dynamic(&format!("vm{index}")))))).unwrap();
    let (ids, ports) = (Vec::from_iter(lab.vm_names().iter().map(|name| lab.id("vms", name))), lab.ovn_list("ports"));
    lab.block_on(async {
        let (site, run) = connect(&lab).await;
        lab.faults().add(Fault::new(Effect::Delay(std::time::Duration::from_millis(200))).path("/v2.0/ports").always());
        lab.journal().clear();
        for read in join_all(ids.iter().map(|id| site.get(&run, id))).await {
            let nic = read.unwrap().unwrap().nics.remove(0);
            let own = ports.iter().find(|port| port["device_id"] == *nic.id).unwrap();
            assert_eq!(own["id"], nic.port.unwrap().id);
        }
    });
    let listings = lab.journal().requests().iter().filter(|request| request.path.contains("/v2.0/ports")).count();
    assert!((1..=4).contains(&listings), "{listings} listings");
}

#[test]
fn a_guest_that_has_booted_keeps_its_address_although_its_creation_has_not_ended() {
    let lab = &Lab::with_vms(0);
    lab.block_on(create_all(lab, &[dynamic("other")])).unwrap();
    lab.act("PUT", &lab.path("other"), json!({ "comment": "[glebe:unfinished template=t disks= started]" }));
    let refusal = lab.block_on(create_all(lab, &[spec("db", &add_group(lab, "db"), 2)])).unwrap_err();
    assert!(format!("{refusal:?}").contains("the guest of VM `other`"), "{refusal:?}");
    assert_eq!(now(lab, "other"), ["2 Default"]);
}
