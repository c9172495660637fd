//! What VMs have used, from their sites to `glebe vm metrics`.

use std::net::TcpListener;
use std::time::UNIX_EPOCH;

use glebe_lab::{Effect, Fault};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Estate, claim, new_vm};
use crate::history::KEYS;
use crate::history::server::Server;
use crate::support::{Api, Kvm, Lab, Output, Sandbox, TEMPLATE, Zone, eventually, require};

const MEASURES: [&str; 6] = ["cpu", "disk_read", "disk_write", "network_in", "network_out", "memory"];

fn current(zone: &Api, id: &str, measure: &str) -> Option<f64> {
    zone.get(&format!("/vms/{id}/metrics?span=1m"))["series"][measure]["current"].as_f64()
}

fn peak(zone: &Api, id: &str, measure: &str) -> f64 {
    let chart = zone.get(&format!("/vms/{id}/metrics?span=1h"));
    chart["series"][measure]["maximum"].as_array().unwrap().iter().filter_map(Value::as_f64).fold(0.0, f64::max)
}

fn with_nic(name: &str) -> Value {
    new_vm(name, json!({ "nics": [{ "name": "eth0", "profile": { "name": "ovirtmgmt" } }] }))
}

#[test]
fn a_vms_history_is_routed_and_drawn() {
    let lab = Lab::with_vms(0);
    let mut estate = Estate::for_users_of(&lab);
    estate.root.work("PUT /vms/v", with_nic("db"));
    eventually("every measure", || {
        MEASURES.iter().all(|it| current(&estate.root, "v", it).is_some_and(|now| now > 0.0))
    });

    let drawn = lab.glebe("vm metrics db").succeeds().says("db: the last 1d in steps of 5m").says("Network out: now");
    assert!(
        drawn.stdout.lines().any(|line| line.starts_with("Memory: now") && line.ends_with("iB")),
        "{}",
        drawn.stdout
    );
    assert!(
        drawn.stdout.lines().filter(|line| line.contains("0% ┤·····") && !line.ends_with('·')).count() == 1,
        "{}",
        drawn.stdout
    );
    let chart = lab.glebe("vm metrics db --span 90m --json --svg db.svg").succeeds().json();
    let (cpu, picture) = (&chart["series"]["cpu"], std::fs::read_to_string(lab.home().join("db.svg")).unwrap());
    assert_eq!(
        [&chart["id"], &chart["step"], &cpu["unit"], &cpu["average"][0]],
        [&json!("v"), &json!(60), &json!("percent"), &Value::Null]
    );
    assert!(cpu["average"][89].is_number() && cpu["average"].get(90).is_none(), "{cpu}");
    assert!(picture.contains("Memory: now") && picture.matches("<polygon").count() == 6, "{picture}");
    assert_eq!(chart["series"]["memory"]["unit"], "bytes");
    let series = |query: &str, agent: &str| {
        let request = estate.root.http.get(format!("{}/v1/vms/v/metrics?{query}", estate.root.url));
        let chart: Value =
            request.bearer_auth(&estate.root.token).header("user-agent", agent).send().unwrap().json().unwrap();
        MEASURES.into_iter().filter(|name| chart["series"].get(name).is_some()).collect::<Vec<_>>()
    };
    assert_eq!(series("span=1m", "glebe/0.1.0"), MEASURES[..5], "the release cannot read memory");
    assert_eq!(series("series=cpu,memory,of_a_later_glebe", "glebe/9.0.0"), ["cpu", "memory"]);
    lab.glebe("vm metrics db --span 3y").fails().says("up to two years");
    estate.root.expect(400, "GET /vms/v/metrics?span=soon", Value::Null);
    estate.root.expect(404, "GET /vms/nobody/metrics", Value::Null);
    estate.root.with_token(&estate.root.new_token("shop", "reader", Some("shop"))).expect(
        404,
        "GET /vms/v/metrics",
        Value::Null,
    );

    estate.root.work("POST /vms/v/stop", json!({}));
    eventually("a stopped VM to have no values", || current(&estate.root, "v", "cpu").is_none());
    estate.eu.kill();
    estate.root.expect(503, "GET /vms/v/metrics", Value::Null);
}

