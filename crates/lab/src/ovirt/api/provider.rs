//! The OVN provider as HTTP sees it: Keystone, which passes logins on to the engine, and Neutron.

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Account, Api};
use crate::message::{Incoming, JSON, Outgoing};
use crate::ovirt::ovn::{self, Refusal};
use crate::ovirt::wire;
use crate::serve::Emulator;

/// What a token claims. It really lasts as long as its session on the engine.
const CLAIMED_LIFE_MS: u64 = 360_000_000;

type Reply = Result<(u16, Value), Refusal>;

/// One of the provider's two servers.
pub enum Provider {
    Keystone(Arc<Api>),
    Neutron(Arc<Api>),
}

impl Emulator for Provider {
    const PART: &'static str = "ovn";
    const HANGS_UP: bool = true;

    fn respond(&self, request: &Incoming) -> Outgoing {
        if matches!(request.method.as_str(), "POST" | "PUT") && request.header("content-length").is_none() {
            return Outgoing::HANG_UP;
        }
        frame(match self {
            Self::Keystone(api) => api.keystone(request),
            Self::Neutron(api) => {
                api.authorise(request.header("x-auth-token").unwrap_or_default()).and_then(|()| api.neutron(request))
            }
        })
    }

    fn refuse(&self, _: &Incoming, status: u16, detail: &str) -> Outgoing {
        frame(Err(Refusal::new(status, detail)))
    }
}

pub fn frame(reply: Reply) -> Outgoing {
    let (status, body) = reply.unwrap_or_else(|Refusal { status, message }| {
        let title = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
        // The provider fills in an error page's template, and so escapes the text for HTML.
        let message = message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        (status, json!({"error": {"message": message, "code": status, "title": title}}))
    });
    let reply = if body.is_null() { Outgoing::empty(status) } else { Outgoing::new(status, JSON, body.to_string()) };
    // Only errors, which Python's own code sends, have a length.
    let length = reply.body.len().to_string();
    if status < 400 { reply } else { reply.with_header("content-length", &length) }
}

/// The first segment is taken for the version, whatever it says.
fn segments(request: &Incoming) -> Vec<&str> {
    request.path().trim_end_matches(".json").split('/').filter(|segment| !segment.is_empty()).skip(1).collect()
}

impl Api {
    /// Answers a caller who is known to be authorised.
    pub fn neutron(&self, request: &Incoming) -> Reply {
        let mut world = self.world();
        let now = world.timeline.timestamp();
        world.ovn.call(&request.method, &segments(request), &request.query(), &request.body, now)
    }

    fn authorise(&self, token: &str) -> Result<(), Refusal> {
        let now = self.now();
        match self.sso().holder(token, now) {
            Some(Account::Admin) => Ok(()),
            Some(Account::User) => Err(Refusal::new(403, "")),
            None => Err(Refusal::new(401, "Token is not active.")),
        }
    }

    fn keystone(&self, request: &Incoming) -> Reply {
        if request.method != "POST" || segments(request) != ["tokens"] {
            return Err(Refusal::not_emulated("this path"));
        }
        let (auth, now) = (ovn::entity(&request.body, "auth")?, self.now());
        let field = |path| auth.text(path).ok_or_else(|| Refusal::new(400, format!("'{path}'")));
        let token = if auth.has("passwordCredentials") {
            let (user, password) = (field("passwordCredentials.username")?, field("passwordCredentials.password")?);
            let denied = |(code, text)| Refusal::new(401, format!("Error during SSO authentication {text} : {code}"));
            self.sso().issue(user, password, now).map_err(denied)?
        } else {
            field("token.id")?.to_owned()
        };
        self.authorise(&token)?;

        let service = |kind: &str, name: &str, url: String, id: u8| {
            let endpoint = json!({
                "adminURL": url, "internalURL": url, "publicURL": url, "region": "RegionOne", "id": format!("{id:032}"),
            });
            json!({"endpoints": [endpoint], "endpoints_links": [], "type": kind, "name": name})
        };
        let endpoints = &self.world().endpoints;
        let expires = wire::date_and_time(now + CLAIMED_LIFE_MS);
        let access = json!({
            "token": {"id": token, "expires": format!("{}Z", expires.split('.').next().unwrap_or_default())},
            "user": {"username": "admin", "roles_links": [], "id": "", "roles": [{"name": "admin"}], "name": "admin"},
            "serviceCatalog": [
                service("network", "neutron", format!("{}/", endpoints.neutron), 1),
                service("identity", "keystone", format!("{}/", endpoints.keystone), 2),
                service("compute", "nova", format!("{}/v2.1/", endpoints.neutron), 2),
            ],
        });
        Ok((200, json!({"access": access})))
    }
}
