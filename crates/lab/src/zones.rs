//! A root zone with the children `eu` and `us`: three real `glebe zone serve` processes, each child on an engine of its own.
//!
//! Invariant: each process ends when its standard input does, so none outlives the lab however that ends.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::ovirt::{Engine, Options};

/// The children, each named after its region.
pub const REGIONS: [&str; 2] = ["eu", "us"];
const ROOT: &str = "root";

/// One running zone.
pub struct Zone {
    pub name: &'static str,
    pub url: String,
    /// An admin's.
    pub token: String,
    /// The address of its page, with a reader's token.
    page: String,
    process: Child,
}

/// The profile of the engine of the child `region`.
pub fn engine_profile(region: &str) -> String {
    format!("{region}-engine")
}

pub async fn start_engines(options: &Options) -> std::io::Result<Vec<Engine>> {
    let mut engines = Vec::new();
    for _ in REGIONS {
        engines.push(Engine::start(options.clone()).await?);
    }
    Ok(engines)
}

/// Starts and links the zones in `folder`, the root first. `config` must have the engines' profiles.
pub async fn start(folder: &Path, config: &Path) -> Result<Vec<Zone>> {
    let [eu, us] = REGIONS.map(|region| Zone::start(folder, config, region));
    let zones: [Zone; 3] = tokio::try_join!(Zone::start(folder, config, ROOT), eu, us)?.into();
    for child in &zones[1..] {
        let made = child.post("tokens", json!({"name": ROOT, "role": "operator"})).await?;
        zones[0].post("zones", json!({"name": child.name, "url": child.url, "token": made["secret"]})).await?;
    }
    Ok(zones.into())
}

impl Zone {
    async fn start(folder: &Path, config: &Path, name: &'static str) -> Result<Self> {
        let (home, log) = (folder.join(name), folder.join(format!("{name}.log")));
        let glebe = std::env::current_exe()?.canonicalize()?.with_file_name("glebe");
        let mut command = Command::new(&glebe);
        command.args([
            "zone",
            "serve",
            "--name",
            name,
            "--listen=127.0.0.1:0",
            "--report-interval=2s",
            "--sample-interval=2s",
            "--until-stdin-ends",
        ]);
        command
            .arg("--dir")
            .arg(&home)
            .env("GLEBE_CONFIG", config)
            .env_remove("GLEBE_ZONE_DATABASE")
            .env_remove("GLEBE_AMQP_URL");
        if name != ROOT {
            command.args([format!("--site={}", engine_profile(name)), format!("--capability=region={name}")]);
        }
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run {}", glebe.display()))?;
        let Some(url) = BufReader::new(process.stdout.take().context("it has no output")?).lines().next_line().await?
        else {
            bail!("zone `{name}` did not start: {}", std::fs::read_to_string(log)?.trim());
        };
        let token = std::fs::read_to_string(home.join("admin.token"))?.trim().into();
        let mut zone = Self { name, url, token, page: String::new(), process };
        let reader = zone.post("tokens", json!({"name": "page", "role": "reader"})).await?;
        zone.page = format!("{}/#token={}", zone.url, reader["secret"].as_str().context("it made no token")?);
        Ok(zone)
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        let client = reqwest::Client::builder().no_proxy().build()?;
        let reply = client.post(format!("{}/v1/{path}", self.url)).bearer_auth(&self.token).json(&body).send().await?;
        Ok(reply.error_for_status()?.json().await?)
    }

    /// Its part of `lab.json`.
    pub fn summary(&self) -> Value {
        json!({"url": self.url, "token": self.token, "page": self.page, "pid": self.process.id()})
    }

    /// Ends it at once, also if it was paused. Its store goes with the lab anyway.
    pub async fn stop(mut self) {
        self.process.kill().await.ok();
    }
}
