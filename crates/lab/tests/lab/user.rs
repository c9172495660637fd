//! An account that is no administrator.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{JSON, Lab, href, outcome};

#[tokio::test]
async fn a_user_manages_vms_and_sees_no_hosts() {
    let lab = Lab::with_vms(3).await;
    let (http, vm) = (lab.logged_in_as_user().await, &lab.vm);
    let call = async |method, path: &str, body: Value| {
        let (status, reply) = outcome(http.request(method, path, JSON).json(&body)).await.unwrap();
        (status, serde_json::from_str::<Value>(&reply).unwrap_or_default())
    };
    let cases = [
        (Method::GET, "/clusters".to_owned(), 200),
        (Method::GET, "/vnicprofiles".to_owned(), 200),
        (Method::GET, format!("{vm}?follow=nics,disk_attachments.disk"), 200),
        (Method::GET, "/vms?filter=false".to_owned(), 400),
        (Method::GET, "/jobs".to_owned(), 400),
        (Method::GET, "/openstacknetworkproviders".to_owned(), 400),
        (Method::GET, href(&lab.named("hosts", "host1")), 400),
        (Method::GET, format!("{vm}/tags"), 400),
        (Method::GET, format!("{vm}?follow=tags"), 500),
        (Method::POST, "/networks".to_owned(), 403),
        (Method::POST, format!("{vm}/tags"), 403),
        (Method::POST, format!("{vm}/migrate"), 403),
        (Method::POST, format!("{vm}/reboot"), 200),
    ];
    for (method, path, expected) in cases {
        assert_eq!(call(method, &path, json!({})).await.0, expected, "{path}");
    }
    assert_eq!(call(Method::GET, "/hosts", Value::Null).await, (200, json!({})));

    let (_, seen) = call(Method::PUT, vm, json!({"comment": "mine", "placement_policy": {"affinity": "pinned"}})).await;
    assert!(seen["comment"] == "mine" && seen.get("placement_policy").is_none());
    assert_eq!(lab.get(vm)["placement_policy"]["affinity"], "migratable");
    let (_, found) = call(Method::GET, "/vms?max=2&search=name=vm0003 sortby name asc", Value::Null).await;
    let found: Vec<_> =
        found["vm"].as_array().unwrap().iter().map(|vm| (vm["name"].as_str(), vm.get("host"))).collect();
    assert_eq!(found, [(Some("vm0001"), None), (Some("vm0002"), None)]);
}
