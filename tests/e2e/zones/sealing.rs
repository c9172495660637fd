//! Secrets in the store, and the key that seals them.

use std::path::Path;

use glebe_lab::{Effect, Fault};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::new_vm;
use crate::support::{Lab, Sandbox, Zone, eventually};

const SECRETS: [&str; 2] = ["guest-s3cret", "data-s3cret"];

/// Whether any file below `folder` holds `text`. A server's files come and go meanwhile.
fn holds(folder: &Path, text: &str) -> bool {
    let mut grep = std::process::Command::new("grep");
    grep.args(["--recursive", "--quiet", "--no-messages", "--devices=skip", "--fixed-strings", "-e", text]);
    grep.arg(folder).status().unwrap().success()
}

/// Returns the token of the link.
fn link(parent: &Zone, child: &Zone) -> String {
    let token = child.new_token("parent", "operator", None);
    parent.expect(201, "POST /zones", json!({ "name": "child", "url": child.url, "token": token }));
    token
}

/// Whether the child takes the stored token. A change of the link polls it at once.
fn reaches(parent: &Zone, child: &Zone) -> bool {
    parent.expect(200, "PUT /zones/child", json!({ "name": "child", "url": child.url }))["error"].is_null()
}

fn keeps_no_secret_in_clear(store: &str, database_folder: Option<&Path>) {
    let (lab, child) = (Lab::with_vms(0), Zone::start("child", ""));
    let mut zone = Zone::on(&lab, "eu", store);
    let token = link(&zone, &child);
    let hold = lab.faults().add(Fault::new(Effect::Hold).method("POST").path("/vms").times(1));
    let data = format!("#cloud-config\nruncmd: [{}]\n", SECRETS[1]);
    let cloud_init = json!({ "user": "ops", "password": SECRETS[0], "user_data": data });
    let job = zone.expect(202, "PUT /vms/v", new_vm("plain-name", json!({ "cloud_init": cloud_init })));
    lab.block_on(hold.held());
    zone.beside(&format!("backup {}/backup {store}", zone.folder().display())).succeeds();
    let key = std::fs::read_to_string(zone.folder().join("zone.key")).unwrap();
    for folder in [Some(zone.folder()), database_folder].into_iter().flatten() {
        assert!(holds(folder, "plain-name"));
        assert!([SECRETS[0], SECRETS[1], &token].iter().all(|secret| !holds(folder, secret)), "{folder:?}");
    }
    assert!(!holds(database_folder.unwrap_or(&zone.folder().join("backup")), key.trim()));

    // On PostgreSQL that would wait for the job's lease.
    if database_folder.is_none() {
        zone.kill();
        zone.revive();
    }
    hold.release();
    assert_eq!(zone.ended(&job)["state"], "succeeded");
    assert!(crate::first_boot::has_password(&lab.boots("plain-name")[0], SECRETS[0]) && reaches(&zone, &child));
}

