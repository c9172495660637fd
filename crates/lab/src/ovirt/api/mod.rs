//! The engine as HTTP sees it: who may call, what the common headers mean, and how replies and failures are framed.

mod follow;
mod imageio;
mod provider;
mod read;
mod rights;
mod search;
mod sso;
mod view;
mod write;

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use uuid::Uuid;

pub use imageio::Imageio;
pub use provider::{Provider, frame};
pub use sso::Account;

use super::commands::transfers;
use super::failure::{Failure, Result};
use super::model::{API, Cause, World};
use super::wire::{Format, parse_id};
use crate::message::{Form, Incoming, Outgoing};
use crate::serve::Emulator;
use sso::Sso;

const MAX_CORRELATION_ID: usize = 36;
/// The limit of the Apache that an installed engine stands behind.
const MAX_REQUEST_LINE: usize = 8190;
const LOGIN: &str = "/ovirt-engine/sso/oauth/token";
/// The last path segments that name an action. A refused action is wrapped in an action of its own.
const ACTIONS: [&str; 10] =
    ["import", "start", "stop", "shutdown", "reboot", "suspend", "migrate", "move", "activate", "deactivate"];

pub struct Api {
    world: Mutex<World>,
    sso: Mutex<Sso>,
    served: AtomicUsize,
}

/// A document and the name of its XML element.
struct Document {
    root: &'static str,
    value: Value,
}

/// The query parameters of a request. Some may also be given as headers.
#[derive(Default)]
struct Parameters {
    query: Form,
    all_content: bool,
    /// The user-level view: asked for, or the default of an account that is no administrator.
    filtered: bool,
    account: Account,
    /// Decides the order of a VM's disks, for which the engine has none.
    shuffle: usize,
}

impl Parameters {
    fn of(request: &Incoming, account: Account, shuffle: usize) -> Result<Self> {
        let parameters = Self { query: request.query(), account, shuffle, ..Self::default() };
        let is_set = |header, parameter| {
            request.header(header).is_some_and(|value| value.eq_ignore_ascii_case("true"))
                || parameters.is_true(parameter)
        };
        if request.header("version").is_some_and(|version| version != "4") {
            return Err(Failure::Bare(400));
        }
        if ["expect", "x-ovirt-expect"].iter().any(|header| request.header(header) == Some("201-created")) {
            return Err(Failure::not_emulated("`Expect: 201-created`"));
        }
        if let Some(name) = ["async", "clone_permissions"].into_iter().find(|name| parameters.is_true(name)) {
            return Err(Failure::not_emulated(format!("the parameter `{name}`")));
        }
        let filter = request.header("filter").map(|value| value.eq_ignore_ascii_case("true"));
        let filtered = filter.or(parameters.flag("filter")).unwrap_or(account == Account::User);
        Ok(Self { all_content: is_set("all-content", "all_content"), filtered, ..parameters })
    }

    /// Present but empty is true; unparsable is as good as absent.
    fn flag(&self, name: &str) -> Option<bool> {
        match self.query.get(name)?.to_lowercase().as_str() {
            "" | "true" => Some(true),
            "false" => Some(false),
            _ => None,
        }
    }

    fn is_true(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    fn number(&self, name: &str) -> Option<usize> {
        self.query.get(name)?.parse().ok()
    }
}

/// The segments of a path below the API's root, if it is there.
fn segments(path: &str) -> Option<Vec<&str>> {
    let rest = path.strip_prefix(API).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    let mut segments = rest.split('/').filter(|segment| !segment.is_empty()).peekable();
    segments.next_if_eq(&"v4");
    Some(segments.collect())
}

/// An id in a URL. A malformed one is just another id that does not exist.
fn id(segment: &str) -> Result<Uuid> {
    parse_id(segment).ok_or(Failure::NOT_FOUND)
}

fn correlation_id(request: &Incoming) -> String {
    let query = request.query();
    let given = request.header("correlation-id").or(query.get("correlation_id")).unwrap_or_default();
    let allowed = given.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let cleaned: String = allowed.take(MAX_CORRELATION_ID).collect();
    if cleaned.is_empty() { Uuid::new_v4().to_string() } else { cleaned }
}

fn reply_format(request: &Incoming) -> Option<Format> {
    request.header("accept").map_or(Some(Format::Xml), Format::named_in)
}

fn failure_reply(request: &Incoming, failure: Failure) -> Outgoing {
    let (status, fault) = match failure {
        Failure::Bare(status) => return Outgoing::empty(status),
        Failure::Page(status) => return Outgoing::error_page(status),
        Failure::Fault { status, reason, detail } => (status, json!({"reason": reason, "detail": detail})),
    };
    let format = reply_format(request).unwrap_or(Format::Xml);
    let is_action = request.path().rsplit('/').next().is_some_and(|last| ACTIONS.contains(&last));
    if is_action && fault["reason"] == "Operation Failed" {
        format.reply(status, "action", json!({"status": "failed", "fault": fault}))
    } else {
        format.reply(status, "fault", fault)
    }
}

impl Api {
    pub fn new(world: World) -> Self {
        Self { world: Mutex::new(world), sso: Mutex::new(Sso::new()), served: AtomicUsize::new(0) }
    }

