//! Both ends of the control endpoint, through which `glebe lab` commands reach the background process.
//!
//! It listens on loopback only and demands a token that only the folder's owner can read.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request as HttpRequest, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use uuid::Uuid;

use super::{Error, Folder};
use crate::fabric::{SwitchFault, SwitchFaults};
use crate::ovirt::Engine;
use crate::{Fault, Faults, Journal, Request};

const REQUESTS: &str = "/requests";
const FAULTS: &str = "/faults";
const SWITCH_FAULTS: &str = "/switch-faults";
const HELD: &str = "/held";
const ROUND: &str = "/round";
const BOOTS: &str = "/boots";
const SHUTDOWN: &str = "/shutdown";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Address {
    port: u16,
    token: String,
}

pub(super) struct Endpoint {
    pub address: Address,
    listener: TcpListener,
}

struct Shared {
    authorization: String,
    journal: Journal,
    faults: Faults,
    switch_faults: SwitchFaults,
    engines: Vec<Engine>,
    shutdown: Notify,
}

type Lab = State<Arc<Shared>>;

impl Endpoint {
    pub async fn bind() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = Address { port: listener.local_addr()?.port(), token: Uuid::new_v4().simple().to_string() };
        Ok(Self { address, listener })
    }

    /// Returns when asked to shut down.
    pub async fn serve(
        self,
        journal: Journal,
        faults: Faults,
        switch_faults: SwitchFaults,
        engines: Vec<Engine>,
    ) -> io::Result<()> {
        let authorization = format!("Bearer {}", self.address.token);
        let shared =
            Arc::new(Shared { authorization, journal, faults, switch_faults, engines, shutdown: Notify::new() });
        let requests = get(async |lab: Lab| Json(lab.journal.requests()));
        let faults = post(async |lab: Lab, Json(fault): Json<Fault>| drop(lab.faults.add(fault)));
        let clear = async |lab: Lab| {
            lab.faults.clear();
            lab.switch_faults.clear();
        };
        let held = get(async |lab: Lab, Path(switch): Path<String>| Json(lab.switch_faults.held(&switch)));
        let release = async |lab: Lab, Path(switch): Path<String>| lab.switch_faults.release(&switch);
        let round = post(async |lab: Lab, Json(round): Json<Option<Duration>>| {
            lab.engines.iter().for_each(|engine| engine.set_round(round));
        });
        let boots = post(async |lab: Lab, Json(vm): Json<String>| {
            Json(lab.engines.iter().flat_map(|engine| engine.boots(&vm)).collect::<Vec<_>>())
        });
        let router = Router::new()
            .route(ROUND, round)
            .route(BOOTS, boots)
            .route(REQUESTS, requests.delete(async |lab: Lab| Json(lab.journal.take())))
            .route(FAULTS, faults.delete(clear))
            .route(SWITCH_FAULTS, post(async |lab: Lab, Json(fault): Json<SwitchFault>| lab.switch_faults.add(fault)))
            .route(&format!("{HELD}/{{switch}}"), held.delete(release))
            .route(SHUTDOWN, post(async |lab: Lab| lab.shutdown.notify_one()))
            .layer(middleware::from_fn_with_state(Arc::clone(&shared), require_token))
            .with_state(Arc::clone(&shared));
        tokio::select! {
            ended = axum::serve(self.listener, router) => ended,
            () = shared.shutdown.notified() => Ok(()),
        }
    }
}

async fn require_token(lab: Lab, request: HttpRequest, next: Next) -> Result<Response, StatusCode> {
    match request.headers().get(header::AUTHORIZATION) {
        Some(given) if *given == lab.authorization => Ok(next.run(request).await),
        _ => Err(StatusCode::UNAUTHORIZED),
    }
}

/// A connection to a running lab.
pub struct Control {
    address: Address,
    pid_file: PathBuf,
}

impl Control {
    /// Finds the lab that runs in `folder`.
    pub fn of(folder: &Folder) -> Result<Self, Error> {
        Ok(Self { address: folder.control_address()?, pid_file: folder.pid_file() })
    }

    /// The journal, which is then emptied if `clear` is set.
    pub async fn requests(&self, clear: bool) -> Result<Vec<Request>, Error> {
        let reply = self.send(if clear { Method::DELETE } else { Method::GET }, REQUESTS, None).await?;
        reply.json().await.map_err(|source| self.unreachable(source))
    }

    /// Sets [the round](crate::ovirt::Options::round) of every engine.
    pub async fn set_round(&self, round: Option<Duration>) -> Result<(), Error> {
        self.send(Method::POST, ROUND, Some(json!(round))).await.map(drop)
    }

    /// Each [boot](crate::ovirt::Boot) of a VM under this name, oldest first.
    pub async fn boots(&self, vm: &str) -> Result<Vec<Value>, Error> {
        let reply = self.send(Method::POST, BOOTS, Some(json!(vm))).await?;
        reply.json().await.map_err(|source| self.unreachable(source))
    }

    /// Arms a fault.
    pub async fn add_fault(&self, fault: &Fault) -> Result<(), Error> {
        self.send(Method::POST, FAULTS, Some(json!(fault))).await.map(drop)
    }

    /// Arms a fault of a switch.
    pub async fn add_switch_fault(&self, fault: &SwitchFault) -> Result<(), Error> {
        self.send(Method::POST, SWITCH_FAULTS, Some(json!(fault))).await.map(drop)
    }

    /// The command lines that a fault is holding on `switch`.
    pub async fn held(&self, switch: &str) -> Result<Vec<String>, Error> {
        let reply = self.send(Method::GET, &format!("{HELD}/{switch}"), None).await?;
        reply.json().await.map_err(|source| self.unreachable(source))
    }

    /// Lets those commands go on.
    pub async fn release(&self, switch: &str) -> Result<(), Error> {
        self.send(Method::DELETE, &format!("{HELD}/{switch}"), None).await.map(drop)
    }

    /// Removes every fault, ends outages and releases what is held.
    pub async fn clear_faults(&self) -> Result<(), Error> {
        self.send(Method::DELETE, FAULTS, None).await.map(drop)
    }

    pub(super) async fn shut_down(&self) -> Result<(), Error> {
        self.send(Method::POST, SHUTDOWN, None).await.map(drop)
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<reqwest::Response, Error> {
        let Address { port, token } = &self.address;
        let exchange = async {
            // No TLS is spoken, so the system's certificates are not loaded and need not exist.
            let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build()?;
            let mut request = client.request(method, format!("http://127.0.0.1:{port}{path}")).bearer_auth(token);
            if let Some(body) = body {
                request = request.json(&body);
            }
            request.send().await?.error_for_status()
        };
        exchange.await.map_err(|source| self.unreachable(source))
    }

    fn unreachable(&self, source: reqwest::Error) -> Error {
        Error::Unreachable { pid_file: self.pid_file.clone(), source }
    }
}
