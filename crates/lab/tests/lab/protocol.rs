//! Login, encodings, search and `follow`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{JSON, Lab, STEP, href, outcome};

#[tokio::test]
async fn login_fails_with_400_and_locks_the_account() {
    let lab = Lab::start().await;
    let (http, password) = (lab.client(), lab.access().password);
    let (status, denial) = http.log_in(&password, "*/*").await;
    assert_eq!((status, &denial["error_code"]), (400, &json!("invalid_request")));
    for _ in 0..5 {
        let (status, denial) = http.log_in("wrong", JSON).await;
        assert_eq!((status, &denial["error_code"]), (400, &json!("access_denied")));
    }
    let (_, denial) = http.log_in(&password, JSON).await;
    assert!(denial["error"].as_str().unwrap().contains("user account is disabled or locked"), "{denial}");
}

#[tokio::test]
async fn a_dead_token_gets_an_html_401() {
    let lab = Lab::start().await;
    for death in ["expiry", "idleness", "logout"] {
        let http = lab.logged_in().await;
        assert_eq!(http.get("").await.unwrap().0, 200);
        match death {
            "expiry" => lab.expire_tokens(),
            "idleness" => lab.advance(STEP * 30 * 60),
            _ => {
                let logout = http.client.post(http.url.replace("/api", "/services/sso-logout"));
                assert_eq!(outcome(logout.form(&[("token", &http.token)])).await, Some((200, "{}".to_owned())));
            }
        }
        let (status, page) = http.get("").await.unwrap();
        assert!(status == 401 && page.starts_with("<html>"), "{death}: {status} {page}");
    }
}

#[tokio::test]
async fn connections_are_kept_alive_and_end_with_the_engine() {
    let lab = Lab::start().await;
    let mut http = lab.logged_in().await;
    assert_eq!(http.get("/v4/hosts").await.unwrap().0, 200);
    assert_eq!(lab.connections(), 1);
    http.url = http.url.replace("127.0.0.1", "localhost");
    assert_eq!(http.get("").await.unwrap().0, 200);
    drop(lab);
    assert_eq!(http.get("").await, None);
}

#[tokio::test]
async fn json_is_stringly_and_wrapped() {
    let lab = Lab::start().await;
    let vm = lab.get(&lab.vm);
    assert_eq!((&vm["memory"], &vm["stateless"]), (&json!("1073741824"), &json!("false")));
    assert_eq!(vm["os"]["boot"], json!({"devices": {"device": ["hd"]}}));
    assert!(vm["creation_time"].is_u64() && vm.get("virtio_scsi").is_none());
    assert_eq!(lab.get(&format!("{}?all_content", lab.vm))["virtio_scsi"], json!({"enabled": "true"}));
    assert_eq!(lab.get(&format!("{}/tags", lab.vm)), json!({}));
    assert_eq!(lab.operator().call("GET", &format!("/vms/{}", uuid::Uuid::new_v4()), Value::Null), (404, Value::Null));
}

#[tokio::test]
async fn bad_and_unemulated_requests_are_errors() {
    let lab = Lab::start().await;
    let bodies = [
        (json!({"colour": "red"}), "400 Request syntactically incorrect."),
        (json!({"memory": "lots"}), "400 Request syntactically incorrect."),
        (json!({"os": {"boot": {"devices": ["hd"]}}}), "400 Request syntactically incorrect."),
        (Value::Null, "400 Request syntactically incorrect."),
        (json!({"cluster": {"id": "nope"}}), "400 Operation failed"),
        (json!({"cluster": {"name": "nope"}}), "404 Entity not found"),
        (json!({"id": uuid::Uuid::nil().to_string()}), "409 Broken immutability constraint"),
        (json!({"lease": {}}), "501 does not emulate"),
    ];
    for (body, expected) in bodies {
        lab.refused("PUT", &lab.vm, body, expected);
    }
    lab.refused("GET", &format!("{}/watchdogs", lab.vm), Value::Null, "501 does not emulate");
    lab.refused("POST", &format!("{}/reset", lab.vm), json!({}), "501 does not emulate");
}