    /// The world as it is now.
    pub fn world(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock();
        world.catch_up();
        transfers::time_out(&mut world);
        world
    }

    fn now(&self) -> u64 {
        self.world().timeline.timestamp()
    }

    pub fn sso(&self) -> MutexGuard<'_, Sso> {
        self.sso.lock()
    }

    /// Answers a caller who is known to be logged in.
    pub fn serve(&self, request: &Incoming, account: Account, shuffle: usize) -> Outgoing {
        let correlation = correlation_id(request);
        let reply = self
            .dispatch(request, account, shuffle, &correlation)
            .unwrap_or_else(|failure| failure_reply(request, failure));
        reply.with_header("correlation-id", &correlation)
    }

    fn dispatch(&self, request: &Incoming, account: Account, shuffle: usize, correlation: &str) -> Result<Outgoing> {
        let path = segments(request.path()).ok_or(Failure::Page(404))?;
        let format = reply_format(request).ok_or(Failure::Bare(406))?;
        let parameters = Parameters::of(request, account, shuffle)?;
        let mut world = self.world();
        world.timeline.cause = Cause { correlation: correlation.to_owned(), user: account.principal() };
        let (status, document) = if request.method == "GET" {
            let mut document = read::get(&world, &path, &parameters)?;
            follow::inline(&world, &mut document.value, &parameters)?;
            (200, document)
        } else {
            rights::check_write(&path, &parameters)?;
            write::Call { request, parameters, correlation }.perform(&mut world, &path)?
        };
        let delay = std::mem::take(&mut world.reply_delay);
        drop(world);
        let location = document.value["href"].as_str().filter(|_| status == 201).map(str::to_owned);
        let reply = Outgoing { delay, ..format.reply(status, document.root, document.value) };
        Ok(match location {
            Some(location) => reply.with_header("location", &location),
            None => reply,
        })
    }
}

impl Emulator for Api {
    const PART: &'static str = "ovirt";

    fn respond(&self, request: &Incoming) -> Outgoing {
        let now = self.now();
        match (request.method.as_str(), request.path()) {
            _ if request.method.len() + request.target.len() + "  HTTP/1.1".len() > MAX_REQUEST_LINE => {
                Outgoing::error_page(414)
            }
            ("POST", LOGIN) => self.sso().log_in(request, now),
            ("POST", "/ovirt-engine/services/sso-logout") => self.sso().log_out(request),
            ("GET", "/ovirt-engine/services/health") => {
                Outgoing::new(200, "text/html", "DB Up!Welcome to Health Status!".to_owned())
            }
            (_, path) if segments(path).is_none() => Outgoing::error_page(404),
            _ => {
                let caller = self.sso().caller(request, now);
                let challenge = || Outgoing::error_page(401).with_header("www-authenticate", "Basic realm=\"RESTAPI\"");
                // The bits of a counter have no period into which a client's requests could fall.
                let shuffle = self.served.fetch_add(1, Ordering::Relaxed).count_ones() as usize;
                caller.map_or_else(challenge, |account| self.serve(request, account, shuffle))
            }
        }
    }

    fn refuse(&self, request: &Incoming, status: u16, detail: &str) -> Outgoing {
        if status == 400 && request.path() == LOGIN {
            return sso::injected_denial(detail);
        }
        // The engine brackets its messages; whoever injects one need not.
        let message = detail.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(detail);
        failure_reply(request, Failure::refused(status, message))
    }
}
