//! Tokens, TLS, limits, and what must never be sent or logged.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Estate, claim, new_vm, with};
use crate::support::{Lab, Output, Sandbox, Zone, eventually, path_from};

const ROLES: [&str; 3] = ["reader", "operator", "admin"];

#[test]
fn every_route_refuses_a_missing_wrong_revoked_or_too_weak_token() {
    let zone = Zone::start("z", "");
    let document: Value = zone.http.get(format!("{}/openapi.json", zone.url)).send().unwrap().json().unwrap();
    let published: Value = serde_json::from_str(include_str!("../../../docs/zone-api.json")).unwrap();
    assert_eq!(document, published);
    let tokens = ROLES.map(|role| zone.new_token(role, role, None));
    let revoked = zone.new_token("revoked", "admin", None);
    zone.expect(204, "DELETE /tokens/revoked", Value::Null);
    let mut open_to_readers = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/healthz") {
        for (method, operation) in item.as_object().unwrap() {
            let (method, path) = (method.to_uppercase(), path.replace("{action}", "stop").replace(['{', '}'], ""));
            let bare = zone.http.request(method.parse().unwrap(), format!("{}{path}", zone.url)).send().unwrap();
            assert_eq!(
                (bare.status().as_u16(), &bare.headers()["www-authenticate"]),
                (401, &"Bearer".parse().unwrap())
            );
            let request = format!("{method} {}", path.trim_start_matches("/v1"));
            for wrong in [&revoked, &format!("{}x", tokens[2]), &tokens[2][..20].to_owned()] {
                zone.with_token(wrong).expect(401, &request, json!({}));
            }
            let needed = ROLES.iter().position(|role| operation["security"][0]["token"][0] == *role).unwrap();
            for (index, token) in tokens.iter().enumerate() {
                let status = zone.with_token(token).call(&request, &json!({})).0;
                assert!(
                    (status == 403) == (index < needed) && status != 401,
                    "{request} as {}: {status}",
                    ROLES[index]
                );
            }
            open_to_readers.extend((needed == 0 && method != "GET").then_some(request));
        }
    }
    assert_eq!(
        open_to_readers,
        [
            "disks/plan",
            "site-hosts/plan-drain",
            "vms/id/plan",
            "vms/id/plan-deletion",
            "vms/id/plan-revert",
            "vms/id/plan-snapshot",
            "zones/select"
        ]
        .map(|path| format!("POST /{path}"))
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_token_works_on_every_replica_at_once_and_stays_revoked() {
    let postgres = Sandbox::postgres();
    let [mut first, second] = [(); 2].map(|()| Zone::start("z", &format!("--database {}", postgres.url)));
    second.with_token(&first.new_token("ci", "reader", None)).get("/whoami");
    let name = first.get("/whoami")["token"]["name"].as_str().unwrap().to_owned();
    first.expect(409, &format!("DELETE /tokens/{name}"), Value::Null);
    second.expect(204, &format!("DELETE /tokens/{name}"), Value::Null);
    eventually("the other replica to follow", || first.call("GET /whoami", &Value::Null).0 == 401);
    first.kill();
    first.revive();
    first.expect(401, "GET /whoami", Value::Null);
}

#[test]
fn no_secret_is_returned_logged_or_kept() {
    let mut estate = Estate::start();
    let link = estate.eu.new_token("again", "operator", None);
    let changed =
        estate.root.expect(200, "PUT /zones/eu", json!({ "name": "eu", "url": estate.eu.url, "token": link }));
    let user = estate.root.new_token("user", "operator", None);
    let job = estate
        .root
        .with_token(&user)
        .work("PUT /vms/v", new_vm("db", json!({ "cloud_init": { "user": "ops", "password": "guest-s3cret" } })));
    assert!(crate::first_boot::has_password(&estate.engines[0].boots("db")[0], "guest-s3cret"));
    estate.root.expect(400, "PUT /vms/w", json!({ "spec": { "cloud_init": "guest-s3cret" } }));
    // The stored token is not sent to an address that somebody else names.
    estate.root.expect(400, "PUT /zones/eu", json!({ "name": "eu", "url": estate.us.url }));

    let replies =
        json!([changed, job, estate.root.get("/zones"), estate.root.get("/zones/info"), estate.root.get("/tokens")])
            .to_string();
    assert!(estate.root.end(Signal::TERM) && estate.eu.end(Signal::TERM));
    let store =
        |zone: &Zone| String::from_utf8_lossy(&std::fs::read(zone.folder().join("zone.db")).unwrap()).into_owned();
    let everywhere = [replies, estate.root.log(), estate.eu.log(), store(&estate.eu)];
    for secret in [&link, &user, &estate.root.token, "guest-s3cret", &estate.engines[0].access().password] {
        assert!(everywhere.iter().all(|text| !text.contains(secret)), "{secret}");
    }
    assert!(!store(&estate.root).contains(&user) && !store(&estate.root).contains(&link));
    assert!(
        estate
            .root
            .log()
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).is_ok_and(|it| it["level"].is_string()))
    );
}

