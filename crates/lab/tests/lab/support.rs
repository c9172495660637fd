//! An engine whose clock moves only when told, and short ways to talk to it.

use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use glebe_lab::ovirt::{Engine, HarmKind, Options};
use reqwest::{Certificate, Client, Method, RequestBuilder};
use serde_json::{Value, json};

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;
pub const STEP: Duration = Duration::from_secs(1);
pub const JSON: &str = "application/json";

pub struct Lab {
    engine: Engine,
    /// The path of the first VM, which is the running `vm0001` unless they are varied.
    pub vm: String,
}

impl Deref for Lab {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Lab {
    pub async fn start() -> Self {
        Self::with_vms(1).await
    }

    pub async fn with_vms(vms: usize) -> Self {
        Self::with(Options { vms, ..Options::default() }).await
    }

    pub async fn with(options: Options) -> Self {
        let engine = Engine::start(Options { step: STEP, manual_clock: true, ..options }).await.unwrap();
        let mut lab = Self { engine, vm: String::new() };
        lab.vm = lab.list("/vms?max=1").first().map(href).unwrap_or_default();
        lab
    }

    /// Calls the API and insists on success.
    #[track_caller]
    pub fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.operator().call(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply
    }

    /// Calls the API and insists on a refusal: `expected` is its status, a space and a part of its text.
    #[track_caller]
    pub fn refused(&self, method: &str, path: &str, body: Value, expected: &str) {
        assert_refusal(&format!("{method} {path} {body}"), self.operator().call(method, path, body), expected);
    }

    /// Calls the OVN provider and insists on success. `fields` and the result are without their wrapper.
    #[track_caller]
    pub fn ovn(&self, method: &str, path: &str, fields: Value) -> Value {
        let (status, reply) = self.call_ovn(method, path, fields);
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply.as_object().and_then(|wrapper| wrapper.values().next().cloned()).unwrap_or_default()
    }

    #[track_caller]
    pub fn ovn_refused(&self, method: &str, path: &str, fields: Value, expected: &str) {
        assert_refusal(&format!("{method} {path} {fields}"), self.call_ovn(method, path, fields), expected);
    }

    fn call_ovn(&self, method: &str, path: &str, fields: Value) -> (u16, Value) {
        let element = path.split('/').nth(1).unwrap().trim_end_matches('s').replace('-', "_");
        self.operator().call_ovn(method, path, json!({element: fields}))
    }

    /// Creates a port on `sdn1`.
    pub fn add_port(&self, more: Value) -> Value {
        let network = &self.ovn("GET", "/networks?name=sdn1", Value::Null)[0];
        self.ovn("POST", "/ports", with(json!({"network_id": network["id"]}), more))
    }

    /// Creates a disk, by default a `cow` one of 1 GiB on `data1`, and waits for it.
    pub async fn add_disk(&self, more: Value) -> Value {
        let usual =
            json!({"alias": "d", "format": "cow", "provisioned_size": GIB, "storage_domains": on_domain("data1")});
        let disk = self.ok("POST", "/disks", with(usual, more));
        self.settle().await;
        disk
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let reply = self.get(path);
        reply.as_object().unwrap().values().flat_map(|members| members.as_array().unwrap().clone()).collect()
    }

    #[track_caller]
    pub fn named(&self, collection: &str, name: &str) -> Value {
        self.list(&format!("/{collection}")).into_iter().find(|entity| entity["name"] == name).unwrap()
    }

    #[track_caller]
    pub fn act(&self, entity: &str, action: &str) {
        self.ok("POST", &format!("{entity}/{action}"), json!({}));
    }

    /// Performs an action and waits for its end.
    pub async fn complete(&self, entity: &str, action: &str) {
        self.act(entity, action);
        self.settle().await;
    }

    /// Creates a thin VM from `debian12` with `more` in its body, and returns its path once it is down.
    pub async fn create(&self, name: &str, more: Value) -> String {
        let vm = href(&self.ok("POST", "/vms", new_vm(name, more)));
        self.settle().await;
        vm
    }

