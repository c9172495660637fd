//! The record of every request that reached an emulator.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// One request, without its headers or body, so that the journal holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The part of the lab that was asked, such as `ovirt`.
    pub part: String,
    /// The HTTP method, in upper case. A command on a switch is a `READ` or a `WRITE`.
    pub method: String,
    /// The path with its query, as sent; or a switch and a command line, as in `Leaf01: config save -y`.
    pub path: String,
    /// The status of the reply, even of one that was then lost; 0 if the request was dropped unanswered.
    /// For a command, its exit code.
    pub status: u16,
}

/// Requests in the order in which they took effect. Clones share one record.
#[derive(Clone, Debug, Default)]
pub struct Journal(Arc<Mutex<Vec<Request>>>);

impl Journal {
    /// Everything since the start or the last [`clear`](Self::clear).
    pub fn requests(&self) -> Vec<Request> {
        self.0.lock().clone()
    }

    /// Forgets everything so far.
    pub fn clear(&self) {
        self.take();
    }

    /// Reads and clears at once, so that no request falls between the two.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.0.lock())
    }

    pub(crate) fn record(&self, request: Request) {
        self.0.lock().push(request);
    }
}
