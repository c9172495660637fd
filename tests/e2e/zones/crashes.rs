//! However a creation is cut short, it ends with exactly one VM and no claim left over.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_all;
use glebe_lab::{Effect, Fault};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Estate, new_vm, with};
use crate::support::{GIB, Lab, Sandbox, Trap, Zone, eventually};

/// Makes the engine's next writes take effect one by one, and leaves the one at `position` without its reply.
/// Returns false if `is_over` came first.
pub(super) fn hold_write(engine: &Lab, position: usize, start: impl FnOnce(), is_over: impl Fn() -> bool) -> bool {
    let arm = || {
        ["POST", "PUT", "DELETE"]
            .map(|verb| engine.faults().add(Fault::new(Effect::Hold).method(verb).path("/api/").times(1)))
    };
    let mut holds = arm();
    start();
    for passed in 0.. {
        let is_held = || {
            let any = async {
                tokio::time::timeout(
                    Duration::from_millis(30),
                    select_all(holds.iter().map(|it| it.held().boxed_local())),
                )
                .await
            };
            engine.block_on(any).is_ok()
        };
        while !is_held() {
            if is_over() {
                engine.faults().clear();
                return false;
            }
        }
        if passed == position {
            break;
        }
        // A hold that has not struck stays armed, so only the one that has is replaced, before it lets go.
        for (hold, verb) in holds.iter_mut().zip(["POST", "PUT", "DELETE"]).filter(|(hold, _)| hold.fired()) {
            std::mem::replace(hold, engine.faults().add(Fault::new(Effect::Hold).method(verb).path("/api/").times(1)))
                .release();
        }
    }
    true
}

fn whole_vm(name: &str) -> Value {
    let disks = json!([{ "key": { "create": "logs" }, "size": GIB }]);
    let nics = json!([{ "name": "nic1", "profile": { "name": "vlan100" } }]);
    let placement = json!({ "anti_affinity": name });
    new_vm(name, json!({ "disks": disks, "nics": nics, "placement": placement, "cloud_init": { "hostname": name } }))
}

#[test]
fn a_leaf_that_is_killed_after_any_write_finishes_the_job_when_it_is_back() {
    let mut estate = Estate::start();
    for position in 0.. {
        let (name, job) = (format!("vm{position:02}"), json!({ "vm": format!("id{position}"), "id": "make" }));
        let Estate { root, eu, engines: [engine, _], .. } = &mut estate;
        let start =
            || drop(root.expect(202, &format!("PUT /vms/id{position}"), with(whole_vm(&name), "job", json!("make"))));
        let was_cut = hold_write(engine, position, start, || {
            root.get(&format!("/vms/id{position}/jobs/make"))["state"] != "running"
        });
        if was_cut {
            eu.kill();
            engine.faults().clear();
            eu.revive();
        }
        let ended = root.ended(&job);
        assert_eq!(
            (&ended["state"], &ended["outcome"]["vm"]["status"]),
            (&json!("succeeded"), &json!("running")),
            "{position}: {ended}"
        );
        assert_eq!(engine.disk_names(), ["boot", "data", "logs"].map(|alias| format!("{alias}@{name}")));
        assert_eq!((engine.boots(&name).len(), engine.take_harm()), (1, Vec::new()));
        estate.assert_books_balance();
        assert_eq!(estate.census(), [vec![name], vec![]]);

        // The zone knows which disks are the VM's own, wherever it was killed.
        estate.root.work(&format!("DELETE /vms/id{position}"), Value::Null);
        assert_eq!(estate.engines[0].disk_names(), [""; 0]);
        estate.engines[0].take_harm();
        estate.await_status("eu", true);
        if !was_cut {
            return assert!(position > 7, "only {position} writes");
        }
    }
}

