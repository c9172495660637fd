//! Opens a reply's envelope, and tells what its `RetCode` means for the action that was sent.

use glebe_core::{Error, ErrorKind, Result};
use reqwest::StatusCode;
use serde_json::Value;

use crate::api::wire::Request;

const THROTTLED: u64 = 153;
/// The gateway gave up, perhaps after it had passed the request on.
const GATEWAY: [u64; 3] = [110, 130, 150];

const HINTS: [(&[u64], &str); 6] = [
    (&[170, 171, 172, 174], "Check `public_key` and `private_key`."),
    (&[292], "Check `project_id`."),
    (&[293, 294, 295, 299], "Check what the account may do, and from which addresses."),
    (&[4022, 4207, 4360, 8095, 17067], "The account's quota is used up. Release something, or have UCloud raise it."),
    (&[8320, 8833, 17005], "The zone is short of room. Try later, or ask for less."),
    (&[4361], "Give its hosts another firewall first, in an apply of its own."),
];

/// A number, which may be quoted.
pub(super) fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// An empty list may come as null, which the generated types read only as an absent one.
fn strip_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(strip_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_nulls),
        _ => {}
    }
}

pub(super) fn open(request: &Request, status: StatusCode, body: &str) -> Result<Value> {
    let (action, mut reply) = (request.action, serde_json::from_str(body).unwrap_or(Value::Null));
    let Some(code) = number(&reply["RetCode"]).filter(|&code| code != 0 || status.is_success()) else {
        let (kind, hint) = match status.as_u16() {
            429 => (ErrorKind::Busy, "Run again, with less parallelism."),
            200..300 | 500.. => (ErrorKind::Unanswered, "Check that `url` is UCloud's API, then run again."),
            _ => (ErrorKind::Failed, "Check that `url` is UCloud's API, and any proxy in front of it."),
        };
        return Err(
            Error::new(kind, format!("the answer to {action} is HTTP {status}, and not UCloud's")).with_hint(hint)
        );
    };
    let kind = match code {
        0 => {
            strip_nulls(&mut reply);
            return Ok(reply);
        }
        THROTTLED => ErrorKind::Busy,
        _ if GATEWAY.contains(&code) => ErrorKind::Unanswered,
        _ if request.busy.contains(&code) => ErrorKind::Busy,
        _ if request.gone.contains(&code) => ErrorKind::NotFound,
        _ => ErrorKind::Refused,
    };
    let mut reason: String =
        reply["Message"].as_str().unwrap_or("no reason").chars().filter(|c| !c.is_control()).collect();
    for secret in ["Password", "UserData"].into_iter().filter_map(|name| request.parameters.get(name)) {
        reason = reason.replace(secret, "(secret)");
    }
    let error = Error::new(kind, format!("UCloud answered {code} to {action}: {reason}"));
    Err(match HINTS.iter().find(|(codes, _)| codes.contains(&code)) {
        Some((_, hint)) => error.with_hint(*hint),
        None => error,
    })
}

#[cfg(test)]
mod tests {
    use ErrorKind::{Busy, Failed, NotFound, Refused, Unanswered};

    use super::*;
    use crate::api::operations::{create_host, list_hosts, stop_host};
    use crate::api::types::NewHost;

    #[test]
    fn the_action_and_the_code_decide_the_kind() {
        let (stop, list) = (stop_host("uhost-1").request, list_hosts(&[]).request);
        let cases = [
            (&stop, 200, r#"{"RetCode":"0"}"#, None),
            (&stop, 200, r#"{"RetCode":153}"#, Some(Busy)),
            (&stop, 200, r#"{"RetCode":"8905"}"#, Some(Busy)),
            (&list, 200, r#"{"RetCode":8905}"#, Some(Refused)),
            (&stop, 200, r#"{"RetCode":8039}"#, Some(NotFound)),
            (&list, 200, r#"{"RetCode":8039}"#, Some(Refused)),
            (&stop, 200, r#"{"RetCode":110}"#, Some(Unanswered)),
            (&stop, 200, r#"{"RetCode":8095}"#, Some(Refused)),
            (&stop, 200, "<html>", Some(Unanswered)),
            (&stop, 502, r#"{"RetCode":0}"#, Some(Unanswered)),
            (&stop, 429, "", Some(Busy)),
            (&stop, 404, "", Some(Failed)),
        ];
        for (request, status, body, kind) in cases {
            let outcome = open(request, StatusCode::from_u16(status).unwrap(), body);
            assert_eq!(outcome.err().map(|error| error.kind()), kind, "{} {status} {body}", request.action);
        }
    }

    #[test]
    fn a_refusal_never_quotes_a_secret() {
        let request = create_host(&NewHost { user_data: Some("czNjcmV0".into()), ..NewHost::default() }).request;
        let error = open(&request, StatusCode::OK, r#"{"RetCode":230,"Message":"bad czNjcmV0"}"#).unwrap_err();
        assert_eq!(error.to_string(), "UCloud answered 230 to CreateUHostInstance: bad (secret)");
    }
}
