//! The OVN provider: a real one's recorded answers, its logins, and the traps in its source.

use std::collections::HashMap;

use glebe_lab::Fault;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Lab, outside_folder, with};

/// The status, and all that arrives before the connection ends.
pub async fn outcome(request: RequestBuilder) -> reqwest::Result<(u16, String)> {
    let (mut reply, mut body) = (request.send().await?, Vec::new());
    while let Ok(Some(chunk)) = reply.chunk().await {
        body.extend_from_slice(&chunk);
    }
    Ok((reply.status().as_u16(), String::from_utf8(body).unwrap()))
}

fn request(lab: &Lab, method: &str, path: &str, token: &str) -> RequestBuilder {
    let access = lab.access();
    let server = if path.ends_with("/tokens") { access.keystone_url.replace("/v2.0", "") } else { access.neutron_url };
    lab.client().client.request(method.parse::<Method>().unwrap(), server + path).header("x-auth-token", token)
}

async fn log_in(lab: &Lab, username: &str, password: &str) -> (u16, Value) {
    let body = json!({"auth": {"passwordCredentials": {"username": username, "password": password}}});
    let (status, reply) = outcome(request(lab, "POST", "/v2.0/tokens", "").json(&body)).await.unwrap();
    (status, serde_json::from_str(&reply).unwrap())
}

/// What differs between two servers or two runs: ids in texts, times, addresses, and the order of rules.
fn comparable(field: &str, value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), comparable(name, value))).collect(),
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|item| comparable(field, item)).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::String(text) if field.ends_with("_at") || field == "expires" => json!(text.len()),
        Value::String(text) if field.ends_with("URL") => json!(text.splitn(4, '/').nth(3)),
        Value::String(_) if field.ends_with("id") => json!("an id"),
        Value::String(text) => text.split(' ').filter(|word| !word.starts_with("@ovirt_")).collect(),
        other => other.clone(),
    }
}

#[tokio::test]
#[ignore = "needs the sample data"]
async fn the_recorded_session_replays_with_samples() {
    let folder = outside_folder("GLEBE_TEST_DATA").join("data/ovn-samples");
    let mut files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    assert_eq!(files.len(), 23);

    let lab = Lab::start().await;
    let (access, mut token, mut ids) = (lab.access(), String::new(), HashMap::<String, String>::new());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let sample: Value =
            serde_json::from_str(&ids.iter().fold(text, |text, (old, new)| text.replace(old, new))).unwrap();
        let (mut sent, mut recorded) = (sample["request"].clone(), sample["response"]["body"].clone());
        if token.is_empty() {
            sent["body"]["auth"]["passwordCredentials"] =
                json!({"username": access.username, "password": access.password});
        }
        let call = request(&lab, sent["method"].as_str().unwrap(), sent["path"].as_str().unwrap(), &token);
        let (status, reply) =
            outcome(if sent["body"].is_null() { call } else { call.json(&sent["body"]) }).await.unwrap();
        let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
        // The recorded provider was not set up by an engine, which turns port security on by default.
        if let Some(security) = recorded.pointer_mut("/network/port_security_enabled") {
            *security = json!(true);
        }
        let expected = (sample["response"]["status"].clone(), comparable("", &recorded));
        assert_eq!((json!(status), comparable("", &reply)), expected, "{}", file.display());

        token += reply["access"]["token"]["id"].as_str().unwrap_or_default();
        let id = |body: &Value| Some(body.as_object()?.values().next()?["id"].as_str()?.to_owned());
        ids.extend(id(&recorded).zip(id(&reply)));
    }
}

