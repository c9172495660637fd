//! A host's imageio server, through which the bytes of an image transfer pass. Its errors are plain text.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Api;
use crate::message::{Incoming, JSON, Outgoing};
use crate::ovirt::model::Transfer;
use crate::ovirt::wire::parse_id;
use crate::serve::Emulator;
use crate::sparse::SparseFile;
use crate::stream::Download;

pub struct Imageio(pub Arc<Api>);

/// A status and its text.
struct Denial(u16, String);

impl From<io::Error> for Denial {
    fn from(error: io::Error) -> Self {
        Self(500, format!("Server failed to perform the request: {error}"))
    }
}

type Result<T> = std::result::Result<T, Denial>;

/// What a ticket allows.
struct Ticket {
    bytes: Arc<SparseFile>,
    size: u64,
    writable: bool,
    writers: u8,
}

impl Emulator for Imageio {
    const PART: &'static str = "imageio";
    const SPOOLS: bool = true;

    fn respond(&self, request: &Incoming) -> Outgoing {
        self.dispatch(request).unwrap_or_else(|Denial(status, text)| self.refuse(request, status, &text))
    }

    fn refuse(&self, _: &Incoming, status: u16, detail: &str) -> Outgoing {
        Outgoing::new(status, "text/plain; charset=UTF-8", format!("{detail}\n"))
    }

    fn receiving(&self, path: &str) {
        self.using(path, |_| ());
    }
}

impl Imageio {
    /// Runs `work` on the transfer whose ticket `path` names, which counts as activity.
    fn using<T>(&self, path: &str, work: impl FnOnce(&mut Transfer) -> T) -> Option<T> {
        let ticket = parse_id(path.strip_prefix("/images/")?.split('/').next()?)?;
        let mut world = self.0.world();
        let now = world.timeline.timestamp();
        let transfer = world.transfers.iter_mut().find(|open| open.ticket == ticket && open.phase.is_open())?;
        transfer.touched = now;
        Some(work(transfer))
    }

    fn dispatch(&self, request: &Incoming) -> Result<Outgoing> {
        let path = request.path();
        let below = path.strip_prefix("/images/").ok_or_else(|| Denial(404, format!("No handler for '{path}'")))?;
        let forbidden = |why| Denial(403, format!("You are not allowed to access this resource: {why}"));
        let ticket = self.using(path, |transfer| Ticket {
            bytes: Arc::clone(&transfer.content.bytes),
            size: transfer.size,
            writable: transfer.upload,
            writers: if transfer.converts { 8 } else { 1 },
        });
        let ticket = ticket.ok_or_else(|| forbidden("No such ticket"))?;
        let (reply, moved) = match (request.method.as_str(), below.split_once('/').map(|(_, rest)| rest)) {
            ("OPTIONS", None) => (ticket.options(), 0),
            ("GET", None) => ticket.get(request)?,
            ("GET", Some("extents")) => (ticket.extents(request)?, 0),
            ("PUT" | "PATCH", None) if !ticket.writable => return Err(forbidden("Ticket forbids write")),
            ("PUT", None) => (Outgoing::empty(200), ticket.put(request)?),
            ("PATCH", None) => (Outgoing::empty(200), ticket.patch(request)?),
            (_, Some(_)) => return Err(Denial(501, "The Glebe lab does not emulate this path".to_owned())),
            (method, None) => return Err(Denial(405, format!("Invalid method '{method}'"))),
        };
        self.using(path, |transfer| {
            transfer.transferred = transfer.transferred.saturating_add(moved).min(transfer.size)
        });
        Ok(reply)
    }
}

fn bad(text: &str) -> Denial {
    Denial(400, text.to_owned())
}

impl Ticket {
    fn options(&self) -> Outgoing {
        let (allow, features) = match self.writable {
            true => ("OPTIONS,GET,PUT,PATCH", &["extents", "flush", "zero"][..]),
            false => ("OPTIONS,GET", &["extents"][..]),
        };
        let options = json!({"features": features, "max_readers": 8, "max_writers": self.writers});
        Outgoing::new(200, JSON, options.to_string()).with_header("allow", allow)
    }

    fn allowed(&self, offset: u64, size: u64) -> Result<Range<u64>> {
        let end = offset.checked_add(size).filter(|&end| end <= self.size);
        end.map(|end| offset..end).ok_or_else(|| Denial(416, "Requested range out of allowed range".to_owned()))
    }

    /// Of `Content-Range`, only the start counts.
    fn put(&self, request: &Incoming) -> Result<u64> {
        let (Some(body), Some(_)) = (&request.spooled, request.header("content-length")) else {
            return Err(bad("Content-Length header is required"));
        };
        let start = |range: &str| range.strip_prefix("bytes ")?.split_once('/')?.0.split_once('-')?.0.parse().ok();
        let offset =
            request.header("content-range").map_or(Some(0), start).ok_or_else(|| bad("Invalid content-range"))?;
        if request.query().get("flush").is_some_and(|flush| flush != "y" && flush != "n") {
            return Err(bad("Unsupported value for 'flush', expecting one of ('y', 'n')"));
        }
        let range = self.allowed(offset, body.length()?)?;
        self.bytes.copy(offset, body)?;
        Ok(range.end - range.start)
    }

    fn patch(&self, request: &Incoming) -> Result<u64> {
        let message: Value = serde_json::from_slice(&request.body).map_err(|_| bad("Invalid JSON message"))?;
        match message["op"].as_str() {
            Some("flush") => Ok(0),
            Some("zero") => {
                let offset = message.get("offset").map_or(Some(0), Value::as_u64);
                let (offset, size) = offset.zip(message["size"].as_u64()).ok_or_else(|| bad("Integer required"))?;
                self.bytes.zero(self.allowed(offset, size)?)?;
                Ok(size)
            }
            _ => Err(bad("Unsupported value for 'op', expecting one of ('zero', 'flush')")),
        }
    }

    fn get(&self, request: &Incoming) -> Result<(Outgoing, u64)> {
        let bounds = |range: &str| {
            let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
            let (first, end) =
                (first.parse().ok()?, last.parse::<u64>().map_or(self.size, |last| last.saturating_add(1)));
            Some((first, end.checked_sub(first).filter(|&size| size > 0)?))
        };
        let asked = request.header("range");
        let (offset, size) =
            asked.map_or(Some((0, self.size)), bounds).ok_or(Denial(416, "Invalid range".to_owned()))?;
        let range = self.allowed(offset, size)?;
        let mut reply = Outgoing::new(200, "application/octet-stream", String::new());
        if asked.is_some() {
            let served = format!("bytes {offset}-{}/{}", range.end - 1, self.size);
            reply = Outgoing { status: 206, ..reply.with_header("content-range", &served) };
        }
        Ok((Outgoing { download: Some(Download(Arc::clone(&self.bytes), range)), ..reply }, size))
    }

    fn extents(&self, request: &Incoming) -> Result<Outgoing> {
        if request.query().get("context").is_some_and(|context| context != "zero") {
            return Err(Denial(404, "Ticket does not support dirty extents".to_owned()));
        }
        let (mut extents, mut position) = (Vec::new(), 0);
        for data in self.bytes.data(0..self.size).into_iter().chain(std::iter::once(self.size..self.size)) {
            extents.extend([(position..data.start, true), (data.clone(), false)]);
            position = data.end;
        }
        let views = extents.into_iter().filter(|(range, _)| !range.is_empty()).map(|(range, zero)| {
            json!({"start": range.start, "length": range.end - range.start, "zero": zero, "hole": zero})
        });
        Ok(Outgoing::new(200, JSON, views.collect::<Value>().to_string()))
    }
}
