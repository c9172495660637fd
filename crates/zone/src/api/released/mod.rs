//! Holds today's bodies to the OpenAPI document of the last release, so that the two versions can talk to each other.

mod schema;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::extract::MatchedPath;
use axum::http::{Method, StatusCode};
use axum::{Json, Router};
use glebe_http::Trust;
use glebe_vm::plan::Plan;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::schema::{Extent, RELEASED, check, example, list, members};
use super::*;
use crate::Client;

/// What the stand-in for a released zone says to a body that it can read.
const READ: &str = "the body was read";

fn schema_of(name: &str) -> &'static Value {
    RELEASED["components"]["schemas"].get(name).unwrap()
}

/// What the release would send as its type `name`, as today's type reads it.
fn read<T: DeserializeOwned>(name: &str, extent: Extent) -> T {
    let sent = example(schema_of(name), "", extent);
    serde_json::from_value(sent.clone()).unwrap_or_else(|error| panic!("{name} cannot be read: {error}\n{sent}"))
}

fn body_of(operation: &Value) -> Option<&Value> {
    operation.pointer("/requestBody/content/application~1json/schema")
}

/// A client of a server that only checks bodies against the released document, and the operations that were called.
async fn released_zone() -> (Client, Arc<Mutex<BTreeSet<String>>>) {
    let (called, mut router) = (Arc::new(Mutex::new(BTreeSet::new())), Router::new());
    for (path, _) in members(&RELEASED["paths"]) {
        let called = Arc::clone(&called);
        let answer = move |method: Method, path: MatchedPath, Json(body): Json<Value>| async move {
            let (method, path) = (method.as_str().to_lowercase(), path.as_str());
            called.lock().unwrap().insert(format!("{method} {path}"));
            let fault = check(body_of(&RELEASED["paths"][path][&method]).unwrap(), &body).err();
            (StatusCode::BAD_REQUEST, Json(Fault::invalid(fault.unwrap_or_else(|| READ.into()))))
        };
        router = router.route(path, axum::routing::any(answer));
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, router).await });
    (Client::new(&url, &"token".into(), Trust::Anybody, false).unwrap(), called)
}

#[tokio::test]
async fn the_release_reads_every_request_that_asks_for_nothing_newer() {
    let (zone, called) = released_zone().await;
    for extent in Extent::all() {
        let answers = [
            zone.select(&read("Demand", extent)).await.err(),
            zone.put_claim("c", &read("Demand", extent)).await.err(),
            zone.add_child(&read("ChildSettings", extent)).await.err(),
            zone.change_child("c", &read("ChildSettings", extent)).await.err(),
            zone.add_token(&read("Token", extent)).await.err(),
            zone.report(&read("Report", extent)).await.err(),
            zone.put_vm("v", &read("VmRequest", extent), None).await.err(),
            zone.act("v", read("Action", extent), &read("ActionRequest", extent)).await.err(),
            zone.plan("v", &read("PlanRequest", extent)).await.err(),
            zone.check_deletion("v", &read("DeletionCheck", extent)).await.err(),
            zone.withdraw("v", &read("Handover", extent)).await.err(),
        ];
        assert_eq!(answers.map(|fault| fault.unwrap().message), [READ; 11], "{extent:?}");
    }
    let with_bodies = members(&RELEASED["paths"]).flat_map(|(path, operations)| {
        members(operations).filter_map(move |(method, it)| body_of(it).map(|_| format!("{method} {path}")))
    });
    assert_eq!(*called.lock().unwrap(), with_bodies.collect());
}

#[tokio::test]
async fn the_release_plans_unknown_hardware_and_refuses_a_tpm() {
    let (zone, _) = released_zone().await;
    let mut request: PlanRequest = read("PlanRequest", Extent::Least);
    request.spec.awaits_hardware = true;
    let demand = Demand { vm: Some(request.spec.clone()), ..Demand::default() };
    assert_eq!(zone.select(&demand).await.unwrap_err().message, READ);
    assert_eq!(zone.plan("v", &request).await.unwrap_err().message, READ);

    request.spec.hardware.tpm = Some(true);
    let fault = zone.plan("v", &request).await.unwrap_err();
    assert_eq!(fault.unknown_field(), Some("tpm"));
    assert!(fault.hint.contains("older Glebe"), "{fault:?}");
}

/// Adds the fields of `value` that are null to `found`.
fn nulls(value: &Value, found: &mut BTreeSet<String>) {
    list(value).iter().for_each(|item| nulls(item, found));
    for (key, member) in members(value) {
        found.extend(member.is_null().then(|| key.clone()));
        nulls(member, found);
    }
}