#[test]
fn a_parent_that_is_killed_at_any_point_places_nothing_twice() {
    let mut estate = Estate::start();
    let points = [
        ("PUT /v1/vms", Trap::HoldRequest),
        ("PUT /v1/vms", Trap::HoldReply),
        ("GET /v1/vms", Trap::HoldReply),
        ("POST /v1/vms", Trap::HoldReply),
    ];
    let mut names = Vec::new();
    for (index, (request, trap)) in points.into_iter().enumerate() {
        let (name, api) = (format!("vm{index}"), estate.root.direct());
        let body = with(new_vm(&name, json!({})), "provisional", json!(true));
        estate.eu.proxy.arm(request, trap);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let job = api.call(&format!("PUT /vms/first{index}"), &body).1;
                while api
                    .call(
                        &format!("GET /vms/first{index}/jobs/{}?wait=5", job["id"].as_str().unwrap_or("-")),
                        &Value::Null,
                    )
                    .0
                    == 200
                {}
            });
            estate.eu.proxy.await_trap();
            estate.root.kill();
        });
        estate.root.revive();
        // The caller has forgotten its id.
        let mut job = Value::Null;
        eventually("the root to take it up", || {
            job = estate.root.call(&format!("PUT /vms/second{index}"), &body).1;
            job["code"] != "busy"
        });
        assert_eq!(estate.root.ended(&job)["state"], "succeeded", "{request} {trap:?}");
        if trap == Trap::HoldRequest {
            estate.eu.proxy.deliver_late();
        }
        names.push(name);
        assert_eq!(estate.census(), [names.clone(), vec![]]);
        estate.assert_books_balance();
    }
}

#[test]
fn a_lost_reply_keeps_the_vm_with_the_child_that_was_asked() {
    let estate = Estate::start();
    let body = with(new_vm("db", json!({})), "job", json!("make"));
    estate.eu.proxy.arm("PUT /v1/vms", Trap::LoseReply);
    estate.root.expect(503, "PUT /vms/v", body.clone());
    estate.root.work("PUT /vms/v", body);
    assert_eq!(estate.census(), [vec!["db"], vec![]]);
    estate.assert_books_balance();

    // A repeated order is the same job, so the guest is rebooted once.
    estate.engines[0].journal().clear();
    estate.eu.proxy.arm("POST /v1/vms/v/reboot", Trap::LoseReply);
    estate.root.expect(503, "POST /vms/v/reboot", json!({ "job": "again" }));
    estate.root.work("POST /vms/v/reboot", json!({ "job": "again" }));
    assert_eq!(estate.engines[0].writes().len(), 1);

    // Nobody follows this job, so the root has to find out by itself.
    estate.root.expect(202, "DELETE /vms/v", Value::Null);
    eventually("the VM to go", || estate.eu.column("/claims", "id").is_empty());
    estate.assert_books_balance();
}

#[test]
fn a_request_that_a_partition_held_back_cannot_make_a_second_vm() {
    let estate = Estate::start();
    estate.eu.proxy.arm("PUT /v1/vms", Trap::Partition);
    estate.root.expect(503, "PUT /vms/v", new_vm("db", json!({})));
    estate.await_status("eu", false);
    // `us` has room, but `eu` may have the VM.
    estate.root.expect(503, "PUT /vms/v", new_vm("db", json!({})));
    estate.root.expect(503, "PUT /vms/other-id", new_vm("db", json!({})));
    estate.root.expect(503, "GET /vms/v", Value::Null);

    estate.eu.proxy.set_down(false);
    eventually("the root to withdraw it", || estate.root.get("/zones/eu")["vms"] == 0);
    estate.root.work("PUT /vms/v", new_vm("db", json!({ "placement": { "requires": ["region=us"] } })));
    let late = estate.eu.proxy.deliver_late();
    assert!(late.starts_with("HTTP/1.1 404") && late.contains("is_final"), "{late}");
    assert_eq!(estate.census(), [vec![], vec!["db"]]);
    estate.assert_books_balance();
}