#[test]
fn no_file_of_a_zone_has_a_secret_in_clear_during_a_job() {
    keeps_no_secret_in_clear("", None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_file_of_postgresql_has_one_either() {
    let postgres = Sandbox::postgres();
    keeps_no_secret_in_clear(&format!("--database {}", postgres.url), Some(Path::new(postgres.place())));
}

#[test]
fn a_missing_or_wrong_key_is_named_and_loses_nothing() {
    let (mut zone, child, shelf) = (Zone::start("z", ""), Zone::start("child", ""), TempDir::new().unwrap());
    let token = link(&zone, &child);
    let (key, moved, backup) = (zone.folder().join("zone.key"), shelf.path().join("key"), shelf.path().join("backup"));
    zone.beside(&format!("backup {}", backup.display())).succeeds();
    zone.kill();
    std::fs::copy(&key, &moved).unwrap();
    std::fs::remove_file(&key).unwrap();
    zone.briefly("").fails().says("zone.key is missing").says("--forget-secrets");
    zone.beside(&format!("restore {}", backup.display())).fails().says("zone.key is missing");
    zone.briefly(&format!("--key-file {}", moved.display())).succeeds();
    for (text, words) in [("x".repeat(64), "zone.key is another key"), ("short".into(), "holds no key")] {
        std::fs::write(&key, text).unwrap();
        zone.briefly("").fails().says(words);
    }
    std::fs::copy(&moved, &key).unwrap();
    zone.revive();
    assert!(reaches(&zone, &child));

    zone.kill();
    std::fs::remove_file(&key).unwrap();
    zone.briefly("--forget-secrets").succeeds();
    zone.revive();
    assert!(!reaches(&zone, &child));
    zone.expect(200, "PUT /zones/child", json!({ "name": "child", "url": child.url, "token": token }));
    assert!(reaches(&zone, &child));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_replica_gets_the_key_from_a_running_one_unless_a_file_is_named() {
    let (postgres, child, shelf) = (Sandbox::postgres(), Zone::start("child", ""), TempDir::new().unwrap());
    let store = format!("--database {}", postgres.url);
    let mut first = Zone::start("z", &store);
    link(&first, &child);
    let mut second = Zone::start("z", &store);
    first.kill();
    second.kill();
    second.revive();
    assert!(reaches(&second, &child));
    let key = std::fs::read_to_string(second.folder().join("zone.key")).unwrap();
    assert!(!holds(Path::new(postgres.place()), key.trim()));
    second.kill();

    std::fs::write(shelf.path().join("key"), key).unwrap();
    let third = Zone::start("z", &format!("{store} --key-file {}/key", shelf.path().display()));
    assert!(reaches(&third, &child) && !third.folder().join("zone.key").exists());
    std::fs::remove_file(first.folder().join("zone.key")).unwrap();
    first.briefly(&store).fails().says("lacks the key of the running replicas").says("the same --key-file");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replica_that_was_away_while_the_zone_got_a_new_key_stops_using_the_old() {
    let (postgres, child) = (Sandbox::postgres(), Zone::start("child", ""));
    let away = Zone::start("z", &format!("--database {}", postgres.url));
    away.freeze();
    let new = Zone::start("z", &format!("--database {}", postgres.url));
    link(&new, &child);
    rustix::process::kill_process(away.pid(), rustix::process::Signal::CONT).unwrap();
    eventually("it to notice", || away.health().1.contains("must be restarted"));
    away.expect(503, "GET /zones", Value::Null);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_version_1_on_postgresql_is_sealed_and_scrubbed() {
    let (postgres, child) = (Sandbox::postgres(), Zone::start("child", ""));
    let tables = include_str!("../../../crates/zone/src/store/migrations/1.sql").replace("{bytewise}", "");
    let settings = json!({ "name": "child", "url": child.url, "token": child.token });
    postgres.sql(&[
        &tables,
        include_str!("../../../crates/zone/src/store/migrations/1.postgres.sql"),
        "CREATE TABLE zone (id TEXT NOT NULL, version BIGINT NOT NULL); INSERT INTO zone VALUES ('old', 1)",
        &format!(
            "INSERT INTO children VALUES ('child', '{}', '{settings}')",
            child.get("/whoami")["id"].as_str().unwrap()
        ),
        "INSERT INTO jobs (vm, id, task, holder, lease_until, digest) VALUES ('v', 'j', '{guest-s3cret}', '', 0, '')",
        "UPDATE jobs SET task = NULL, ended_at = 9000000000000",
        "CHECKPOINT",
    ]);
    let tables = Path::new(postgres.place()).join("data/base");
    assert!(holds(&tables, SECRETS[0]) && holds(&tables, &child.token));
    let zone = Zone::start("z", &format!("--database {}", postgres.url));
    postgres.sql(&["CHECKPOINT"]);
    assert!(!holds(&tables, SECRETS[0]) && !holds(&tables, &child.token));
    assert!(zone.get("/whoami")["id"] == "old" && reaches(&zone, &child));
}
