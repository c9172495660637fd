//! An engine for one test, and an operator who works on it behind Glebe's back.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use glebe_lab::ovirt::{Engine, HarmKind, Options};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::Output;

pub const GIB: u64 = 1 << 30;

pub struct Lab {
    engine: Engine,
    runtime: Runtime,
    home: TempDir,
}

impl Deref for Lab {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Lab {
    pub fn with_vms(vms: usize) -> Self {
        Self::with_options(Options { vms, ..Options::default() })
    }

    /// The step is always the tests' short one.
    pub fn with_options(options: Options) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let options = Options { step: Duration::from_millis(2), ..options };
        let lab =
            Self { engine: runtime.block_on(Engine::start(options)).unwrap(), runtime, home: TempDir::new().unwrap() };
        let access = lab.access();
        lab.write("ca.pem", &access.ca_pem);
        lab.log_in_as(&access.username, &access.password);
        lab
    }

    /// Makes the default profile use this account, such as that of `access().user_name`.
    pub fn log_in_as(&self, username: &str, password: &str) {
        let url = self.access().url;
        let profile = format!("url = {url:?}\nusername = {username:?}\npassword = {password:?}\nca_file = 'ca.pem'\n");
        self.write("config.toml", &format!("default_profile = 'lab'\n[profiles.lab]\n{profile}"));
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.home().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    /// A command that knows this lab and nothing of the machine's own settings.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", self.home());
        // Loopback is never proxied. Whatever else is asked for, such as UCloud's own endpoint, ends at a closed port.
        command.env("HTTPS_PROXY", "http://127.0.0.1:1");
        command.env("GLEBE_CONFIG", self.home().join("config.toml")).current_dir(self.home()).stdin(Stdio::null());
        command
    }

    pub fn glebe_command(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_glebe"));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn glebe(&self, arguments: &str) -> Output {
        Output::of(&mut self.glebe_command(arguments))
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(async { tokio::time::timeout(Duration::from_secs(600), work).await }).unwrap()
    }

    pub fn get(&self, path: &str) -> Value {
        self.act("GET", path, Value::Null)
    }

    /// Calls the API as an operator, and waits until the engine has finished.
    #[track_caller]
    pub fn act(&self, method: &str, path: &str, body: Value) -> Value {
        self.block_on(self.settle());
        let (status, reply) = self.operator().call(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        self.block_on(self.settle());
        reply
    }

    /// Calls the OVN provider as an operator, with a path such as `/ports`.
    #[track_caller]
    pub fn ovn(&self, method: &str, path: &str, body: Value) -> Value {
        self.block_on(self.settle());
        let (status, reply) = self.operator().call_ovn(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply
    }

    /// The members of one of the OVN provider's collections, such as `security-groups` or `ports?name=nic1`.
    #[track_caller]
    pub fn ovn_list(&self, collection: &str) -> Vec<Value> {
        let listed = self.ovn("GET", &format!("/{collection}"), Value::Null);
        listed.as_object().unwrap().values().flat_map(|members| members.as_array().unwrap().clone()).collect()
    }

    /// The id of the object of that name in a collection such as `vms`.
    #[track_caller]
    pub fn id(&self, collection: &str, name: &str) -> String {
        let listed = self.get(&format!("/{collection}"));
        let members = listed.as_object().unwrap().values().flat_map(|members| members.as_array().unwrap());
        members.into_iter().find(|member| member["name"] == name).unwrap()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn path(&self, vm: &str) -> String {
        format!("/vms/{}", self.id("vms", vm))
    }

    /// The VM as it runs, with its devices.
    #[track_caller]
    pub fn vm(&self, name: &str) -> Value {
        self.get(&format!("{}?follow=disk_attachments.disk,nics", self.path(name)))
    }

    #[track_caller]
    pub fn next_run(&self, name: &str) -> Value {
        self.get(&format!("{}?next_run=true", self.path(name)))
    }

    /// The attachment of the VM's disk of that alias, or null.
    pub fn attachment(&self, vm: &str, alias: &str) -> Value {
        let attachments = self.vm(vm)["disk_attachments"]["disk_attachment"].as_array().cloned().unwrap_or_default();
        attachments.into_iter().find(|attachment| attachment["disk"]["alias"] == alias).unwrap_or_default()
    }

    pub fn nics(&self, vm: &str) -> Vec<Value> {
        self.vm(vm)["nics"]["nic"].as_array().cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn power(&self, vm: &str, action: &str) {
        self.act("POST", &format!("{}/{action}", self.path(vm)), json!({}));
    }

    pub fn add_disk(&self, alias: &str) -> String {
        let domains = json!({ "storage_domain": [{ "id": self.id("storagedomains", "data1") }] });
        let disk = json!({ "alias": alias, "provisioned_size": GIB, "format": "cow", "storage_domains": domains });
        self.act("POST", "/disks", disk)["id"].as_str().unwrap().to_owned()
    }

    pub fn attach_new_disk(&self, vm: &str, alias: &str) -> String {
        let id = self.add_disk(alias);
        let attachment = json!({ "disk": { "id": id }, "interface": "virtio", "active": true });
        self.act("POST", &format!("{}/diskattachments", self.path(vm)), attachment);
        id
    }

    /// Every disk as `alias` or `alias@vm`, sorted.
    pub fn disk_names(&self) -> Vec<String> {
        self.block_on(self.settle());
        self.disks().into_iter().map(|disk| [vec![disk.alias], disk.vms].concat().join("@")).collect()
    }

    /// The requests that could change something, since the journal was last cleared.
    pub fn writes(&self) -> Vec<String> {
        let requests = self.journal().requests().into_iter();
        let is_login = |path: &str| path.contains("/sso") || path.ends_with("/tokens");
        let writes =
            requests.filter(|request| !["GET", "OPTIONS"].contains(&&*request.method) && !is_login(&request.path));
        writes.map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    /// What has hurt guests or data since this was last asked.
    pub fn take_harm(&self) -> Vec<HarmKind> {
        self.block_on(self.settle());
        let harm = self.harm().into_iter().map(|harm| harm.kind).collect();
        self.clear_harm();
        harm
    }
}
