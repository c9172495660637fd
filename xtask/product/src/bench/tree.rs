//! A root above many leaves, each a process of its own on an emulated engine of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method};
use serde_json::{Value, json};

use super::measure::{Times, output};
use super::running::Running;
use super::score::{Goal, Score};
use super::{glebe, isolated};

const RUNS: usize = 5;

struct Engine(PathBuf);

impl Engine {
    fn lab(&self, arguments: &str) -> Result<String> {
        output(isolated(glebe(), &self.0).args(["lab", "--dir", "."]).args(arguments.split(' ')))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.lab("down").ok();
    }
}

struct Zone {
    http: Client,
    url: String,
    token: String,
    _process: Running,
}

impl Zone {
    fn start(home: &Path, flags: &[&str]) -> Result<Self> {
        let mut command = isolated(glebe(), home);
        command.env("GLEBE_CONFIG", home.join("config.toml")).stderr(File::create(home.join("zone.log"))?);
        // Twenty machines' chores would otherwise share this one's cores with what is timed.
        command.args([
            "zone",
            "serve",
            "--listen=127.0.0.1:0",
            "--until-stdin-ends",
            "--report-interval=1h",
            "--history=off",
        ]);
        let (process, url) = Running::announced(command.args(flags))?;
        let token = fs::read_to_string(home.join(".zone/admin.token"))?.trim().to_owned();
        Ok(Self { http: Client::builder().no_proxy().build()?, url, token, _process: process })
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        let request = self.http.request(method, format!("{}/v1{path}", self.url)).bearer_auth(&self.token);
        let reply = if body.is_null() { request } else { request.json(&body) }.send().await?;
        ensure!(reply.status().is_success(), "{path}: {}", reply.text().await?);
        Ok(reply.json().await?)
    }

    /// How many VMs a page has, and where the next begins.
    async fn page(&self, query: &str) -> Result<(usize, Option<String>)> {
        let page = self.call(Method::GET, &format!("/vms?{query}"), Value::Null).await?;
        ensure!(page["missing"] == json!([]), "a zone is missing: {}", page["missing"]);
        Ok((page["items"].as_array().map_or(0, Vec::len), page["next"].as_str().map(Into::into)))
    }

    /// Until the VM runs.
    async fn place(&self, id: &str) -> Result<()> {
        let spec = json!({ "name": id, "template": { "name": "debian12" }, "hardware": { "memory": 1 << 30 } });
        self.call(Method::PUT, &format!("/vms/{id}"), json!({ "spec": spec, "job": "make" })).await?;
        let job = self.call(Method::GET, &format!("/vms/{id}/jobs/make?wait=10"), Value::Null).await?;
        ensure!(job["state"] == "succeeded", "{job}");
        Ok(())
    }
}

pub fn run(leaves: usize, vms: usize) -> Result<Vec<Score>> {
    let (folder, runtime) = (tempfile::tempdir()?, tokio::runtime::Runtime::new()?);
    let (root, mut below) = (Zone::start(folder.path(), &[])?, Vec::new());
    for name in (1..=leaves).map(|number| format!("leaf{number}")) {
        let engine = Engine(folder.path().join(&name));
        fs::create_dir(&engine.0)?;
        engine.lab(&format!("up --step-ms 0 --vms {}", vms / leaves))?;
        // The lab's few hosts could not really hold so many.
        let leaf = Zone::start(&engine.0, &["--site=ovirt", "--cpu-ratio=100", "--memory-ratio=100"])?;
        runtime.block_on(root.call(
            Method::POST,
            "/zones",
            json!({ "name": name, "url": leaf.url, "token": leaf.token }),
        ))?;
        below.push((leaf, engine));
    }

    let [mut first, mut search, mut place, mut whole] = [(); 4].map(|()| Times::default());
    for round in 0..RUNS {
        let (listed, _) = first.record(|| runtime.block_on(root.page("")))?;
        let (found, _) = search.record(|| runtime.block_on(root.page("name=vm0001")))?;
        ensure!(listed >= (vms / leaves).min(1000) && found == leaves, "{listed} were listed and {found} found");
        place.record(|| runtime.block_on(root.place(&format!("new{round}"))))?;
    }
    let (began, mut listed, mut query) = (Instant::now(), 0, Some(String::new()));
    while let Some(next) = query {
        let (count, after) = runtime.block_on(root.page(&next))?;
        (listed, query) = (listed + count, after.map(|after| format!("after={after}")));
    }
    whole.add(began.elapsed().as_secs_f64());
    ensure!(listed == vms / leaves * leaves + RUNS, "the listing has {listed} VMs");

    println!("{leaves} leaves with {vms} VMs in all.\n\n| From the root | Median | Range |\n|---|---|---|");
    let rows = [("A page of 1,000 VMs", &first), ("A search by name", &search), ("A new VM, until it runs", &place)];
    rows.iter().chain([&("All pages, once", &whole)]).for_each(|(work, times)| println!("| {work} | {times} |"));
    let worst = rows.iter().map(|(_, times)| times.median()).reduce(f64::max).context("nothing was timed")?;
    Ok(vec![Score::new(
        "A tree: seconds to list, search or place, at worst",
        "emulated engines",
        worst,
        Goal::AtMost(1.0),
    )])
}