#[test]
fn without_a_history_there_are_current_values() {
    let lab = Lab::with_vms(1);
    lab.glebe("vm metrics vm0001").succeeds().says("MEASURE NOW").says("MiB/s").omits("warning");
    let now = lab.glebe("vm metrics vm0001 --json --span 1w").succeeds().says("only a zone keeps history").json();
    assert!(MEASURES.iter().all(|it| now["series"][it]["current"].as_f64().unwrap() > 0.0), "{now}");
    lab.glebe("vm metrics vm0001 --svg x.svg").fails().says("has no history to draw");
    lab.glebe("vm metrics vm0002").fails().says("vm0001");

    let zone = Zone::on(&lab, "z", "--history off");
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    zone.serve_users_of(&lab, &zone.token);
    lab.glebe("vm metrics db").succeeds().says("keeps no history").says("MiB/s");
    assert!(!zone.folder().join("history").exists());
}

#[test]
fn many_vms_are_sampled_in_few_requests_and_a_failing_engine_is_spared() {
    let lab = Lab::with_vms(120);
    let vms = lab.get("/vms");
    let ids: Vec<_> = vms["vm"].as_array().unwrap().iter().map(|vm| vm["id"].as_str().unwrap()).collect();
    let (site, run) = lab.block_on(crate::support::connect(&lab));
    let sample = || {
        lab.journal().clear();
        let round = lab.block_on(site.usage(&run, &ids)).ok();
        (round.map(|round| (round.running.len(), round.trouble.is_some())), lab.journal().requests().len())
    };
    assert_eq!(sample(), (Some((120, false)), 6));
    let round = lab.block_on(site.usage(&run, &ids)).unwrap();
    let disk_read = |usage: &glebe_vm::Usage| usage.rates_since(usage)[glebe_vm::Measure::DiskRead as usize];
    assert_eq!(round.running.values().filter_map(disk_read).count(), 120);
    lab.faults().add(Fault::new(Effect::ErrorPage(500)).path(ids[70]).always());
    assert_eq!(sample().0, Some((119, true)));
    lab.faults().add(Fault::new(Effect::ErrorPage(500)).always());
    assert!(matches!(sample(), (None, ..50)));
}

