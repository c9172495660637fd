//! The varied VMs have every trait that they promise, and the same ones each time.

use glebe_lab::ovirt::Options;
use serde_json::Value;

use crate::support::Lab;

const ALL: &str = "/vms?follow=disk_attachments.disk,nics,tags,cdroms";

#[tokio::test]
async fn varied_vms_show_every_trait() {
    let start = || Lab::with(Options { vms: 200, varied: true, ..Options::default() });
    let (lab, twin) = (start().await, start().await);
    let vms = lab.list(ALL);
    let outline = |vms: &[Value]| -> Vec<_> {
        vms.iter().map(|vm| ["name", "status", "memory", "cpu", "comment"].map(|field| vm[field].clone())).collect()
    };
    assert_eq!((vms.len(), outline(&vms)), (200, outline(&twin.list(ALL))));
    assert_eq!((lab.harm(), lab.list("/jobs").len(), lab.boots("db.1").len()), (vec![], 0, 0));

    let traits = [
        r#""status":"down""#,
        r#""status":"up""#,
        r#""next_run_configuration_exists":"true""#,
        r#""threads":"2""#,
        r#""type":"i440fx_sea_bios""#,
        r#""type":"windows_2022""#,
        r#""affinity":"pinned""#,
        r#""shareable":"true""#,
        r#""backup":"incremental""#,
        r#""active":"false""#,
        r#""linked":"false""#,
        r#""interface":"e1000e""#,
        r#""name":"team.a-1""#,
        r#""file":{"#,
        r#""disk_attachments":{}"#,
        "${x} and %{y}",
        "сервер",
    ];
    for mark in traits {
        let having = vms.iter().filter(|vm| vm.to_string().contains(mark)).count();
        assert!((1..200).contains(&having), "{having} VMs have {mark}");
    }
    let most = |list: &str| vms.iter().filter_map(|vm| Some(vm.pointer(list)?.as_array()?.len())).max();
    assert_eq!((most("/disk_attachments/disk_attachment"), most("/nics/nic")), (Some(4), Some(3)));
    let ports = lab.ovn("GET", "/ports", Value::Null);
    assert!(ports.as_array().unwrap().iter().any(|port| port["security_groups"][0] != "Default"));
}
