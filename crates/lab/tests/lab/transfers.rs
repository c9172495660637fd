//! Image transfers: their phases, the imageio server, and the check at the end.

use std::time::Duration;

use glebe_lab::ovirt::DiskContent;
use glebe_lab::{Effect, Fault};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{GIB, Lab, MIB, href, on_domain, outcome, sha256, with};

struct Transfer<'a> {
    lab: &'a Lab,
    path: String,
    url: String,
}

impl<'a> Transfer<'a> {
    async fn open(lab: &'a Lab, disk: &Value, more: Value) -> Self {
        let made = lab.ok("POST", "/imagetransfers", with(json!({"disk": {"id": disk["id"]}}), more));
        assert_eq!((&made["phase"], &made["image"]["id"]), (&json!("transferring"), &disk["id"]));
        assert!(made.get("disk").is_none());
        lab.settle().await;
        Self { lab, path: href(&made), url: lab.get(&href(&made))["transfer_url"].as_str().unwrap().to_owned() }
    }

    async fn send(&self, method: Method, offset: u64, body: impl Into<Vec<u8>>) -> Option<u16> {
        let request = self.lab.client().client.request(method, &self.url).body(body.into());
        Some(outcome(request.header("content-range", format!("bytes {offset}-{offset}/*"))).await?.0)
    }

    fn phase(&self) -> Value {
        self.lab.get(&self.path)["phase"].clone()
    }

    async fn end(&self, action: &str) -> Value {
        self.lab.complete(&self.path, action).await;
        self.phase()
    }
}

fn qcow2_header(virtual_size: u64, backing_file_at: u64) -> Vec<u8> {
    [&b"QFI\xfb\0\0\0\x03"[..], &backing_file_at.to_be_bytes(), &[0; 8], &virtual_size.to_be_bytes()].concat()
}

#[tokio::test]
async fn what_is_uploaded_can_be_downloaded() {
    let lab = Lab::start().await;
    let disk = lab.add_disk(json!({"format": "raw", "provisioned_size": 20 * MIB})).await;
    let upload = Transfer::open(&lab, &disk, json!({})).await;
    lab.refused("POST", "/imagetransfers", json!({"disk": {"id": disk["id"]}}), "409 disks are locked");
    // Larger than any body that the engine takes.
    let mut image = vec![0; 20 * MIB as usize];
    image[1000..200_000].fill(7);
    lab.faults().add(Fault::new(Effect::DropReply).path("/images/"));
    assert_eq!(upload.send(Method::PUT, 1000, &image[1000..]).await, None);
    assert_eq!(upload.send(Method::PATCH, 0, r#"{"op": "zero", "offset": 2000, "size": 100}"#).await, Some(200));
    image[2000..2100].fill(0);
    assert_eq!(upload.send(Method::PUT, 20 * MIB, "x").await, Some(416));
    assert_eq!(upload.end("finalize").await, "finished_success");
    assert_eq!(upload.send(Method::PUT, 0, "x").await, Some(403));
    assert_eq!(
        lab.disk_content(disk["id"].as_str().unwrap()),
        Some(DiskContent { length: 20 * MIB, sha256: sha256(&image) })
    );
    assert!(
        lab.journal()
            .requests()
            .iter()
            .map(|seen| (&*seen.part, seen.status))
            .eq([200, 200, 416, 403].map(|status| ("imageio", status)))
    );

    let download = Transfer::open(&lab, &disk, json!({"direction": "download"})).await;
    assert_eq!(download.send(Method::PUT, 0, "x").await, Some(403));
    let client = lab.client().client;
    let part = client.get(&download.url).header("range", "bytes=990-99999").send().await.unwrap();
    assert_eq!((part.status().as_u16(), &part.bytes().await.unwrap()[..]), (206, &image[990..100_000]));
    let extents: Value = client.get(format!("{}/extents", download.url)).send().await.unwrap().json().await.unwrap();
    assert_eq!(extents[1], json!({"start": MIB / 4, "length": 20 * MIB - MIB / 4, "zero": true, "hole": true}));
    assert_eq!(
        (download.end("cancel").await, lab.statuses(&href(&disk))),
        (json!("finished_failure"), vec!["ok".to_owned()])
    );
}

#[tokio::test]
async fn an_image_that_fails_the_check_takes_its_disk_with_it() {
    let lab = Lab::start().await;
    let cases = [
        ("a fitting qcow2", "cow", json!({}), qcow2_header(GIB, 0), true),
        ("a larger one", "cow", json!({}), qcow2_header(2 * GIB, 0), false),
        ("one with a backing file", "cow", json!({}), qcow2_header(GIB, 512), false),
        ("qcow2 on a raw disk", "raw", json!({}), qcow2_header(GIB, 0), false),
        ("raw on a cow disk", "cow", json!({}), b"boot sector".to_vec(), false),
        ("raw that the host converts", "cow", json!({"format": "raw"}), b"boot sector".to_vec(), true),
    ];
    for (case, format, options, bytes, sound) in cases {
        let disk = lab.add_disk(json!({"format": format})).await;
        let upload = Transfer::open(&lab, &disk, options).await;
        assert_eq!(upload.send(Method::PUT, 0, bytes).await, Some(200));
        lab.act(&upload.path, "finalize");
        let (statuses, phase) = match sound {
            true => (&["locked", "ok"][..], "finished_success"),
            false => (&["locked", "illegal", "locked", "gone"][..], "finished_failure"),
        };
        assert_eq!(lab.statuses(&href(&disk)), statuses, "{case}");
        assert_eq!(upload.phase(), phase, "{case}");
    }
}

#[tokio::test]
async fn block_storage_holds_only_the_initial_size() {
    let lab = Lab::start().await;
    for (initial_size, status) in [(Value::Null, 416), (json!(4 * GIB), 200)] {
        let on_block =
            json!({"provisioned_size": 8 * GIB, "storage_domains": on_domain("data2"), "initial_size": initial_size});
        let upload = Transfer::open(&lab, &lab.add_disk(on_block).await, json!({})).await;
        assert_eq!(upload.send(Method::PUT, 3 * GIB, "x").await, Some(status));
    }
}

#[tokio::test]
async fn an_idle_upload_is_paused_or_cancelled() {
    let lab = Lab::start().await;
    let (kept, lost) = (lab.add_disk(json!({})).await, lab.add_disk(json!({})).await);
    let paused = Transfer::open(&lab, &kept, json!({})).await;
    let cancelled = Transfer::open(&lab, &lost, json!({"timeout_policy": "cancel", "inactivity_timeout": 5})).await;
    lab.advance(Duration::from_secs(40));
    assert_eq!((paused.send(Method::OPTIONS, 0, "").await, cancelled.phase()), (Some(200), json!("cancelled_system")));
    lab.advance(Duration::from_secs(40));
    assert_eq!([paused.phase(), cancelled.phase()], ["transferring", "finished_failure"]);
    lab.refused("GET", &href(&lost), Value::Null, "404");
    lab.advance(Duration::from_secs(40));
    assert_eq!([paused.phase(), paused.end("resume").await], ["paused_system", "transferring"]);
    assert_eq!(paused.end("cancel").await, "finished_failure");
    lab.refused("GET", &href(&kept), Value::Null, "404");
    lab.advance(Duration::from_secs(31 * 60));
    assert_eq!(lab.list("/imagetransfers").len(), 0);
}
