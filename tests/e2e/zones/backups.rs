//! Backups, restores, and folders that have lost their store.

use std::path::{Path, PathBuf};

use glebe_lab::{Effect, Fault};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Estate, claim, new_vm, on_both_stores};
use crate::support::{Lab, Sandbox, Trap, Zone, eventually};

/// A backup of the zone as it runs, outside its folder.
fn back_up(zone: &Zone, store: &str) -> (PathBuf, TempDir) {
    let shelf = TempDir::new().unwrap();
    let file = shelf.path().join("backup");
    zone.beside(&format!("backup {} {store}", file.display())).succeeds().says("Its key is not in there");
    (file, shelf)
}

/// Deletes the files in the folder whose names begin so.
fn lose(zone: &Zone, start: &str) {
    for entry in std::fs::read_dir(zone.folder()).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().starts_with(start) && entry.path().is_file() {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
}

fn restore(file: &Path, more: &str) -> String {
    format!("restore {} {more}", file.display())
}

fn works(zone: &Zone, token: &str) -> bool {
    let status = zone.with_token(token).call("GET /whoami", &Value::Null).0;
    assert!(matches!(status, 200 | 401), "{status}");
    status == 200
}

fn goes_back_with_its_vms_and_without_its_revoked_tokens(store: &str) {
    let (lab, child) = (Lab::with_vms(0), Zone::start("child", ""));
    let mut zone = Zone::on(&lab, "eu", store);
    zone.adopt(&child, json!({}));
    zone.work("PUT /vms/old", new_vm("old", json!({})));
    let [kept, revoked] = ["kept", "revoked"].map(|name| zone.new_token(name, "operator", None));
    let (id, (file, _shelf)) = (zone.get("/whoami")["id"].take(), back_up(&zone, store));
    zone.expect(204, "DELETE /tokens/revoked", Value::Null);
    zone.work("PUT /vms/new", new_vm("new", json!({})));
    zone.beside(&restore(&file, store)).fails().says("is running").says("Stop");
    zone.kill();

    zone.beside(&restore(&file, store)).succeeds().says("2 valid tokens").says("is kept as").says("`revoked`");
    zone.revive();
    assert_eq!((zone.get("/whoami")["id"].take(), works(&zone, &kept), works(&zone, &revoked)), (id, true, false));
    assert_eq!(zone.get("/vms/old")["vm"]["status"], "running");
    assert_eq!(zone.expect(404, "GET /vms/new", Value::Null)["code"], "unknown");
    zone.expect(200, "PUT /zones/child", json!({ "name": "child", "url": child.url }));
    assert_eq!(zone.get("/zones/child")["error"], Value::Null);
}

#[test]
fn a_restore_brings_back_vms_and_children_but_no_revoked_token() {
    goes_back_with_its_vms_and_without_its_revoked_tokens("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_restore_does_the_same_on_postgresql() {
    let postgres = Sandbox::postgres();
    goes_back_with_its_vms_and_without_its_revoked_tokens(&format!("--database {}", postgres.url));
}

#[test]
fn a_token_outlives_its_store_only_on_the_word_of_the_folder() {
    for (lost, flags, is_kept) in [("zone.db", "", true), ("", "", false), ("zone.db", "--revoke-tokens", false)] {
        let mut zone = Zone::start("z", "");
        let [kept, revoked] = ["kept", "revoked"].map(|name| zone.new_token(name, "admin", None));
        let (first, (older, _shelf)) = (zone.token.clone(), back_up(&zone, ""));
        let (late, (newer, _shelf)) = (zone.new_token("late", "admin", None), back_up(&zone, ""));
        for name in ["revoked", "late"] {
            zone.expect(204, &format!("DELETE /tokens/{name}"), Value::Null);
        }
        zone.kill();
        lose(&zone, lost);
        // The first restore must not become a witness for the second.
        for file in [older, newer] {
            zone.beside(&restore(&file, flags)).succeeds();
            zone.revive();
            let found = [&zone.token, &first, &kept, &revoked, &late].map(|token| works(&zone, token));
            assert_eq!(found, [true, is_kept, is_kept, false, false], "without `{lost}*`, with `{flags}`");
            zone.kill();
        }
    }
}

#[test]
fn a_store_that_is_put_back_by_hand_revives_no_token_either() {
    let mut zone = Zone::start("z", "");
    let (token, (file, _shelf)) = (zone.new_token("ci", "reader", None), back_up(&zone, ""));
    zone.expect(204, "DELETE /tokens/ci", Value::Null);
    zone.kill();
    lose(&zone, "zone.db");
    std::fs::copy(file, zone.folder().join("zone.db")).unwrap();
    zone.revive();
    assert!(!works(&zone, &token));
}

#[test]
fn a_job_in_the_backup_is_not_carried_out_again() {
    let lab = Lab::with_vms(0);
    let mut zone = Zone::on(&lab, "eu", "");
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    let hold = |path| lab.faults().add(Fault::new(Effect::Hold).method("POST").path(path).times(1));
    let mut jobs = Vec::new();
    let holds = [("POST /vms/v/stop", json!({}), "/stop"), ("PUT /vms/w", new_vm("web", json!({})), "/vms")].map(
        |(request, body, path)| {
            let hold = hold(path);
            jobs.push(zone.expect(202, request, body));
            lab.block_on(hold.held());
            hold
        },
    );
    let (file, _shelf) = back_up(&zone, "");
    holds.into_iter().for_each(|hold| hold.release());
    assert!(jobs.iter().all(|job| zone.ended(job)["state"] == "succeeded"));
    lab.power("db", "start");
    zone.kill();

    zone.beside(&restore(&file, "")).succeeds().says("not repeated: 2 running jobs");
    let store = std::fs::read(zone.folder().join("zone.db")).unwrap();
    assert_eq!(String::from_utf8_lossy(&store).matches(r#""was_interrupted":true"#).count(), 1);
    lab.journal().clear();
    zone.revive();
    for job in &jobs {
        assert_eq!(zone.ended(job)["outcome"]["failed_step"]["message"], "its zone was restored from a backup");
    }
    assert_eq!((lab.writes(), zone.get("/vms/v")["vm"]["status"].take()), (vec![], json!("running")));
}

#[test]
fn an_id_that_was_free_in_the_backup_does_not_read_as_deleted() {
    let lab = Lab::with_vms(0);
    let mut zone = Zone::on(&lab, "eu", "");
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    zone.work("DELETE /vms/v", Value::Null);
    let (file, _shelf) = back_up(&zone, "");
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    zone.kill();
    zone.beside(&restore(&file, "")).succeeds();
    zone.revive();
    assert_eq!(zone.expect(404, "GET /vms/v", Value::Null)["code"], "unknown");
}

#[test]
fn a_vm_that_was_on_offer_to_one_child_and_went_to_another_does_not_either() {
    let mut estate = Estate::start();
    estate.eu.proxy.arm("PUT /v1/vms", Trap::Partition);
    estate.root.expect(503, "PUT /vms/v", new_vm("db", json!({})));
    let (file, _shelf) = back_up(&estate.root, "");
    estate.eu.proxy.set_down(false);
    eventually("the root to withdraw it", || estate.root.get("/zones/eu")["vms"] == 0);
    estate.root.work("PUT /vms/v", new_vm("db", json!({ "placement": { "requires": ["region=us"] } })));
    estate.root.kill();
    estate.root.beside(&restore(&file, "")).succeeds();
    estate.root.revive();
    assert_eq!(estate.root.expect(404, "GET /vms/v?project=default", Value::Null)["code"], "unknown");
    estate.root.expect(200, "POST /vms/v/adopt", Value::Null);
    estate.assert_books_balance();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_moves_a_zone_between_the_databases_with_its_ledger() {
    let postgres = Sandbox::postgres();
    let (mut zone, mut store) = (Zone::start("z", "--cpu-ratio 1"), String::new());
    zone.add_host("h1", 4, 16);
    zone.expect(201, "PUT /claims/a", claim(3, 1));
    // The host now has less than it has promised.
    zone.add_host("h1", 2, 16);
    for next in [format!("--database {}", postgres.url), String::new()] {
        let ((file, _shelf), old) = (back_up(&zone, &store), zone.token.clone());
        zone.kill();
        store = next;
        zone = Zone::prepared("z", &format!("--cpu-ratio 1 {store}"), |new| {
            new.beside(&restore(&file, &store)).succeeds();
        });
        assert!(!works(&zone, &old));
        zone.add_host("h1", 4, 16);
        zone.expect(409, "PUT /claims/b", claim(2, 1));
        eventually("the last CPU", || zone.call("PUT /claims/b", &claim(1, 1)).0 == 201);
        zone.expect(204, "DELETE /claims/b", Value::Null);
    }
}

#[test]
fn a_wrong_file_is_refused_and_changes_nothing() {
    let (mut zone, other) = (Zone::start("z", ""), Zone::start("other", ""));
    let ((own, shelf), (foreign, _shelf)) = (back_up(&zone, ""), back_up(&other, ""));
    for name in ["zone.db", "zone.key"] {
        zone.beside(&format!("backup {}", zone.folder().join(name).display())).fails().says("is no backup");
    }
    zone.beside(&format!("backup {}", own.display())).succeeds();
    let token = zone.new_token("later", "reader", None);
    zone.kill();
    zone.beside(&restore(&foreign, "")).fails().says("of another zone");
    let whole = std::fs::read(own).unwrap();
    for bytes in [&whole[..whole.len() / 2], b"", b"some text"] {
        std::fs::write(shelf.path().join("bad"), bytes).unwrap();
        zone.beside(&restore(&shelf.path().join("bad"), "")).fails().says("is no whole backup");
    }
    zone.revive();
    assert!(works(&zone, &token));
}

#[test]
fn a_damaged_store_is_replaced_and_kept() {
    let mut zone = Zone::start("z", "");
    let (token, (file, _shelf)) = (zone.token.clone(), back_up(&zone, ""));
    zone.kill();
    lose(&zone, "zone.db");
    std::fs::write(zone.folder().join("zone.db"), [7; 8192]).unwrap();
    zone.beside(&restore(&file, "")).succeeds().says("is kept as");
    zone.revive();
    assert!(works(&zone, &token));
}

#[test]
fn a_folder_that_has_had_a_zone_refuses_an_empty_store_and_another_zones() {
    let (mut zone, other) = (Zone::start("z", ""), Zone::start("other", ""));
    let ((own, _shelf), (foreign, _other)) = (back_up(&zone, ""), back_up(&other, ""));
    // Without its log, as a copy of a running zone's file is.
    let bare = std::fs::read(zone.folder().join("zone.db")).unwrap();
    zone.kill();
    // The first release wrote no `zone.id`.
    for mark in ["nothing", "zone.id"] {
        lose(&zone, mark);
        for bytes in [None, Some(vec![]), Some(bare.clone()), Some(std::fs::read(&foreign).unwrap())] {
            lose(&zone, "zone.db");
            bytes.inspect(|bytes| std::fs::write(zone.folder().join("zone.db"), bytes).unwrap());
            zone.briefly("").fails().says("has had a zone").says("glebe zone restore");
        }
    }
    lose(&zone, "zone.db");
    std::fs::copy(own, zone.folder().join("zone.db")).unwrap();
    zone.briefly("").succeeds();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_folder_refuses_the_other_kind_of_store() {
    let postgres = Sandbox::postgres();
    let database = format!("--database {}", postgres.url);
    on_both_stores(|store| {
        let mut zone = Zone::start("z", store);
        zone.kill();
        zone.briefly(if store.is_empty() { &database } else { "" }).fails().says("the store is empty");
    });
    assert_eq!(postgres.sql(&["SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'"]), "0");
}
