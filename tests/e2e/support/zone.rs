//! A real `glebe zone serve` for one test, and a caller of its API that shares no code with Glebe's client.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Lab, Output, Proxy};

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
    pub http: reqwest::blocking::Client,
}

impl Api {
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// The status and the body, or status 0 if no reply came. `request` is such as `GET /vms`.
    pub fn call(&self, request: &str, body: &Value) -> (u16, Value) {
        let (method, path) = request.split_once(' ').unwrap();
        let version = if path == "/metrics" { "" } else { "/v1" };
        let request =
            self.http.request(method.parse().unwrap(), format!("{}{version}{path}", self.url)).bearer_auth(&self.token);
        let reply = if body.is_null() { request.send() } else { request.json(body).send() };
        reply.map_or((0, Value::Null), |reply| (reply.status().as_u16(), reply.json().unwrap_or_default()))
    }

    #[track_caller]
    pub fn expect(&self, status: u16, request: &str, body: Value) -> Value {
        let (got, reply) = self.call(request, &body);
        assert_eq!(got, status, "{request}: {reply}");
        reply
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.expect(200, &format!("GET {path}"), Value::Null)
    }

    /// The text at `/metrics`.
    #[track_caller]
    pub fn scrape(&self) -> String {
        let reply = self.http.get(format!("{}/metrics", self.url)).bearer_auth(&self.token).send().unwrap();
        reply.error_for_status().unwrap().text().unwrap()
    }

    /// One field of each entry of a listing, sorted.
    #[track_caller]
    pub fn column(&self, path: &str, field: &str) -> Vec<String> {
        let page = self.get(path);
        let mut all: Vec<_> =
            page["items"].as_array().unwrap().iter().map(|it| it[field].as_str().unwrap().to_owned()).collect();
        all.sort();
        all
    }

    #[track_caller]
    pub fn new_token(&self, name: &str, role: &str, project: Option<&str>) -> String {
        let made = self.expect(201, "POST /tokens", json!({ "name": name, "role": role, "project": project }));
        made["secret"].as_str().unwrap().into()
    }

    /// Reports a host that takes claims.
    #[track_caller]
    pub fn add_host(&self, name: &str, cpus: u64, gib: u64) {
        let capabilities = json!({ "cpu": cpus, "memory": gib << 30, "disk": 100_u64 << 30 });
        self.expect(200, "POST /reports", json!({ "host": name, "service": "compute", "capabilities": capabilities }));
    }

    /// The job once it has ended.
    #[track_caller]
    pub fn ended(&self, job: &Value) -> Value {
        let request = format!("GET /vms/{}/jobs/{}?wait=5", job["vm"].as_str().unwrap(), job["id"].as_str().unwrap());
        let mut now = Value::Null;
        eventually(&request, || {
            now = self.call(&request, &Value::Null).1;
            now["outcome"].is_object()
        });
        now
    }

    /// Starts a job, and requires that it succeeds.
    #[track_caller]
    pub fn work(&self, request: &str, body: Value) -> Value {
        let job = self.ended(&self.expect(202, request, body));
        assert_eq!(job["state"], "succeeded", "{job}");
        job
    }
}

/// It derefs to its API as its first admin calls that, through its proxy.
pub struct Zone {
    pub name: String,
    pub proxy: Proxy,
    /// The address that the process has now.
    pub own_url: String,
    api: Api,
    command: Command,
    process: Option<Child>,
    folder: TempDir,
}

impl Deref for Zone {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Zone {
    /// A zone without sites. Its reports last long, unless `flags` say otherwise.
    pub fn start(name: &str, flags: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_glebe"));
        command.env_clear();
        Self::of(command, name, flags, "1h")
    }

    /// A zone that notices changes at once.
    pub fn alert(name: &str, flags: &str) -> Self {
        Self::start(name, &format!("--report-interval 300ms {flags}"))
    }

    /// A zone on the default site of `lab`'s profiles.
    pub fn on(lab: &Lab, name: &str, flags: &str) -> Self {
        Self::with_variables(lab, name, flags, &[])
    }

    /// The same, with more in its environment.
    pub fn with_variables(lab: &Lab, name: &str, flags: &str, variables: &[(&str, &str)]) -> Self {
        let site = if flags.contains("--site") { "" } else { "--site lab" };
        let mut command = lab.glebe_command("");
        command.envs(variables.iter().copied());
        Self::of(command, name, &format!("{site} {flags}"), "1s")
    }

