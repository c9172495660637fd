//! Durable placements per second: a zone beside OpenStack Placement, with the same PostgreSQL, hosts and clients.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use glebe_core::Size;
use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, StatusCode};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use uuid::Uuid;

use super::measure::output;
use super::running::Running;
use super::score::{Goal, Score};
use super::{glebe, isolated};

const CLIENTS: [usize; 3] = [1, 4, 16];
/// With these, a host takes 64 VMs.
const HOST: [u64; 3] = [128, 256, 4000];
const VM: [u64; 3] = [2, 4, 40];

#[derive(Clone, Copy)]
enum Product {
    Zone,
    /// Asked for at most so many candidates.
    Placement(Option<u32>),
}

#[derive(Clone)]
struct Driver {
    product: Product,
    http: Client,
    url: String,
}

impl Driver {
    fn new(product: Product, url: &str, headers: &[(&'static str, &str)]) -> Result<Self> {
        let header = |&(name, value): &(_, &str)| Ok((HeaderName::from_static(name), value.parse()?));
        let http =
            Client::builder().no_proxy().default_headers(headers.iter().map(header).collect::<Result<HeaderMap>>()?);
        Ok(Self { product, http: http.build()?, url: url.into() })
    }

    async fn add_host(&self, name: &str) -> Result<()> {
        let (Self { http, url, .. }, [cpus, memory, disk], id) = (self, HOST, Uuid::new_v4().to_string());
        let request = match self.product {
            Product::Zone => {
                let capabilities = json!({"cpu": cpus, "memory": Size::gib(memory), "disk": Size::gib(disk)});
                http.post(format!("{url}/v1/reports"))
                    .json(&json!({"host": name, "service": "compute", "capabilities": capabilities}))
            }
            Product::Placement(_) => {
                http.post(format!("{url}/resource_providers"))
                    .json(&json!({"name": name, "uuid": id}))
                    .send()
                    .await?
                    .error_for_status()?;
                let all =
                    json!({"VCPU": {"total": cpus}, "MEMORY_MB": {"total": memory * 1024}, "DISK_GB": {"total": disk}});
                let body = json!({"resource_provider_generation": 0, "inventories": all});
                http.put(format!("{url}/resource_providers/{id}/inventories")).json(&body)
            }
        };
        Ok(request.send().await?.error_for_status().map(drop)?)
    }

    /// Returns whether it was granted. A lost race is not.
    async fn place(&self) -> Result<bool> {
        let (Self { http, url, .. }, [cpus, memory, disk], id) = (self, VM, Uuid::new_v4());
        let request = match self.product {
            Product::Zone => {
                let body = json!({"cpus": cpus, "memory": Size::gib(memory), "disk": Size::gib(disk), "ttl": 3600});
                http.put(format!("{url}/v1/claims/{id}")).json(&body)
            }
            Product::Placement(limit) => {
                let resources = format!("VCPU:{cpus},MEMORY_MB:{},DISK_GB:{disk}", memory * 1024);
                let ask = http
                    .get(format!("{url}/allocation_candidates"))
                    .query(&[("resources", resources)])
                    .query(&[("limit", limit)]);
                let found: Value = ask.send().await?.error_for_status()?.json().await?;
                let chosen = found["allocation_requests"]
                    .as_array()
                    .and_then(fastrand::choice)
                    .context("there is no candidate")?;
                http.put(format!("{url}/allocations/{id}")).json(&json!({
                    "allocations": chosen["allocations"], "consumer_generation": null, "consumer_type": "INSTANCE",
                    "project_id": "p", "user_id": "u",
                }))
            }
        };
        let reply = request.send().await?;
        let status = reply.status();
        let body = reply.text().await?;
        ensure!(status.is_success() || status == StatusCode::CONFLICT, "{status}: {body}");
        Ok(status.is_success())
    }

    /// How many were granted, and how many per second. It ends early at `most`, so that no run finds the hosts full.
    async fn race(&self, clients: usize, limit: Duration, most: usize) -> Result<(usize, f64)> {
        let (started, mut all) = (Instant::now(), JoinSet::new());
        for driver in vec![self.clone(); clients] {
            all.spawn(async move {
                let mut granted = 0;
                while started.elapsed() < limit && granted < most / clients {
                    granted += usize::from(driver.place().await?);
                }
                anyhow::Ok(granted)
            });
        }
        let granted = all.join_all().await.into_iter().sum::<Result<usize>>()?;
        Ok((granted, granted as f64 / started.elapsed().as_secs_f64()))
    }
}

fn sql(socket: &Path, database: &str, statement: &str) -> Result<String> {
    let mut psql = Command::new("psql");
    psql.args(["--no-psqlrc", "--tuples-only", "--no-align", "--username=postgres", "--host"]).arg(socket);
    Ok(output(psql.args(["--dbname", database, "--command", statement]))?.trim().into())
}

fn start_placement(venv: &Path, home: &Path, socket: &Path) -> Result<(Running, String)> {
    let database = format!("postgresql+psycopg2://postgres@/placement?host={}", socket.display());
    let settings = format!(
        "[api]\nauth_strategy = noauth2\n[placement_database]\nconnection = {database}\n\
         [placement]\nrandomize_allocation_candidates = true\n"
    );
    std::fs::write(home.join("placement.conf"), settings)?;
    output(isolated(venv.join("placement-manage"), home).args(["--config-file", "placement.conf", "db", "sync"]))?;
    // It is handed a socket that listens already, so requests simply wait until it is up.
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let workers = std::thread::available_parallelism()?.to_string();
    let mut server = isolated(venv.join("gunicorn"), home);
    server
        .args(["--bind", "fd://0", "--workers", &workers, "placement.wsgi.api:application"])
        .env("OS_PLACEMENT_CONFIG_DIR", home);
    let log = File::create(home.join("placement.log"))?;
    Ok((Running(server.stdin(OwnedFd::from(listener)).stdout(log.try_clone()?).stderr(log).spawn()?), url))
}

pub fn run(venv: &Path, hosts: usize, seconds: u64) -> Result<Vec<Score>> {
    let (home, socket) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (home, socket) = (home.path(), socket.path());
    let (_postgres, database) =
        Running::announced(Command::new(crate::root().join("scripts/postgres-sandbox.sh")).arg(socket))?;
    sql(socket, "postgres", "CREATE DATABASE placement")?;
    let (_placement, url) = start_placement(venv, home, socket)?;
    let headers =
        [("x-auth-token", "admin"), ("openstack-api-version", "placement 1.39"), ("accept", "application/json")];
    let [unlimited, limited] = [None, Some(10)].map(|limit| Driver::new(Product::Placement(limit), &url, &headers));

    let mut zone = isolated(glebe(), home);
    zone.args(["zone", "serve", "--listen=127.0.0.1:0", "--dir=.", "--until-stdin-ends", "--database", &database]);
    zone.args(["--report-interval=1h", "--cpu-ratio=1", "--rate-limit=1000000"])
        .stderr(File::create(home.join("zone.log"))?);
    let (_zone, url) = Running::announced(&mut zone)?;
    let bearer = format!("Bearer {}", std::fs::read_to_string(home.join("admin.token"))?.trim());
    let drivers = [Driver::new(Product::Zone, &url, &[("authorization", &bearer)])?, limited?, unlimited?];

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for (driver, host) in drivers[..2].iter().flat_map(|driver| (0..hosts).map(move |host| (driver, host))) {
        runtime.block_on(driver.add_host(&format!("h{host}")))?;
    }
    ["postgres", "placement"].into_iter().try_for_each(|database| sql(socket, database, "ANALYZE").map(drop))?;
    let durability =
        sql(socket, "postgres", "SELECT current_setting('fsync') || ' and ' || current_setting('synchronous_commit')")?;
    println!("{hosts} hosts; fsync and synchronous_commit are {durability}. Placements per second:\n");
    println!(
        "| Clients | Glebe | Placement, 10 candidates | Ratio | Placement, all candidates | Ratio |\n|---|---|---|---|---|---|"
    );
    let (most, mut granted) = (hosts * 64 / (CLIENTS.len() + 1), [0; 3]);
    let mut least_ratio = f64::INFINITY;
    for clients in CLIENTS {
        let mut rates = [0.0; 3];
        for (index, driver) in drivers.iter().enumerate() {
            let (count, rate) = runtime.block_on(driver.race(clients, Duration::from_secs(seconds), most))?;
            (granted[index], rates[index]) = (granted[index] + count, rate);
        }
        let [own, few, all] = rates;
        least_ratio = least_ratio.min(own / few.max(all));
        println!("| {clients} | {own:.0} | {few:.1} | {:.0}× | {all:.1} | {:.0}× |", own / few, own / all);
    }
    let stored = [
        sql(socket, "postgres", "SELECT count(*) FROM claims")?,
        sql(socket, "placement", "SELECT count(*) FROM consumers")?,
    ];
    ensure!(
        stored == [granted[0], granted[1] + granted[2]].map(|count| count.to_string()),
        "{granted:?} granted, {stored:?} stored"
    );
    let crowded = "SELECT count(*) FROM (SELECT host FROM claims GROUP BY host HAVING count(*) > 64) AS crowded";
    ensure!(sql(socket, "postgres", crowded)? == "0", "a host is overcommitted");
    println!("\nThe databases hold the {} claims and {} allocations that were granted.", stored[0], stored[1]);
    Ok(vec![Score::new(
        "Placements: times as many as Placement, at worst",
        "PostgreSQL",
        least_ratio,
        Goal::AtLeast(200.0),
    )])
}
