//! `/metrics`, and the listing of hosts.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use super::{Estate, claim, new_vm};
use crate::support::{GIB, Output, Zone, require};

/// The sum of the series that begin with `start`.
fn total(scrape: &str, start: &str) -> u64 {
    let values: Vec<_> =
        scrape.lines().filter(|line| line.starts_with(start)).map(|it| it.rsplit(' ').next().unwrap()).collect();
    assert!(!values.is_empty(), "no {start} in:\n{scrape}");
    values.iter().map(|value| value.parse::<u64>().unwrap()).sum()
}

#[test]
#[ignore = "needs promtool"]
fn prometheus_learns_of_capacity_claims_latency_and_children() {
    let mut estate = Estate::start();
    let before = total(&estate.eu.scrape(), "glebe_host_free_memory_bytes");
    estate.root.work("PUT /vms/v", new_vm("db", json!({ "hardware": { "memory": 4 * GIB } })));
    estate.root.expect(201, "PUT /claims/c", claim(1, 2));
    estate.root.expect(409, "PUT /claims/d", claim(1, 20_000));
    estate.us.kill();
    estate.await_status("us", false);

    let (root, eu) = (estate.root.scrape(), estate.eu.scrape());
    let cases = [
        (&eu, "glebe_host_up", 4),
        (&eu, "glebe_host_free_memory_bytes", before - 6 * GIB),
        (&eu, r#"glebe_claims{state="used"}"#, 1),
        (&eu, r#"glebe_claims{state="waiting"}"#, 1),
        (&eu, "glebe_site_up", 1),
        (&root, "glebe_claims", 0),
        (&root, r#"glebe_child_up{child="eu"}"#, 1),
        (&root, r#"glebe_child_up{child="us"}"#, 0),
        (&root, r#"glebe_child_vms{child="eu"}"#, 1),
        (&root, r#"glebe_placement_duration_seconds_count{kind="vm",outcome="placed"}"#, 1),
        (&root, r#"glebe_placement_duration_seconds_count{kind="claim",outcome="refused"}"#, 1),
        (&root, "glebe_placement_duration_seconds_count", 3),
    ];
    for (scrape, series, value) in cases {
        assert_eq!(total(scrape, series), value, "{series}");
    }
    let limited = estate.root.new_token("shop", "reader", Some("shop"));
    estate.root.with_token(&limited).expect(403, "GET /metrics", Value::Null);
    require("/usr/bin/promtool");
    for scrape in &[root, eu] {
        let file = File::open(estate.engines[0].write("scrape", scrape)).unwrap();
        assert_eq!(
            Output::of(Command::new("promtool").args(["check", "metrics"]).stdin(file)).succeeds().text().trim(),
            ""
        );
    }
}

#[test]
fn hosts_are_listed_through_the_tree_with_their_room() {
    let (root, hub, mut leaf) = (Zone::alert("root", ""), Zone::alert("eu", ""), Zone::start("ams", "--cpu-ratio 2"));
    ["h1", "h2"].into_iter().for_each(|name| leaf.add_host(name, 8, 16));
    hub.adopt(&leaf, json!({}));
    root.adopt(&hub, json!({}));
    root.expect(201, "PUT /claims/c", claim(3, 4));
    let first = root.get("/hosts?zone=eu/ams&limit=1");
    let second = root.get(&format!("/hosts?zone=eu/ams&after={}", first["next"].as_str().unwrap()));
    let room = |cpus, gib| json!({ "cpus": { "capacity": 16, "free": cpus }, "memory": { "capacity": 16 * GIB, "free": gib * GIB } });
    let mut rooms = [&first, &second].map(|page| page["items"][0]["room"].clone());
    rooms.sort_by_key(|room| room["cpus"]["free"].as_u64());
    assert_eq!((rooms, &second["next"]), ([room(13, 12), room(16, 16)], &Value::Null));
    assert_eq!(leaf.get("/zones/info")["nodes"][0]["room"]["cpus"], json!({ "capacity": 32, "free": 29 }));
    assert_eq!(root.get("/hosts")["items"], json!([]));
    assert_eq!(root.expect(400, "GET /hosts?zone=eu/asm", Value::Null)["message"], "zone `eu` has no child `asm`");
    leaf.kill();
    root.expect(503, "GET /hosts?zone=eu/ams", Value::Null);

    let hasty = Zone::alert("hasty", "");
    hasty.add_host("h", 8, 16);
    crate::support::eventually("a silent host to show as down", || {
        let hosts = hasty.get("/hosts")["items"].take();
        hosts[0]["name"] == "h" && hosts[0]["room"].is_null()
    });
}