#[tokio::test]
async fn only_the_administrator_gets_in_and_only_while_the_engine_agrees() {
    let lab = Lab::start().await;
    let access = lab.access();
    let provider = &lab.list("/openstacknetworkproviders")[0];
    assert_eq!([&provider["url"], &provider["authentication_url"]], [&access.neutron_url, &access.keystone_url]);
    assert_eq!(log_in(&lab, &access.username, "wrong").await.0, 401);
    assert_eq!(log_in(&lab, &access.user_name, &access.user_password).await.0, 403);

    let (_, grant) = log_in(&lab, &access.username, &access.password).await;
    assert_eq!(grant["access"]["serviceCatalog"][0]["endpoints"][0]["publicURL"], format!("{}/", access.neutron_url));
    let status = async |token: &str| outcome(request(&lab, "GET", "/v2.0/ports", token)).await.unwrap().0;
    let token = grant["access"]["token"]["id"].as_str().unwrap();
    assert_eq!([status(token).await, status(&lab.logged_in().await.token).await, status("").await], [200, 200, 401]);
    assert_eq!(status(&lab.logged_in_as_user().await.token).await, 403);

    lab.journal().clear();
    lab.faults().add(Fault::error(502, "a <b>").path("/v2.0/ports"));
    let (_, refusal) = outcome(request(&lab, "GET", "/v2.0/ports", token)).await.unwrap();
    assert!(refusal.contains(r#""message":"a &lt;b&gt;""#), "{refusal}");
    lab.expire_tokens();
    assert_eq!(status(token).await, 401);
    let journal: Vec<_> = lab.journal().requests().into_iter().map(|seen| (seen.part, seen.status)).collect();
    assert_eq!(journal, [("ovn".to_owned(), 502), ("ovn".to_owned(), 401)]);
}

#[tokio::test]
async fn a_reply_has_no_length_and_its_connection_is_just_dropped() {
    let lab = Lab::start().await;
    let token = lab.logged_in().await.token;
    let reply = request(&lab, "GET", "/v2.0/ports", &token).send().await.unwrap();
    assert_eq!((reply.version(), reply.content_length()), (reqwest::Version::HTTP_10, None));
    let error = format!("{:?}", reply.text().await.unwrap_err());
    assert!(error.contains("close_notify"), "{error}");

    let refusal = request(&lab, "GET", "/v2.0/ports", "").send().await.unwrap();
    assert!(refusal.content_length().is_some() && refusal.text().await.unwrap().contains("not active"));
}

#[tokio::test]
async fn a_port_update_forgets_the_address_and_keeps_the_rest() {
    let lab = Lab::start().await;
    let group = lab.ovn("POST", "/security-groups", json!({"name": "web"}))["id"].clone();
    let fixed = json!({"fixed_ips": [{"ip_address": "192.168.0.50"}]});
    assert_eq!(lab.add_port(json!({}))["fixed_ips"][0]["ip_address"], "192.168.0.2");
    let port = lab.add_port(with(fixed.clone(), json!({"name": "a", "security_groups": [group]})));
    let path = format!("/ports/{}", port["id"].as_str().unwrap());

    lab.ovn_refused("PUT", &path, with(fixed.clone(), json!({"name": "b"})), "400 is already in use");
    assert_eq!(lab.ovn("PUT", &path, json!({})), with(port, json!({"name": "b", "fixed_ips": []})));
    assert_eq!(lab.ovn("GET", &path, Value::Null)["fixed_ips"][0]["ip_address"], "192.168.0.3");
    for spelling in ["192.168.0.50", "192.168.0.50\t", "192.168.0.50"] {
        let written = lab.ovn("PUT", &path, json!({"fixed_ips": [{"ip_address": spelling}]}));
        assert_eq!(written["fixed_ips"][0]["ip_address"], spelling);
    }

    let groups_after = |change| lab.ovn("PUT", &path, change)["security_groups"].clone();
    assert_eq!(groups_after(json!({"port_security_enabled": false})), json!([group]));
    assert_eq!(groups_after(json!({"port_security_enabled": true})), json!(["Default"]));
    assert_eq!(groups_after(json!({"port_security_enabled": true})), json!([]));
    lab.ovn_refused("PUT", &path, json!({"security_groups": ["nope"]}), "500 Cannot find Port_Group");
    assert_eq!(lab.ovn("GET", "/ports?name=b&limit=0", Value::Null).as_array().unwrap().len(), 1);
    assert_eq!(lab.ovn("GET", "/ports?fields=id", Value::Null), json!([]));
}

#[tokio::test]
async fn networks_subnets_and_groups_are_as_awkward_as_the_real_ones() {
    let lab = Lab::start().await;
    let path = |collection: &str, made: &Value| format!("/{collection}/{}", made["id"].as_str().unwrap());
    let link =
        json!({"provider:network_type": "vlan", "provider:physical_network": "p", "provider:segmentation_id": 7});
    let network = lab.ovn("POST", "/networks", with(link, json!({"name": "n"})));
    assert_eq!(network["provider:segmentation_id"], 7);
    let link_port = &lab.ovn("GET", "/ports", Value::Null)[0];
    assert_eq!([&link_port["name"], &link_port["mac_address"]], ["localnet_port", "unknown"]);
    assert!(lab.ovn("PUT", &path("networks", &network), json!({"mtu": 1400})).get("provider:network_type").is_none());
    assert_eq!(lab.ovn("GET", "/ports", Value::Null), json!([]));
    let plan = json!({"network_id": network["id"], "cidr": "10.0.0.0/24", "ip_version": 4});
    let subnet = lab.ovn("POST", "/subnets", with(plan.clone(), json!({"dns_nameservers": ["10.0.0.8", "10.0.0.9"]})));
    assert_eq!(
        lab.ovn("PUT", &path("subnets", &subnet), json!({"dns_nameservers": []}))["dns_nameservers"],
        json!(["10.0.0.8"])
    );

    let [web, db] = ["web", "db"].map(|name| lab.ovn("POST", "/security-groups", json!({"name": name})));
    let rule = |more| with(json!({"security_group_id": db["id"], "direction": "ingress"}), more);
    let from_web = rule(json!({"remote_group_id": web["id"], "protocol": "tcp", "description": "lost"}));
    assert_eq!(lab.ovn("POST", "/security-group-rules", from_web)["description"], Value::Null);
    let cases = [
        ("POST", "/subnets".to_owned(), with(plan, json!({"ip_version": 6})), "400 does not match"),
        ("PUT", path("subnets", &subnet), json!({"cidr": "10.0.1.0/24"}), "400 Invalid data found: cidr"),
        ("PUT", path("subnets", &subnet), json!({"enable_dhcp": false}), "400"),
        ("POST", "/networks".to_owned(), json!({"name": "n", "provider:network_type": "flat"}), "400 is mandatory"),
        ("PUT", path("security-groups", &web), json!({"description": "x"}), "500 name"),
        (
            "POST",
            "/security-group-rules".to_owned(),
            rule(json!({"remote_ip_prefix": "10.0.0.0/8"})),
            "400 Conflicting",
        ),
        (
            "POST",
            "/security-group-rules".to_owned(),
            rule(json!({"protocol": "6", "remote_group_id": web["id"]})),
            "400 already exists",
        ),
        ("GET", "/routers".to_owned(), Value::Null, "501 does not emulate"),
    ];
    for (method, path, body, expected) in cases {
        lab.ovn_refused(method, &path, body, expected);
    }
    lab.ovn("DELETE", &path("security-groups", &web), Value::Null);
    lab.ovn_refused("GET", "/security-groups", Value::Null, "404 does not exist");
    lab.ovn("DELETE", &path("networks", &network), Value::Null);
    lab.ovn_refused("GET", &path("subnets", &subnet), Value::Null, "404");
}
