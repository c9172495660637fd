//! Claims, on each kind of store.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{claim, on_both_stores, with};
use crate::support::{Api, GIB, Sandbox, Zone, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_claim_is_granted_once_resized_by_its_difference_and_freed() {
    on_both_stores(|store| {
        let zone = Zone::start("z", &format!("--cpu-ratio 2 {store}"));
        zone.add_host("h1", 4, 16);
        let granted = zone.expect(201, "PUT /claims/a", claim(4, 8));
        assert_eq!(
            (&granted["zone"], &granted["host"], &granted["expires_in"]),
            (&json!("z"), &json!("h1"), &json!(300))
        );
        zone.expect(200, "PUT /claims/a", claim(4, 8));
        assert_eq!(zone.expect(409, "PUT /claims/b", claim(5, 1))["verdicts"][0]["standing"], "unsuitable");
        assert_eq!(zone.expect(409, "PUT /claims/b", claim(1, 9))["verdicts"][0]["standing"], "full");
        zone.expect(409, "PUT /claims/b", with(claim(1, 1), "disk", json!(101 * GIB)));
        zone.expect(201, "PUT /claims/b", with(claim(4, 4), "disk", json!(60 * GIB)));
        zone.expect(409, "PUT /claims/c", claim(1, 1));

        zone.expect(200, "PUT /claims/a", claim(4, 12));
        assert_eq!(zone.expect(409, "PUT /claims/a", claim(4, 13))["code"], "no_room");
        zone.expect(409, "PUT /claims/a", with(claim(4, 12), "disk", json!(41 * GIB)));
        assert_eq!(zone.get("/claims/a")["memory"], 12 * GIB);
        zone.expect(204, "DELETE /claims/b", Value::Null);
        zone.expect(404, "GET /claims/b", Value::Null);
        zone.expect(201, "PUT /claims/c", with(claim(4, 4), "disk", json!(100 * GIB)));
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_unused_claim_expires_and_gives_its_room_back() {
    on_both_stores(|store| {
        let zone = Zone::start("z", store);
        zone.add_host("h1", 4, 16);
        zone.expect(201, "PUT /claims/brief", with(claim(1, 16), "ttl", json!(1)));
        eventually("its room to be free", || zone.call("PUT /claims/next", &claim(1, 16)).0 == 201);
        assert_eq!(zone.column("/claims", "id"), ["next"]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn strategies_requirements_and_groups_choose_the_host() {
    on_both_stores(|store| {
        let zone = Zone::start("z", store);
        [("small", 16), ("middle", 32), ("large", 64)].into_iter().for_each(|(name, gib)| zone.add_host(name, 8, gib));
        let host = |id: &str, field, value| {
            zone.call(&format!("PUT /claims/{id}"), &with(claim(1, 1), field, value)).1["host"].take()
        };
        assert_eq!(host("a", "strategy", json!("spread")), "large");
        assert_eq!(host("b", "strategy", json!("pack")), "small");
        assert_eq!(host("c", "requires", json!(["compute_memory<64GiB", "host!=small"])), "middle");
        let apart = ["d", "e", "f", "g"].map(|id| host(id, "anti_affinity", json!("web")));
        assert_eq!(apart, [json!("large"), json!("middle"), json!("small"), Value::Null]);
        assert_eq!(host("g?project=other", "anti_affinity", json!("web")), "large");

        let first = zone.get("/claims?limit=4");
        assert_eq!((first["items"].as_array().unwrap().len(), &first["next"]), (4, &json!("d")));
        assert_eq!(zone.column("/claims?limit=4&after=d", "id"), ["e", "f", "g"]);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_acknowledged_claim_survives_a_crash() {
    on_both_stores(|store| {
        let mut zone = Zone::start("z", store);
        zone.add_host("h1", 64, 4096);
        let api = zone.direct();
        let acknowledged = std::thread::scope(|scope| {
            let claimant = scope
                .spawn(|| (0..).take_while(|n| api.call(&format!("PUT /claims/c{n}"), &claim(1, 1)).0 == 201).count());
            eventually("some claims", || zone.call("GET /claims/c20", &Value::Null).0 == 200);
            zone.kill();
            claimant.join().unwrap()
        });
        zone.revive();
        let kept = zone.column("/claims", "id");
        assert!(
            (0..acknowledged).all(|n| kept.contains(&format!("c{n}"))) && kept.len() <= acknowledged + 1,
            "{acknowledged}: {kept:?}"
        );
        let free = zone.get("/zones/info")["capabilities"]["compute_memory_free"]["max"].as_f64().unwrap();
        assert_eq!(free as u64, (4096 - kept.len() as u64) * GIB);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_zone_outlasts_a_crash_of_its_database() {
    let mut postgres = Sandbox::postgres();
    let zone = Zone::start("z", &format!("--database {}", postgres.url));
    let health = || zone.http.get(format!("{}/healthz", zone.url)).send().unwrap().status().as_u16();
    zone.add_host("h1", 4, 16);
    zone.expect(201, "PUT /claims/a", claim(1, 16));
    postgres.crash();
    zone.expect(503, "GET /claims/a", Value::Null);
    assert_eq!(health(), 503);
    postgres.start();
    eventually("the zone to recover", || zone.call("GET /claims/a", &Value::Null).0 == 200 && health() == 200);
}

/// Each of `count` claims is sent to both replicas at once. Returns the hosts of those that were granted, by id.
fn race(replicas: [Api; 2], prefix: &str, count: usize, body: &Value) -> BTreeMap<String, String> {
    const CLIENTS: usize = 6;
    let replies: Vec<_> = std::thread::scope(|scope| {
        let client = |api: &Api, lane| -> Vec<_> {
            (lane..count).step_by(CLIENTS).map(|n| api.call(&format!("PUT /claims/{prefix}{n}"), body)).collect()
        };
        let lanes = replicas.iter().flat_map(|api| (0..CLIENTS).map(move |lane| (api, lane)));
        let clients: Vec<_> = lanes.map(|(api, lane)| scope.spawn(move || client(api, lane))).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    let mut granted = BTreeMap::new();
    for (status, reply) in &replies {
        assert!(matches!(status, 200 | 201) || reply["code"] == "no_room", "{status} {reply}");
        if let Some((id, host)) = reply["id"].as_str().zip(reply["host"].as_str()) {
            assert_eq!(granted.entry(id.to_owned()).or_insert_with(|| host.to_owned()), host);
        }
    }
    assert_eq!(replies.iter().filter(|(status, _)| *status == 201).count(), granted.len());
    granted
}

#[test]
#[ignore = "needs PostgreSQL"]
fn racing_clients_on_two_replicas_fill_each_host_exactly() {
    let postgres = Sandbox::postgres();
    // With `pack` all go for the same host. They start together, and so also race to make the schema.
    let start = || Zone::start("z", &format!("--strategy pack --database {}", postgres.url));
    let [first, second] =
        std::thread::scope(|scope| [scope.spawn(start), scope.spawn(start)].map(|it| it.join().unwrap()));
    assert_eq!(first.get("/whoami")["id"], second.get("/whoami")["id"]);
    (0..8).for_each(|n| first.add_host(&format!("h{n}"), 64, 64));
    let per_host = |granted: BTreeMap<String, String>| {
        let mut hosts: Vec<_> = granted.into_values().collect();
        hosts.sort();
        hosts.chunk_by(|a, b| a == b).map(<[String]>::len).collect::<Vec<_>>()
    };
    let replicas = || [first.direct(), second.direct()];
    assert_eq!(per_host(race(replicas(), "apart", 24, &with(claim(1, 4), "anti_affinity", json!("db")))), [1; 8]);
    assert_eq!(per_host(race(replicas(), "any", 150, &claim(1, 4))), [15; 8]);
    assert_eq!(second.column("/claims", "id").len(), 128);
}

#[test]
fn a_parent_fills_its_own_hosts_first_then_the_best_child_then_the_runner_up() {
    // The root polls only once, so all that it knows of its children is stale.
    let [root, near, far] = ["root", "near", "far"].map(|name| Zone::start(name, ""));
    [&root, &near, &far].into_iter().for_each(|zone| zone.add_host("h", 8, 8));
    root.adopt(&near, json!({}));
    root.adopt(&far, json!({ "weight_offset": 100 }));
    let zone_of = |id: &str| root.call(&format!("PUT /claims/{id}"), &claim(1, 4)).1["zone"].take();
    assert_eq!(["a", "b", "c"].map(zone_of), ["root", "root", "near"]);
    near.expect(201, "PUT /claims/direct", claim(1, 4));
    assert_eq!(["d", "e"].map(zone_of), ["far", "far"]);
    let refusal = root.expect(409, "PUT /claims/f", claim(1, 4));
    assert_eq!(
        refusal["verdicts"].as_array().unwrap().iter().map(|it| &it["standing"]).collect::<Vec<_>>(),
        ["full"; 3]
    );

    assert_eq!(root.expect(200, "PUT /claims/c", claim(1, 4))["zone"], "near");
    root.expect(204, "DELETE /claims/c", Value::Null);
    assert_eq!(near.column("/claims", "id"), ["direct"]);
    assert_eq!((zone_of("f"), root.get("/claims/f")["host"].take()), (json!("near"), json!("h")));
}

#[test]
fn a_cycle_and_a_zone_with_two_parents_are_counted_and_filled_once() {
    let [root, left, right, leaf] =
        ["root", "left", "right", "leaf"].map(|name| Zone::start(name, "--report-interval 1s"));
    for (parent, child) in [(&left, &leaf), (&right, &leaf), (&root, &left), (&root, &right), (&leaf, &root)] {
        parent.adopt(child, json!({}));
    }
    // The report is renewed with each look, since it lasts three intervals.
    let renewed = |holds: bool| {
        leaf.add_host("h", 8, 8);
        holds
    };
    for zone in [&root, &left, &leaf] {
        eventually("each zone to know all", || {
            let info = zone.get("/zones/info");
            renewed(info["hosts"] == 1 && info["nodes"].as_array().unwrap().len() == 4)
        });
    }
    for id in ["a", "b"] {
        eventually("a claim", || renewed(matches!(root.call(&format!("PUT /claims/{id}"), &claim(1, 4)).0, 200 | 201)));
    }
    [&root, &leaf].into_iter().for_each(|zone| drop(zone.expect(409, "PUT /claims/c", claim(1, 4))));
    assert_eq!(leaf.column("/claims", "id"), ["a", "b"]);

    let own_id = root.get("/whoami")["id"].take();
    let echo = root
        .http
        .get(format!("{}/v1/vms", root.url))
        .bearer_auth(&root.token)
        .header("Glebe-Via", own_id.as_str().unwrap());
    assert_eq!(echo.send().unwrap().status(), 508);
    let itself = json!({ "name": "me", "url": root.url, "token": root.token });
    assert_eq!(root.expect(422, "POST /zones", itself)["message"], "a zone cannot be its own child");
}
