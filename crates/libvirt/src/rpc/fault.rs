//! Sorts the daemon's errors by what they mean for a retry. It goes by their numbers, since the daemon translates its words.

use glebe_core::{Error, ErrorKind};

use super::dial::PERMISSION;
use super::procedures::{ON_VOLUMES, Refusal};

const INTERNAL: i32 = 1;
const SYSTEM: i32 = 38;
const INVALID_NOW: i32 = 55;
/// Above all, another job has held the domain's lock for 30 s.
const TIMEOUT: i32 = 68;
/// No such domain, network, pool, volume, interface or snapshot.
const ABSENT: [i32; 6] = [42, 43, 49, 50, 57, 72];
/// A read-only connection, a failed or impossible login, and an access rule.
const DENIED: [i32; 5] = [29, 45, 79, 88, 94];
/// Starting a guest and migrating one have time limits of their own, which no wait would mend.
const WITH_OWN_LIMITS: [u32; 2] = [9, 305];

pub(super) fn from_refusal(procedure: u32, Refusal { code, message, .. }: Refusal) -> Error {
    let message = message.unwrap_or_else(|| format!("error {code}")).split_whitespace().collect::<Vec<_>>().join(" ");
    let kind = match code {
        _ if ABSENT.contains(&code) => ErrorKind::NotFound,
        TIMEOUT if !WITH_OWN_LIMITS.contains(&procedure) => ErrorKind::Busy,
        INVALID_NOW if ON_VOLUMES.contains(&procedure) => ErrorKind::Busy,
        INTERNAL | SYSTEM | TIMEOUT => ErrorKind::Failed,
        _ => ErrorKind::Refused,
    };
    let error = Error::new(kind, format!("libvirt says: {message}"));
    if DENIED.contains(&code) { error.with_hint(PERMISSION) } else { error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_means_the_same_in_any_language() {
        let cases = [
            ("a domain's lock", 11, TIMEOUT, ErrorKind::Busy),
            ("a start that takes too long", 9, TIMEOUT, ErrorKind::Failed),
            ("a volume that is being copied", 94, INVALID_NOW, ErrorKind::Busy),
            ("a domain that does not run", 33, INVALID_NOW, ErrorKind::Refused),
            ("no such volume", 97, 50, ErrorKind::NotFound),
        ];
        for (case, procedure, code, kind) in cases {
            let refusal = Refusal { code, _driver: 0, message: Some("ошибка".into()) };
            assert_eq!(from_refusal(procedure, refusal).kind(), kind, "{case}");
        }
    }
}