#[tokio::test]
async fn xml_bodies_are_checked_and_escaped() {
    let lab = Lab::start().await;
    let http = lab.logged_in().await;
    let cases = [
        ("<vm><comment>a &lt; <![CDATA[b &]]>&#33;</comment></vm>", 200, "<comment>a &lt; b &amp;!</comment>"),
        ("<vm><type>toaster</type></vm>", 400, "<reason>Invalid value</reason>"),
        ("<vm><colour/></vm>", 400, "syntactically"),
        ("<disk/>", 400, "syntactically"),
        ("<vm><comment>", 400, "syntactically"),
        (&"<vm>".repeat(100_000), 400, "syntactically"),
    ];
    for (body, status, text) in cases {
        let reply = outcome(http.request(Method::PUT, &lab.vm, "application/xml").body(body.to_owned())).await.unwrap();
        assert!(reply.0 == status && reply.1.contains(text), "{body:.60}: {reply:?}");
    }
}

#[tokio::test]
async fn search_is_loose_and_fails_silently() {
    let lab = Lab::with_vms(3).await;
    lab.create("Web_1", json!({"cluster": {"name": "Edge"}, "comment": "two words"})).await;
    lab.ok("POST", "/tags", json!({"name": "prod"}));
    lab.ok("POST", &format!("{}/tags", lab.vm), json!({"name": "prod"}));
    lab.ok("PUT", &format!("{}?next_run=true", lab.vm), json!({"stateless": true}));
    let by_id = format!("id={}", lab.get(&lab.vm)["id"].as_str().unwrap());
    let cases = [
        ("name=web_1", "Web_1"),
        ("name=web_1&case_sensitive=true", ""),
        ("name=vm000_", ""),
        ("name=\"v*2\"", "vm0002"),
        ("name != vm*", "Web_1"),
        ("comment=\"two words\"", "Web_1"),
        ("cluster=Edge or status=up and name=*3", "Web_1 vm0003"),
        ("tag=prod", "vm0001"),
        ("next_run_config_exists=true", "vm0001"),
        (&by_id, "vm0001"),
        ("sortby name desc page 2&max=3", "Web_1"),
        ("name=vm* page 2", ""),
        ("colour=red", ""),
        ("name=vm0001 and", ""),
        ("(name=vm0001)", ""),
        ("name=\"vm0001", ""),
    ];
    for (search, expected) in cases {
        let found = lab.list(&format!("/vms?search={search}"));
        let names: Vec<_> = found.iter().map(|vm| vm["name"].as_str().unwrap()).collect();
        assert_eq!(names.join(" "), expected, "{search}");
    }
    assert_eq!(lab.list("/disks?search=vm_names=vm0002 and alias=boot").len(), 1);
}

#[tokio::test]
async fn follow_inlines_links_and_fails_whole() {
    let lab = Lab::with_vms(1000).await;
    let vms = lab.list("/vms?follow=disk_attachments.disk,nics.vnic_profile,tags,reported_devices,host");
    let last = &vms[999];
    assert_eq!((&last["name"], &last["host"]["name"], &last["tags"]), (&json!("vm1000"), &json!("host1"), &json!({})));
    assert_eq!(last["disk_attachments"]["disk_attachment"][1]["disk"]["alias"], "data");
    assert_eq!(last["nics"]["nic"][0]["vnic_profile"]["name"], "ovirtmgmt");
    assert_eq!(last["reported_devices"]["reported_device"][0]["name"], "eth0");

    lab.create("stopped", json!({})).await;
    for path in ["/vms?follow=host&max=2", "/clusters?follow=hosts", "/templates?follow=diskattachments"] {
        lab.refused("GET", path, Value::Null, "500");
    }
}

#[tokio::test]
async fn a_correlation_id_is_cleaned_and_finds_jobs_and_events() {
    let lab = Lab::start().await;
    let request = lab.logged_in().await.request(Method::POST, &format!("{}/migrate", lab.vm), JSON);
    let reply = request.header("correlation-id", format!("a b/{}", "c".repeat(40))).body("{}").send().await.unwrap();
    let cleaned = format!("ab{}", "c".repeat(34));
    assert_eq!(reply.headers()["correlation-id"], cleaned);
    let job = href(&reply.json::<Value>().await.unwrap()["job"]);
    assert_eq!(lab.statuses(&job), ["started", "finished"]);
    assert_eq!(lab.list(&format!("/jobs?search=correlation_id={cleaned}")), [lab.get(&job)]);
    let events = lab.list(&format!("/events?search=correlation_id={cleaned}"));
    assert_eq!(events.iter().map(|event| &event["code"]).collect::<Vec<_>>(), ["63"]);
}
