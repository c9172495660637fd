//! Sorts the daemon's errors by what they mean for a retry. Only its error numbers ever make something "not found".

use glebe_core::{Error, ErrorKind};

use super::dial::PERMISSION;
use super::procedures::Refusal;

const INTERNAL: i32 = 1;
const SYSTEM: i32 = 38;
const INVALID_NOW: i32 = 55;
const TIMEOUT: i32 = 68;
/// No such domain, network, pool, volume, interface or snapshot.
const ABSENT: [i32; 6] = [42, 43, 49, 50, 57, 72];
/// A read-only connection, a failed or impossible login, and an access rule.
const DENIED: [i32; 5] = [29, 45, 79, 88, 94];

/// Locks have no number of their own. Under a daemon that speaks another language, a wait becomes an error.
const LOCKS: [&str; 3] = ["cannot acquire state change lock", "is still being allocated", "is still in use"];

pub(super) fn from_refusal(Refusal { code, message, .. }: Refusal) -> Error {
    let message = message.unwrap_or_else(|| format!("error {code}")).split_whitespace().collect::<Vec<_>>().join(" ");
    let kind = match code {
        _ if ABSENT.contains(&code) => ErrorKind::NotFound,
        TIMEOUT | INVALID_NOW if LOCKS.iter().any(|words| message.contains(words)) => ErrorKind::Busy,
        INTERNAL | SYSTEM | TIMEOUT => ErrorKind::Failed,
        _ => ErrorKind::Refused,
    };
    let error = Error::new(kind, format!("libvirt says: {message}"));
    if DENIED.contains(&code) {
        error.with_hint(PERMISSION)
    } else if message.contains("No space left on device") {
        error.with_hint("The pool is full. Free some space, or choose another `storage_domain`.")
    } else if message.contains("No more available PCI slots") {
        error.with_hint("Apply this while the VM is stopped. A `virtio_scsi` disk needs no slot.")
    } else {
        error
    }
}