    /// The statuses through which an entity passes from now on.
    pub fn statuses(&self, entity: &str) -> Vec<String> {
        let mut seen = Vec::new();
        for _ in 0..32 {
            let (_, reply) = self.operator().call("GET", entity, Value::Null);
            seen.push(reply["status"].as_str().unwrap_or("gone").to_owned());
            self.advance(STEP / 4);
        }
        seen.dedup();
        seen
    }

    pub fn harm_kinds(&self) -> Vec<HarmKind> {
        self.harm().iter().map(|harm| harm.kind).collect()
    }

    pub fn has_event(&self, code: u16) -> bool {
        !self.list(&format!("/events?search=type={code}")).is_empty()
    }

    /// A client that has not logged in.
    pub fn client(&self) -> Http {
        let access = self.access();
        let ca = Certificate::from_pem(access.ca_pem.as_bytes()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([ca]).build().unwrap();
        Http { client, url: access.url, token: String::new() }
    }

    pub async fn logged_in(&self) -> Http {
        self.session(&self.access().username, &self.access().password).await
    }

    pub async fn logged_in_as_user(&self) -> Http {
        self.session(&self.access().user_name, &self.access().user_password).await
    }

    async fn session(&self, username: &str, password: &str) -> Http {
        let http = self.client();
        let (_, grant) = http.log_in_as(username, password, JSON).await;
        Http { token: grant["access_token"].as_str().unwrap().to_owned(), ..http }
    }
}

pub struct Http {
    pub client: Client,
    pub url: String,
    pub token: String,
}

impl Http {
    pub async fn log_in(&self, password: &str, accept: &str) -> (u16, Value) {
        self.log_in_as("admin@internal", password, accept).await
    }

    async fn log_in_as(&self, username: &str, password: &str, accept: &str) -> (u16, Value) {
        let form =
            [("grant_type", "password"), ("scope", "ovirt-app-api"), ("username", username), ("password", password)];
        let request = self.client.post(self.url.replace("/api", "/sso/oauth/token"));
        let reply = request.header("accept", accept).form(&form).send().await.unwrap();
        (reply.status().as_u16(), reply.json().await.unwrap())
    }

    /// A request in and for the media type `format`.
    pub fn request(&self, method: Method, path: &str, format: &str) -> RequestBuilder {
        let url = format!("{}{}", self.url, path.trim_start_matches("/ovirt-engine/api"));
        let request = self.client.request(method, url).bearer_auth(&self.token);
        request.header("accept", format).header("content-type", format)
    }

    /// The status and body of a GET, or `None` if the connection failed.
    pub async fn get(&self, path: &str) -> Option<(u16, String)> {
        outcome(self.request(Method::GET, path, JSON)).await
    }
}

pub async fn outcome(request: RequestBuilder) -> Option<(u16, String)> {
    let reply = request.send().await.ok()?;
    Some((reply.status().as_u16(), reply.text().await.ok()?))
}

#[track_caller]
fn assert_refusal(call: &str, (status, reply): (u16, Value), expected: &str) {
    let (expected_status, text) = expected.split_once(' ').unwrap_or((expected, ""));
    let fits = status.to_string() == expected_status && reply.to_string().contains(text);
    assert!(fits, "{call}: expected {expected}, got {status} {reply}");
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}

pub fn href(entity: &Value) -> String {
    entity["href"].as_str().unwrap().to_owned()
}

pub fn number(value: &Value) -> u64 {
    value.as_str().unwrap().parse().unwrap()
}

pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn new_vm(name: &str, more: Value) -> Value {
    with(json!({"name": name, "cluster": {"name": "Default"}, "template": {"name": "debian12"}}), more)
}

pub fn on_domain(name: &str) -> Value {
    json!({"storage_domain": [{"name": name}]})
}

/// The folder that `variable` names.
pub fn outside_folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}