#[test]
fn cpu_is_a_share_of_all_that_the_vm_has_and_memory_is_in_bytes() {
    let lab = Lab::with_vms(1);
    lab.act("PUT", &lab.path("vm0001"), json!({ "cpu": { "topology": { "sockets": 16 } } }));
    let shown = lab.glebe("vm metrics vm0001 --json").succeeds().json();
    let statistics = lab.get(&format!("{}/statistics", lab.path("vm0001")));
    let installed: f64 = lab.get(&lab.path("vm0001"))["memory"].to_string().trim_matches('"').parse().unwrap();
    for (measure, name, divisor, margin) in
        [("cpu", "cpu.current.total", 16.0, 3.0), ("memory", "memory.used", 1.0, installed / 25.0)]
    {
        let said = statistics["statistic"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        let said: f64 = said["values"]["value"][0]["datum"].to_string().trim_matches('"').parse().unwrap();
        let shown = shown["series"][measure]["current"].as_f64().unwrap();
        assert!(shown > 0.0 && (shown - said / divisor).abs() < margin, "{shown} of {said}");
    }
}

#[test]
#[ignore = "needs libvirt"]
fn a_real_guest_that_burns_cpu_shows_it() {
    let kvm = Kvm::start();
    let rack = Lab::with_vms(0);
    rack.write("config.toml", &format!("[profiles.kvm]\nurl = {:?}\naccelerator = 'tcg'\n", kvm.url));
    let zone = Zone::on(&rack, "lyon", "--site kvm --sample-interval 1s");
    let nics = json!([{ "name": "eth0", "profile": { "name": "br0" } }]);
    let spec =
        json!({ "name": "db", "template": { "name": TEMPLATE }, "hardware": { "memory": 256 << 20 }, "nics": nics });
    zone.work("PUT /vms/v", json!({ "spec": spec }));
    let guest = kvm.guest("db");
    let await_that =
        |what, measure, holds: fn(f64) -> bool| eventually(what, || current(&zone, "v", measure).is_some_and(holds));
    await_that("an idle guest", "cpu", |busy| busy < 8.0);
    await_that("what the host holds", "memory", |bytes| (120e6..269e6).contains(&bytes));
    guest.run("insmod /modules/virtio_balloon.ko");
    await_that("the guest's own word", "memory", |bytes| bytes < 100e6);
    let before = current(&zone, "v", "memory").unwrap();
    guest.run("dd if=/dev/zero of=/ballast bs=1M count=40");
    eventually("a guest that takes memory", || current(&zone, "v", "memory").is_some_and(|now| now > before + 30e6));
    // Other tests share the cores, so the guest cannot count on a whole one.
    guest.run("((while :; do :; done) >/dev/null &)");
    await_that("a busy guest", "cpu", |busy| busy > 30.0);
    eventually("the same without the zone", || {
        rack.glebe("--profile kvm vm metrics db --json").succeeds().json()["series"]["cpu"]["current"].as_f64().unwrap()
            > 30.0
    });
    guest.run("((while dd if=/dev/vda of=/dev/null bs=1M count=8 iflag=direct; do :; done) >/dev/null 2>&1 &)");
    await_that("a guest that reads", "disk_read", |bytes| bytes > 1e6);
    guest.run("((while udhcpc -q -T 1 -i eth0 -s /bin/true; do :; done) >/dev/null 2>&1 &)");
    await_that("a guest that talks", "network_out", |bytes| bytes > 100.0);
}

/// Runs a VM for a moment, and requires that this still shows once `restart` has ended and revived the zone.
fn assert_history_outlives(zone: &mut Zone, restart: impl Fn(&mut Zone)) {
    let minute = || UNIX_EPOCH.elapsed().unwrap().as_secs() / 60;
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    // A minute that is mostly unknown becomes a gap when it ends, so a try counts only within one.
    let is_kept = (0..3).any(|_| {
        let began = minute();
        zone.work("POST /vms/v/start", json!({}));
        eventually("a sample", || current(zone, "v", "cpu").is_some());
        zone.work("POST /vms/v/stop", json!({}));
        eventually("a sample of nothing", || current(zone, "v", "cpu").is_none());
        restart(zone);
        eventually("the history to be back", || peak(zone, "v", "cpu") > 0.0 || minute() > began);
        peak(zone, "v", "cpu") > 0.0
    });
    assert!(is_kept);
}

#[test]
fn history_outlives_a_crash() {
    let lab = Lab::with_vms(0);
    assert_history_outlives(&mut Zone::on(&lab, "z", "--sample-interval 200ms"), |zone| {
        zone.kill();
        zone.revive();
    });
}

#[test]
fn samples_that_wait_for_a_bucket_outlive_a_stop_and_a_crash() {
    let lab = Lab::with_vms(0);
    let server = lab.block_on(Server::start());
    let flags = format!("--history s3://estate --history-endpoint {} --sample-interval 200ms", server.url);
    for signal in [Signal::TERM, Signal::KILL] {
        server.contents.lock().is_down = true;
        let lab = Lab::with_vms(0);
        assert_history_outlives(&mut Zone::with_variables(&lab, "z", &flags, &KEYS), |zone| {
            zone.end(signal);
            server.contents.lock().is_down = false;
            zone.revive();
        });
    }
}

/// The server is also the proxy, so that it sees the host's name and nothing looks that up.
#[test]
fn a_zone_takes_its_bucket_and_its_role_from_the_usual_variables() {
    let lab = Lab::with_vms(0);
    let server = lab.block_on(Server::start());
    let variables = [
        ("HTTP_PROXY", server.url.as_str()),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &server.url),
        ("AWS_ENDPOINT_URL", "http://s3.invalid"),
        ("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "true"),
        ("AWS_DEFAULT_REGION", "north"),
    ];
    let _zone = Zone::with_variables(&lab, "z", "--history s3://estate/glebe --allow-plain-s3", &variables);
    eventually("a signed write", || {
        server.has_seen(&["PUT http://estate.s3.invalid/glebe/", "Credential=INSTANCE/", "/north/s3/", "of-INSTANCE"])
    });
    assert!(server.has_seen(&["PUT /latest/api/token"]), "a role is not asked for through a proxy");
}

#[test]
#[ignore = "needs libfaketime"]
fn a_jump_of_the_clock_is_logged_and_sampling_goes_on() {
    let (lab, library) =
        (Lab::with_vms(0), format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH));
    require(&library);
    let offset = lab.home().join("offset");
    let set_clock = |text: &str| {
        lab.write("next-offset", text);
        std::fs::rename(lab.home().join("next-offset"), &offset).unwrap();
    };
    set_clock("+0");
    let variables = [
        ("LD_PRELOAD", library.as_str()),
        ("FAKETIME_TIMESTAMP_FILE", offset.to_str().unwrap()),
        ("FAKETIME_NO_CACHE", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ];
    let mut zone = Zone::with_variables(&lab, "z", "--sample-interval 100ms", &variables);
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    for (text, words) in [("+0", ""), ("+20d", "the clock has jumped ahead"), ("+0", "the clock has jumped back")] {
        set_clock(text);
        eventually(words, || zone.log().contains(words));
        eventually("a point", || peak(&zone, "v", "cpu") > 0.0 && current(&zone, "v", "cpu").is_some());
    }
    assert!(zone.scrape().contains("glebe_history_clock_jumps_total 2"));
    zone.end(Signal::TERM);
    set_clock("-20d");
    zone.revive();
    eventually("a point after a restart", || peak(&zone, "v", "cpu") > 0.0);
}

#[test]
fn an_archive_goes_with_its_vm_and_is_not_inherited() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "z", "--sample-interval 100ms");
    let shelf = zone.folder().join("history").join(zone.get("/whoami")["id"].as_str().unwrap()).join("archives");
    let archives = || {
        let entries = std::fs::read_dir(&shelf).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    };
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    let first = format!("v.{}", lab.id("vms", "db"));
    eventually("an archive", || archives() == [first.clone()]);
    std::fs::copy(shelf.join(&first), shelf.join("stranger.1")).unwrap();
    zone.work("DELETE /vms/v", Value::Null);
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    let second = format!("v.{}", lab.id("vms", "db"));
    eventually("the first to be pruned", || archives() == ["stranger.1", &second]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_zone_keeps_its_history_in_a_bucket() {
    let (mut s3, lab) = (Sandbox::s3(), Lab::with_vms(0));
    let flags = format!("--history s3://estate/glebe --history-endpoint {} --sample-interval 200ms", s3.url);
    let mut zone = Zone::with_variables(&lab, "z", &flags, &KEYS);
    assert_history_outlives(&mut zone, |zone| {
        assert!(zone.end(Signal::TERM));
        zone.revive();
    });
    assert!(zone.scrape().contains("glebe_history_storage_up 1") && !zone.folder().join("history").exists());

    s3.crash();
    eventually("the outage to show", || zone.scrape().contains("glebe_history_storage_up 0"));
    assert!(zone.log().contains("the history has trouble") && !zone.log().contains("s3-s3cret"));
}

#[test]
fn storage_that_never_answers_holds_up_nothing() {
    let (lab, silent) = (Lab::with_vms(0), TcpListener::bind("127.0.0.1:0").unwrap());
    let flags =
        format!("--history s3://b --history-endpoint http://{} --sample-interval 200ms", silent.local_addr().unwrap());
    let mut zone = Zone::with_variables(&lab, "z", &flags, &KEYS);
    let _waiting = silent.accept().unwrap();
    zone.expect(201, "PUT /claims/c", claim(1, 1));
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    eventually("a chart from memory", || {
        let chart = zone.get("/vms/v/metrics");
        assert_eq!(chart["warnings"], json!(["older points are missing: the storage does not answer"]));
        chart["series"]["cpu"]["current"].is_number()
    });
    assert!(zone.end(Signal::TERM));
}

#[test]
fn settings_of_a_history_that_cannot_work_are_named() {
    let lab = Lab::with_vms(0);
    lab.write("file", "");
    let cases = [
        ("--history gs://b", "a folder, s3://BUCKET/PREFIX or `off`"),
        ("--history s3:/b", "a folder, s3://BUCKET/PREFIX or `off`"),
        ("--history OFF", "a folder, s3://BUCKET/PREFIX or `off`"),
        ("--history s3://", "a bucket's name"),
        ("--history-endpoint http://127.0.0.1:1", "must be s3://BUCKET/PREFIX"),
        ("--history s3://b --history-endpoint http://127.0.0.1:1", "set AWS_ACCESS_KEY_ID"),
        ("--history s3://b --history-endpoint http://s3.invalid", "--allow-plain-s3"),
        ("--history s3://b --history-endpoint https://me:s3cret@127.0.0.1:1", "without keys in it"),
        ("--history s3://b --history-endpoint https://s3.{region}.invalid", "must be an address such as"),
        ("--history file/below", "cannot keep the history in file/below"),
        ("--sample-interval 2h", "from 100ms to 1h"),
    ];
    for (flags, words) in cases {
        let mut serve =
            lab.glebe_command(&format!("zone serve --listen 127.0.0.1:0 --site lab --until-stdin-ends {flags}"));
        serve.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1")]);
        Output::of(&mut serve).fails().says(words).omits("s3cret");
    }
}