/// Today's type reads the release's and loses nothing, and writes what the release reads, with only these nulls.
fn travels_both_ways<T: Serialize + DeserializeOwned>(name: &str, kept_nulls: &str) {
    let mut found = BTreeSet::new();
    for extent in Extent::all() {
        let written = json!(read::<T>(name, extent));
        assert_eq!(check(schema_of(name), &written), Ok(()), "{name}, {extent:?}");
        if let Extent::Whole(_) = extent {
            assert_eq!(written, example(schema_of(name), "", extent), "{name}");
        }
        nulls(&written, &mut found);
    }
    assert_eq!(Vec::from_iter(found).join(" "), kept_nulls, "the nulls of {name}");
}

#[test]
fn a_request_omits_what_is_unset() {
    travels_both_ways::<Demand>("Demand", "");
    travels_both_ways::<ChildSettings>("ChildSettings", "");
    travels_both_ways::<Report>("Report", "");
    travels_both_ways::<VmRequest>("VmRequest", "");
    travels_both_ways::<ActionRequest>("ActionRequest", "");
    travels_both_ways::<PlanRequest>("PlanRequest", "");
    travels_both_ways::<DeletionCheck>("DeletionCheck", "");
}

#[test]
fn each_version_reads_the_replies_of_the_other() {
    travels_both_ways::<VmView>("VmView", "");
    travels_both_ways::<Job>("Job", "");
    travels_both_ways::<Plan>("Plan", "");
    travels_both_ways::<Fault>("Fault", "");
    travels_both_ways::<Holding>("Holding", "");
    travels_both_ways::<Receipt>("Receipt", "");
    travels_both_ways::<VmPage>("VmPage", "next summary");
    travels_both_ways::<Page<Claim>>("Page_Claim", "expires_in next");
    travels_both_ways::<Page<Host>>("Page_Host", "cluster free_disk next room site");
    travels_both_ways::<Page<Child>>("Page_Child", "ca error next");
    travels_both_ways::<Page<Token>>("Page_Token", "next project");
    travels_both_ways::<Identity>("Identity", "project");
    travels_both_ways::<NewToken>("NewToken", "project");
    travels_both_ways::<Selection>("Selection", "cluster host platform zone");
    travels_both_ways::<Info>("Info", "trouble");
    travels_both_ways::<glebe_history::Chart>("Chart", "current");
}

/// The release ignores a new field of a reply, except in the types that it also takes as requests, and it fails on a
/// new word. Either may reach only a caller whose VM needs it.
#[test]
fn what_the_release_cannot_read_in_a_reply_is_known() {
    let today: Value = serde_json::from_str(&crate::openapi()).unwrap();
    let mut unreadable = Vec::new();
    for (name, old) in members(&RELEASED["components"]["schemas"]) {
        let new = &today["components"]["schemas"][name];
        let words = list(&new["enum"]).iter().filter(|word| !list(&old["enum"]).contains(word));
        unreadable.extend(words.map(|word| format!("{name}: {word}")));
        if ["Reference", "Token"].contains(&name.as_str()) {
            let fields = members(&new["properties"]).filter(|(key, _)| old["properties"].get(key).is_none());
            unreadable.extend(fields.map(|(key, _)| format!("{name}.{key}")));
        }
    }
    let arguments =
        "tpm cpu_model hugepages host_device ignition disk_cache disk_discard disk_read_only disk_shareable";
    let arguments = arguments.split(' ').map(|word| format!("Argument: {word:?}"));
    assert_eq!(unreadable, arguments.chain([r#"Unit: "bytes""#.into()]).collect::<Vec<_>>());
}

#[test]
fn the_release_gets_only_the_series_that_it_can_read() {
    let sent_for = |query: MetricsQuery| {
        let mut chart = glebe_history::Chart::of_present([Some(1.5); _], std::time::Duration::ZERO);
        chart.series.retain(|&measure, _| query.wants(measure, b"glebe/0.1.0"));
        json!(chart)
    };
    let sent = sent_for(MetricsQuery::default());
    let names: Vec<_> = members(&sent["series"]).map(|(name, _)| json!(name)).collect();
    assert_eq!(names, list(&schema_of("Chart")["properties"]["series"]["propertyNames"]["enum"]));
    assert_eq!(check(schema_of("Chart"), &sent), Ok(()));
    assert_eq!(members(&sent_for(MetricsQuery::of(glebe_history::Span::MINUTE))["series"]).count(), 6);
}

/// The document leaves a step's action open, but the release reads it by these names.
#[test]
fn the_actions_of_a_released_plan_keep_their_form() {
    let hardware = example(schema_of("Hardware"), "", Extent::Least);
    let actions = [
        json!({ "set_hardware": { "now": hardware, "next": hardware } }),
        json!({ "relabel": { "mark": null } }),
        json!({ "edit_nic": { "id": "n", "edit": { "profile": null } } }),
        json!({ "set_port": { "nic": "n", "profile_id": "p", "edit": { "address": null, "is_required": false } } }),
        json!({ "change_medium": null }),
    ];
    for action in actions {
        assert_eq!(json!(serde_json::from_value::<glebe_vm::Action>(action.clone()).unwrap()), action);
    }
}