#[test]
fn the_token_of_a_child_does_not_follow_a_redirect() {
    let (zone, [front, elsewhere]) =
        (Zone::start("z", ""), [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    let [url, target] = [&front, &elsewhere].map(|listener| format!("http://{}", listener.local_addr().unwrap()));
    let refusal = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut line = front.accept().unwrap().0;
            BufReader::new(&line).lines().take_while(|it| !it.as_ref().unwrap().is_empty()).count();
            write!(line, "HTTP/1.1 307 Moved\r\nlocation: {target}/v1/whoami\r\ncontent-length: 0\r\n\r\n").unwrap();
        });
        zone.expect(422, "POST /zones", json!({ "name": "c", "url": url, "token": "s3cret" }))
    });
    assert!(refusal["message"].as_str().unwrap().contains("redirect, which is not followed"), "{refusal}");
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}

#[test]
fn tls_is_verified_and_plain_http_stays_on_loopback() {
    let (lab, identity) = (Lab::with_vms(0), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let [certificate, key] = [("zone.pem", identity.cert.pem()), ("zone.key", identity.signing_key.serialize_pem())]
        .map(|(name, pem)| lab.write(name, &pem));
    let child = Zone::start("child", &format!("--tls-cert {} --tls-key {}", certificate.display(), key.display()));
    let root = Zone::start("root", "");
    root.serve_users_of(&lab, &root.token);
    let add = |more: &str| {
        lab.glebe(&format!(
            "zone add child {} --token-file {} {more}",
            child.own_url,
            child.folder().join("admin.token").display()
        ))
    };
    add("").fails().says("is not trusted");
    add("--ca-file ca.pem").fails().says("is not trusted");
    add("--ca-file zone.pem").succeeds();
    lab.glebe("zone list").succeeds().says("child https://127.0.0.1").says("online");

    // Each is refused before anything is bound or called.
    lab.glebe("zone serve --listen 0.0.0.0:0")
        .fails()
        .says("would carry tokens in the clear")
        .says("--allow-plain-http");
    lab.glebe("zone serve --tls-cert zone.pem --tls-key zone.pem").fails().says("Both must be PEM");
    let plain = root.expect(400, "POST /zones", json!({ "name": "c", "url": "http://zone.invalid", "token": "t" }));
    assert!(plain["message"].as_str().unwrap().contains("in the clear"), "{plain}");
}

#[test]
fn the_limits_refuse_before_the_work_is_done() {
    let zone = Zone::start("z", "");
    // No byte of the body is sent, so a reply proves that none was waited for.
    let mut line = TcpStream::connect(zone.own_url.trim_start_matches("http://")).unwrap();
    write!(
        line,
        "PUT /v1/claims/a HTTP/1.1\r\nhost: z\r\nauthorization: Bearer {}\r\ncontent-length: 1048577\r\n\r\n",
        zone.token
    )
    .unwrap();
    let mut status = [0; 12];
    line.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    let cases = [
        (with(claim(1, 1), "requires", json!(vec!["a=b"; 33])), "more than 32 requirements"),
        (with(claim(1, 1), "requires", json!([format!("a={}", "b".repeat(255))])), "longer than 256 bytes"),
        (with(claim(1, 1), "requires", json!(["a=\u{0}"])), "NUL"),
        (with(claim(1, 1), "memory", json!(u64::MAX)), "above 2^53"),
        (with(claim(1, 1), "cpus", json!(-1)), "cpus: invalid value"),
        (claim(0, 1), "above 0"),
    ];
    for (body, words) in cases {
        let fault = zone.expect(400, "PUT /claims/a", body);
        assert!(fault["message"].as_str().unwrap().contains(words), "{fault}");
    }

    let slow = Zone::start("slow", "--rate-limit 2");
    let other = slow.with_token(&slow.new_token("other", "reader", None));
    eventually("a refusal", || slow.call("GET /whoami", &Value::Null).1["code"] == "throttled");
    other.get("/whoami");
    eventually("the limit to pass", || slow.call("GET /whoami", &Value::Null).0 == 200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn schemathesis_finds_no_server_error() {
    let venv = path_from("GLEBE_TEST_VENV");
    let (lab, postgres) = (Lab::with_vms(0), Sandbox::postgres());
    // The root has PostgreSQL and the leaf SQLite, so that what is passed on meets both.
    let root = Zone::start("root", &format!("--database {}", postgres.url));
    let (leaf, spare) = (Zone::on(&lab, "leaf", ""), Zone::start("spare", ""));
    root.adopt(&leaf, json!({}));
    root.work("PUT /vms/known", new_vm("db", json!({ "delete_protected": true })));
    let mut run = Command::new(venv.join("bin/schemathesis"));
    run.current_dir(lab.home())
        .env("SCHEMATHESIS_HOOKS", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/zones/fuzzing.py"));
    run.env("SPARE_ZONE_URL", &spare.own_url).env("PYTHONDONTWRITEBYTECODE", "1").env("NO_PROXY", "*");
    run.args([
        "run",
        &format!("{}/openapi.json", root.own_url),
        "--header",
        &format!("Authorization: Bearer {}", root.token),
    ]);
    run.args(["--checks", "not_a_server_error,response_schema_conformance", "--phases", "examples,fuzzing"]);
    run.args(["--max-examples", "25", "--seed", "1", "--no-color", "--suppress-health-check", "all"]);
    Output::of(&mut run).succeeds().says("Tested: 50");
    assert!(!root.log().contains("panicked") && !leaf.log().contains("panicked"));
}