#[test]
fn racing_requests_for_one_name_make_one_vm() {
    let estate = Estate::start();
    let jobs: Vec<_> = std::thread::scope(|scope| {
        let put = |n: usize| {
            let (api, region) = (estate.root.direct(), ["region=eu", "region=us"][n % 2]);
            scope.spawn(move || {
                let request = new_vm("db", json!({ "placement": { "requires": [region] } }));
                let call = || api.call(&format!("PUT /vms/id{}", n / 2), &request);
                // As a client does, since all of them may be told to come back.
                let is_contended = |(_, reply): &(u16, Value)| reply.to_string().contains("getting in the way");
                std::iter::repeat_with(call).take(50).find(|reply| !is_contended(reply)).unwrap()
            })
        };
        (0..8).map(put).collect::<Vec<_>>().into_iter().map(|it| it.join().unwrap()).collect()
    });
    for (status, job) in &jobs {
        assert!(matches!(status, 202 | 409), "{status} {job}");
        job["state"].is_string().then(|| estate.root.ended(job));
    }
    assert_eq!(estate.census().concat(), ["db"]);
    estate.assert_books_balance();
}

#[test]
fn a_child_that_cannot_be_reached_is_passed_over() {
    let lab = Lab::with_vms(0);
    let (root, mut dead, alive) = (Zone::start("root", ""), Zone::on(&lab, "dead", ""), Zone::on(&lab, "alive", ""));
    root.adopt(&alive, json!({ "weight_offset": 100 }));
    // A token that is turned away is as sure a sign as a refused connection, and needs no port to stay free.
    root.adopt(&dead, json!({}));
    let token = dead.column("/tokens", "name").into_iter().find(|name| name.starts_with("root")).unwrap();
    dead.expect(204, &format!("DELETE /tokens/{token}"), Value::Null);
    assert_eq!(root.work("PUT /vms/v", new_vm("db", json!({})))["outcome"]["vm"]["location"]["zone"], "alive");
    assert!(dead.end(Signal::TERM));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_replica_finishes_the_job_of_one_that_was_killed() {
    let postgres = Sandbox::postgres();
    let lab = Lab::with_vms(0);
    let [mut first, second] = [(); 2].map(|()| Zone::on(&lab, "eu", &format!("--database {}", postgres.url)));
    let mut job = Value::Null;
    assert!(hold_write(&lab, 3, || job = first.expect(202, "PUT /vms/v", whole_vm("db")), || false));
    assert_eq!(second.expect(409, "POST /vms/v/stop", json!({}))["code"], "busy");
    first.kill();
    lab.faults().clear();
    assert_eq!(second.ended(&job)["state"], "succeeded");
    assert_eq!((lab.disk_names().len(), second.column("/claims", "id")), (3, vec!["v".to_owned()]));
}

#[test]
fn a_graceful_stop_lets_a_job_end_and_a_killed_reboot_is_not_repeated() {
    let lab = Lab::with_vms(0);
    let mut zone = Zone::on(&lab, "eu", "");
    zone.expect(202, "PUT /vms/v", new_vm("db", json!({})));
    assert!(zone.end(Signal::TERM));
    assert_eq!((&lab.vm("db")["status"], &lab.vm("db")["comment"]), (&json!("up"), &json!("")));

    zone.revive();
    lab.journal().clear();
    let mut job = Value::Null;
    assert!(hold_write(&lab, 0, || job = zone.expect(202, "POST /vms/v/reboot", json!({})), || false));
    zone.kill();
    lab.faults().clear();
    zone.revive();
    assert!(zone.ended(&job)["outcome"]["failed_step"]["hint"].as_str().unwrap().contains("was not repeated"));
    assert_eq!(lab.writes().len(), 1);
}

#[test]
fn a_frozen_child_is_named_before_any_poll_has_noticed() {
    let lab = Lab::with_vms(0);
    let (mut eu, root) = (Zone::on(&lab, "eu", ""), Zone::start("root", ""));
    root.adopt(&eu, json!({}));
    root.work("PUT /vms/v", new_vm("db", json!({})));
    eu.freeze();
    let (status, fault) = root.call("GET /vms/v", &Value::Null);
    eu.kill();
    assert_eq!(status, 503);
    assert_eq!(fault["message"], format!("zone `eu`: no answer from the zone at {}", &eu.url["http://".len()..]));
}
