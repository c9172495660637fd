//! Bodies that are too large for memory, on their way between a connection and a [`SparseFile`].

use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::body::{Body, Bytes, Frame, SizeHint};

use crate::sparse::{SparseFile, pieces};

/// Stores all of `body`, and calls `progress` whenever some has arrived.
pub(crate) async fn spool(mut body: hyper::body::Incoming, progress: impl Fn()) -> io::Result<SparseFile> {
    let (file, mut length) = (SparseFile::new()?, 0);
    while let Some(frame) = std::future::poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
        let bytes = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
        file.write(length, &bytes)?;
        length += bytes.len() as u64;
        progress();
    }
    Ok(file)
}

/// The part of a file that a reply has yet to send.
pub(crate) struct Download(pub Arc<SparseFile>, pub Range<u64>);

impl Body for Download {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let next = pieces(self.1.clone()).next().filter(|piece| !piece.is_empty());
        Poll::Ready(next.map(|piece| {
            self.1.start = piece.end;
            self.0.read(piece).map(|bytes| Frame::data(bytes.into()))
        }))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.1.end - self.1.start)
    }
}
