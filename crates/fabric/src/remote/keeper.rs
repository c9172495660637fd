//! Our end of the keeper, the program that holds a switch during an apply and rolls it back unless we commit.
//!
//! Invariant: every request may be sent again, so a connection that breaks is simply made anew.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result};
use glebe_ssh::Session;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::Commands;

/// The keeper's modules, each after those that it imports.
const MODULES: [(&str, &str); 6] = [
    ("system", include_str!("keeper/system.py")),
    ("frr", include_str!("keeper/frr.py")),
    ("redis_client", include_str!("keeper/redis_client.py")),
    ("config_db", include_str!("keeper/config_db.py")),
    ("actions", include_str!("keeper/actions.py")),
    ("keeper", include_str!("keeper/keeper.py")),
];
/// The program comes on stdin with each request, so that nothing is installed on the switch.
const LAUNCH: &str = "exec python3 -S -c '
import json, sys
sent = json.load(sys.stdin)
for name, text in sent[\"modules\"]:
    sys.modules[name] = module = type(sys)(name)
    exec(text, module.__dict__)
module.main(sent[\"request\"])'";
/// For one request, so that a switch which takes connections and drops them all does not hold us for ever.
const MOST_RECONNECTS: usize = 50;
const BETWEEN_TRIES: Duration = Duration::from_millis(250);

/// What the keeper says of a step or of the whole apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Armed,
    /// Another apply holds the switch.
    Busy,
    Done,
    Failed,
    Committed,
    RolledBack,
    Stranded,
    /// Our keeper is gone, and left no word.
    Lost,
}

/// The keeper's answer. Its output may hold secrets.
#[derive(Debug, Deserialize)]
pub struct Reply {
    pub state: State,
    #[serde(default)]
    pub output: String,
}

/// The keeper of one apply on one switch.
pub struct Keeper {
    session: Mutex<Arc<Session>>,
    pub token: String,
    lease: Duration,
    /// How long to try to reach a switch that has gone silent.
    patience: Duration,
    /// Where the switch answers once its management address has changed.
    new_address: Option<String>,
}

impl Keeper {
    pub fn new(session: Arc<Session>, lease: Duration, patience: Duration, new_address: Option<String>) -> Self {
        Self {
            session: Mutex::new(session),
            token: format!("{:032x}", fastrand::u128(..)),
            lease,
            patience,
            new_address,
        }
    }

    pub fn session(&self) -> Arc<Session> {
        self.session.lock().clone()
    }

    /// Makes a new connection, and uses it from now on.
    pub async fn reconnect(&self) -> Result<Arc<Session>> {
        let old = self.session();
        let tries = self
            .new_address
            .as_deref()
            .map(Some)
            .into_iter()
            .chain([None])
            .map(|address| Box::pin(old.reconnect(address)));
        let new = Arc::new(futures_util::future::select_ok(tries).await?.0);
        *self.session.lock() = new.clone();
        Ok(new)
    }

    /// Takes the switch and starts the lease.
    pub async fn arm(&self, holder: &str, command_timeout: Duration, validation: Value) -> Result<Reply> {
        self.ask(json!({
            "ask": "arm",
            "holder": holder,
            "lease": self.lease.as_secs_f64(),
            "command_timeout": command_timeout.as_secs_f64(),
            "validation": validation,
        }))
        .await
    }

    /// Runs the step of this `number`, unless it has run already.
    pub async fn step(&self, number: usize, commands: &Commands) -> Result<Reply> {
        let mut request = json!(commands);
        (request["ask"], request["number"]) = ("step".into(), number.into());
        self.ask(request).await
    }

    /// Runs `last` and lets the switch go. If that fails, the keeper rolls back.
    pub async fn commit(&self, last: &Commands) -> Result<Reply> {
        let mut request = json!(last);
        request["ask"] = "commit".into();
        self.ask(request).await
    }

    pub async fn roll_back(&self) -> Result<Reply> {
        self.ask(json!({"ask": "roll_back"})).await
    }

    /// Renews the lease for as long as it is polled. A renewal that fails only brings the rollback nearer.
    pub async fn renew(&self) -> Infallible {
        let script = format!("lease=/run/glebe/lease-{}; [ ! -e $lease ] || cat /proc/uptime >$lease", self.token);
        loop {
            sleep(self.lease / 5).await;
            let _ = timeout(self.lease / 2, self.session().run(&script, &[])).await;
        }
    }

    async fn ask(&self, mut request: Value) -> Result<Reply> {
        request["token"] = self.token.as_str().into();
        let sent = json!({"modules": MODULES, "request": request}).to_string();
        for _ in 0..MOST_RECONNECTS {
            let mut error = match self.session().run(LAUNCH, sent.as_bytes()).await {
                Ok(output) => {
                    return serde_json::from_slice(&output.stdout).map_err(|_| {
                        let stderr = String::from_utf8_lossy(&output.stderr);
                        Error::failed(format!(
                            "python3 failed on the switch: {}",
                            stderr.trim().lines().last().unwrap_or("it said nothing")
                        ))
                    });
                }
                Err(error) if error.kind().is_transport() => error,
                Err(error) => return Err(error),
            };
            let deadline = Instant::now() + self.patience;
            loop {
                if Instant::now() >= deadline {
                    return Err(Error::new(ErrorKind::Unreachable, "the switch has gone silent").caused_by(error));
                }
                sleep(BETWEEN_TRIES).await;
                match self.reconnect().await {
                    Ok(_) => break,
                    Err(refusal) => error = refusal,
                }
            }
        }
        Err(Error::new(ErrorKind::Unreachable, "every connection to the switch breaks"))
    }
}
