//! An order is carried out once, and within its time, whatever is killed or put back.

use std::path::Path;

use serde_json::{Value, json};

use super::crashes::hold_write;
use super::{new_vm, with};
use crate::support::{Lab, Zone};

fn copy_store(from: &Path, to: &Path) {
    for name in ["zone.db", "zone.db-wal", "zone.db-shm"] {
        std::fs::remove_file(to.join(name)).ok();
        std::fs::copy(from.join(name), to.join(name)).ok();
    }
}

#[test]
fn an_order_that_an_operator_has_undone_is_not_given_again() {
    let lab = Lab::with_vms(0);
    let mut zone = Zone::on(&lab, "eu", "");
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    let cases = [
        ("stop", Some("start"), "failed"),
        ("shutdown", Some("start"), "failed"),
        ("stop", None, "succeeded"),
        ("start", Some("stop"), "failed"),
    ];
    for (order, undoing, state) in cases {
        let mut job = Value::Null;
        assert!(hold_write(&lab, 0, || job = zone.expect(202, &format!("POST /vms/v/{order}"), json!({})), || false));
        zone.kill();
        lab.faults().clear();
        lab.block_on(lab.settle());
        undoing.inspect(|action| lab.power("db", action));
        lab.block_on(lab.settle());
        lab.journal().clear();
        zone.revive();
        assert_eq!((zone.ended(&job)["state"].as_str(), lab.writes()), (Some(state), Vec::new()), "{order}");
    }
}

#[test]
fn a_job_whose_time_ran_out_while_its_zone_was_away_writes_nothing() {
    let lab = Lab::with_vms(0);
    let mut zone = Zone::on(&lab, "eu", "");
    let (body, mut job) = (with(new_vm("db", json!({})), "timeout", json!(4)), Value::Null);
    assert!(hold_write(&lab, 0, || job = zone.expect(202, "PUT /vms/v", body), || false));
    zone.kill();
    lab.faults().clear();
    std::thread::sleep(std::time::Duration::from_secs(4));
    lab.journal().clear();
    zone.revive();
    let ended = zone.ended(&job);
    assert!(ended["outcome"]["failed_step"]["message"].as_str().unwrap().contains("its time ran out"), "{ended}");
    assert_eq!(lab.writes(), [""; 0]);
    zone.work("PUT /vms/v", new_vm("db", json!({})));
    assert_eq!(lab.vm_names(), ["db"]);
}

#[test]
fn a_vm_that_was_finished_after_its_folder_was_copied_never_reads_as_deleted() {
    let (lab, copy) = (Lab::with_vms(0), tempfile::tempdir().unwrap());
    let (root, mut leaf, mut job) = (Zone::start("root", ""), Zone::on(&lab, "eu", ""), Value::Null);
    root.adopt(&leaf, json!({}));
    assert!(hold_write(&lab, 0, || job = root.expect(202, "PUT /vms/v", new_vm("db", json!({}))), || false));
    leaf.kill();
    copy_store(leaf.folder(), copy.path());
    lab.faults().clear();
    leaf.revive();
    assert_eq!(root.ended(&job)["state"], "succeeded");
    leaf.kill();
    copy_store(copy.path(), leaf.folder());
    lab.journal().clear();
    leaf.revive();

    assert_eq!(leaf.ended(&job)["state"], "failed");
    let doubt = root.expect(502, "GET /vms/v", Value::Null);
    assert!(doubt["hint"].as_str().unwrap().contains("glebe zone adopt"), "{doubt}");
    assert_eq!(root.expect(200, &format!("POST /vms/{}/adopt", lab.id("vms", "db")), Value::Null)["id"], "v");
    assert_eq!(
        (root.get("/vms/v")["vm"]["status"].take(), root.column("/vms", "id")),
        (json!("running"), vec!["v".to_owned()])
    );
    assert_eq!(lab.writes(), [""; 0]);
}
