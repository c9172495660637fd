//! Tells what a failed exchange means. The status alone does not: 400 and 409 stand for a lock and for a final no alike.

mod refusal;

use glebe_core::{Error, ErrorKind};
use reqwest::StatusCode;

use self::refusal::Refusal;
use crate::api::types::{Action, Fault};

const LONGEST_TITLE: usize = 120;

/// The error for a reply that is no success.
pub(crate) fn from_reply(status: StatusCode, body: &str) -> Error {
    let Some(reason) = reason(body) else { return without_reason(status, body) };
    let refusal = Refusal::read(&reason);
    let kind = match status.as_u16() {
        400 | 409 if refusal.is_passing() => ErrorKind::Busy,
        429 => ErrorKind::Busy,
        502..=504 => ErrorKind::Unanswered,
        500.. => ErrorKind::Failed,
        _ => ErrorKind::Refused,
    };
    let error = Error::new(kind, format!("the engine answered {}: {reason}", status.as_u16()));
    match refusal.hint() {
        Some(hint) => error.with_hint(hint),
        None if status.is_server_error() => error.with_hint(SEE_LOG),
        None => error,
    }
}

/// Whether the engine turned the request down with 400, as it does one with a field that it does not know.
pub(crate) fn is_bad_request(error: &Error) -> bool {
    error.kind() == ErrorKind::Refused && error.to_string().starts_with("the engine answered 400")
}

const SEE_LOG: &str = "Look at the engine's log, then run again.";
pub(super) const CHECK_URL: &str = "Check that `url` is the engine's API, and any proxy in front of it.";

/// The engine's words, whether the body is a fault or an action that holds one.
fn reason(body: &str) -> Option<String> {
    let nested = serde_json::from_str::<Action>(body).ok().and_then(|action| action.fault);
    let Fault { reason, detail } = nested.or_else(|| serde_json::from_str(body).ok())?;
    let detail =
        detail.map(|text| text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(&text).to_owned());
    match (reason, detail) {
        (Some(reason), Some(detail)) if !reason.eq_ignore_ascii_case("operation failed") => {
            Some(format!("{reason} {detail}"))
        }
        (reason, detail) => detail.or(reason),
    }
}

fn without_reason(status: StatusCode, body: &str) -> Error {
    let (kind, hint) = match status.as_u16() {
        // The engine's own 404 is empty. One with a page comes from something in front of it.
        404 if body.trim().is_empty() => (ErrorKind::NotFound, CHECK_URL),
        429 => (ErrorKind::Busy, "Run again, with less parallelism."),
        502..=504 => (ErrorKind::Unanswered, "The engine is down or restarting. Run again when it is back."),
        500.. => (ErrorKind::Failed, SEE_LOG),
        401 => (ErrorKind::Refused, "The login succeeded, so check that the account may use the API."),
        _ => (ErrorKind::Failed, CHECK_URL),
    };
    Error::new(kind, format!("the engine answered {status}{}", describe_page(body))).with_hint(hint)
}

/// Says what a body is that is not the API's, without quoting it.
pub(super) fn describe_page(body: &str) -> String {
    let lower = body.to_ascii_lowercase();
    if !lower.contains("<html") {
        return String::new();
    }
    let title = lower
        .find("<title>")
        .zip(lower.find("</title>"))
        .and_then(|(start, end)| body.get(start + "<title>".len()..end));
    let printable =
        |title: &str| title.trim().chars().filter(|c| !c.is_control()).take(LONGEST_TITLE).collect::<String>();
    format!(" with an HTML page{}", title.map(|title| format!(" titled \"{}\"", printable(title))).unwrap_or_default())
}

/// The error for an exchange that ended without a reply.
pub(super) fn from_transport(peer: &str, authority: &str, error: &reqwest::Error) -> Error {
    let on_distrust = format!(
        "Set `ca_file` to the engine's CA, and use the host name in its certificate. The engine serves the CA at \
         https://{authority}/ovirt-engine/services/pki-resource?resource=ca-certificate&format=X509-PEM-CA"
    );
    glebe_http::broken_exchange(peer, authority, error, &on_distrust)
}

#[cfg(test)]
mod tests {
    use ErrorKind::{Busy, Failed, NotFound, Refused, Unanswered};

    use super::*;

    #[test]
    fn status_and_text_decide_the_kind() {
        let fault = |detail: &str| format!(r#"{{"reason":"Operation Failed","detail":"[{detail}]"}}"#);
        let page = "<html><head><TITLE>Gateway</TITLE></head></html>".to_owned();
        let cases = [
            (409, fault("Cannot edit VM. VM is being updated."), Busy, "409: Cannot edit VM. VM is being updated."),
            (409, format!(r#"{{"status":"failed","fault":{}}}"#, fault("Please try again later.")), Busy, "later."),
            (400, fault("Cannot add VM. Cluster main is being updated."), Busy, "updated."),
            (409, fault("Cannot add VM. The VM name is already in use"), Refused, "already in use"),
            (404, fault("Entity not found: x"), Refused, "not found: x"),
            (404, String::new(), NotFound, "404 Not Found"),
            (404, page.clone(), Failed, "an HTML page titled \"Gateway\""),
            (503, page.clone(), Unanswered, "\"Gateway\""),
            (500, "</title><html><title>".into(), Failed, "an HTML page"),
            (302, String::new(), Failed, "302 Found"),
        ];
        for (status, body, kind, ending) in cases {
            let error = from_reply(StatusCode::from_u16(status).unwrap(), &body);
            assert_eq!(error.kind(), kind, "{body}");
            assert!(error.to_string().ends_with(ending), "{error}");
        }
    }
}