    /// A zone without sites, in a process that a shell has set up with `prelude`.
    pub fn after_shell(prelude: &str, name: &str, flags: &str) -> Self {
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", &format!(r#"{prelude} && exec "$0" "$@""#), env!("CARGO_BIN_EXE_glebe")]);
        Self::of(command, name, flags, "1h")
    }

    /// A zone without sites, whose new folder `prepare` gets before the first start.
    pub fn prepared(name: &str, flags: &str, prepare: impl FnOnce(&Self)) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_glebe"));
        command.env_clear();
        let mut zone = Self::unstarted(command, name, flags, "1h");
        prepare(&zone);
        zone.revive();
        zone
    }

    /// Runs `glebe zone ARGUMENTS` on its folder.
    pub fn beside(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_glebe"));
        Output::of(command.env_clear().arg("zone").args(arguments.split_whitespace()).arg("--dir").arg(self.folder()))
    }

    /// Starts a zone on its folder that stops as soon as it serves.
    pub fn briefly(&self, flags: &str) -> Output {
        self.beside(&format!("serve --listen 127.0.0.1:0 --until-stdin-ends {flags}"))
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.process.as_ref().unwrap())
    }

    /// The status and the text of `/healthz`.
    pub fn health(&self) -> (u16, String) {
        let reply = self.http.get(format!("{}/healthz", self.own_url)).send().unwrap();
        (reply.status().as_u16(), reply.text().unwrap())
    }

    fn of(command: Command, name: &str, flags: &str, interval: &str) -> Self {
        let mut zone = Self::unstarted(command, name, flags, interval);
        zone.revive();
        zone
    }

    fn unstarted(mut command: Command, name: &str, flags: &str, interval: &str) -> Self {
        let (folder, proxy) = (TempDir::new().unwrap(), Proxy::start());
        command
            .args(["zone", "serve", "--listen=127.0.0.1:0", "--until-stdin-ends", "--name", name, "--dir"])
            .arg(folder.path());
        command.args(flags.split_whitespace()).stdin(Stdio::piped()).stdout(Stdio::piped());
        if !flags.contains("--report-interval") {
            command.args(["--report-interval", interval]);
        }
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(Duration::from_secs(90)).build().unwrap();
        let api = Api { url: proxy.url.clone(), token: String::new(), http };
        Self { name: name.into(), proxy, own_url: String::new(), api, command, process: None, folder }
    }

    pub fn revive(&mut self) {
        let log = File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        let mut process = self.command.stderr(log).spawn().unwrap();
        let first = BufReader::new(process.stdout.take().unwrap()).lines().next();
        self.own_url = first.unwrap_or_else(|| panic!("zone `{}` did not start", self.name)).unwrap();
        self.api.token = std::fs::read_to_string(self.folder.path().join("admin.token")).unwrap().trim().into();
        self.proxy.point_at(&self.own_url);
        self.process = Some(process);
    }

    /// Stops the process where it stands. Its port still takes connections.
    pub fn freeze(&self) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), Signal::STOP).unwrap();
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.end(Signal::KILL);
    }

    /// Returns whether the process then ended with success.
    pub fn end(&mut self, signal: Signal) -> bool {
        let Some(mut process) = self.process.take() else { return false };
        self.proxy.point_at("");
        kill_process(Pid::from_child(&process), signal).unwrap();
        let _input = process.stdin.take();
        process.wait().unwrap().success()
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    /// Its API without the proxy.
    pub fn direct(&self) -> Api {
        Api { url: self.own_url.clone(), ..self.api.clone() }
    }

    /// Links `child` under its own name. `more` are further fields of the link.
    #[track_caller]
    pub fn adopt(&self, child: &Self, mut more: Value) {
        let token = child.new_token(&format!("{}-{}", self.name, fastrand::u32(..)), "operator", None);
        (more["name"], more["token"]) = (json!(child.name), json!(token));
        if more["url"].is_null() {
            more["url"] = json!(child.url);
        }
        self.expect(201, "POST /zones", more);
    }

    /// Makes it the default profile of `lab`'s commands. The engine stays as the profile `lab`.
    pub fn serve_users_of(&self, lab: &Lab, token: &str) {
        let text = std::fs::read_to_string(lab.home().join("config.toml")).unwrap();
        let engine = &text[text.find("[profiles.lab]").unwrap()..];
        lab.write(
            "config.toml",
            &format!("default_profile = 'zone'\n[profiles.zone]\nurl = {:?}\ntoken = {token:?}\n{engine}", self.url),
        );
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "--- zone `{}`\n{}",
                self.name,
                log.lines().rev().take(25).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("\n")
            );
        }
    }
}
