//! The calls that are followed by a stream of bytes. Each has a connection of its own.

use glebe_core::{Error, Result, Run};
use glebe_vm::library::image::Piece;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::connection::{Connection, Kind};
use super::procedures::{DOWNLOAD_VOLUME, OPEN_CONSOLE, UPLOAD_VOLUME, encoded};
use super::{Client, DomainRef, REPLY_LIMIT, VolumeRef, flag, within};

/// The most data that every version of the daemon takes in one message.
const CHUNK: usize = 262_120;
/// The daemon sends as fast as it can, so a volume is asked for in parts that fit into memory.
const PART: u64 = 8 << 20;

impl Client {
    /// The first `length` bytes of a volume.
    pub async fn download<'a>(&self, run: &Run, volume: &'a VolumeRef, length: u64) -> Result<Download<'a>> {
        Ok(Download { connection: run.unless_cancelled(self.connect()).await?, volume, position: 0, length })
    }

    /// The guest's first serial port, until either end closes it.
    pub async fn console(&self, domain: &DomainRef) -> Result<DuplexStream> {
        let (connection, arguments) = (self.connect().await?, encoded(&[domain, &None::<&str>, &0_u32]));
        let ((theirs, mut ours), (opened, is_open)) = (tokio::io::duplex(CHUNK), tokio::sync::oneshot::channel());
        tokio::spawn(async move {
            let mut stream = connection.exchange(OPEN_CONSOLE).ok()?;
            stream.send(Kind::CALL, &arguments).await.ok()?;
            opened.send(within(REPLY_LIMIT, stream.receive::<()>()).await).ok()?;
            let mut typed = [0; 4096];
            loop {
                tokio::select! {
                    shown = stream.receive_bytes() => ours.write_all(&shown.ok().filter(|it| !it.is_empty())?).await.ok()?,
                    read = ours.read(&mut typed) => match read {
                        Ok(count @ 1..) => stream.send(Kind::DATA, &typed[..count]).await.ok()?,
                        _ => return Some(()),
                    },
                }
            }
        });
        is_open.await.unwrap_or_else(|_| Err(Error::failed("the connection to libvirt was lost"))).map(|()| theirs)
    }

    /// Overwrites a volume from its start with the `length` bytes that `source` hands out.
    pub async fn upload(&self, run: &Run, volume: &VolumeRef, length: u64, source: &mut impl Pieces) -> Result<()> {
        let connection = run.unless_cancelled(self.connect()).await?;
        let mut stream = connection.exchange(UPLOAD_VOLUME)?;
        stream.send(Kind::CALL, &encoded(&[volume, &0_u64, &length, &flag::SPARSE_STREAM])).await?;
        within(REPLY_LIMIT, stream.receive::<()>()).await?;
        while let Some(piece) = source.next_piece(run).await? {
            run.check_deadline("uploading")?;
            let sending = async {
                match piece {
                    Piece::Zeroes(count) => stream.send(Kind::HOLE, &encoded(&[&count, &0_u32])).await,
                    Piece::Data(bytes) => {
                        for chunk in bytes.chunks(CHUNK) {
                            stream.send(Kind::DATA, chunk).await?;
                        }
                        Ok(())
                    }
                }
            };
            run.unless_cancelled(within(REPLY_LIMIT, sending)).await?;
            if stream.is_interrupted() {
                stream.receive::<()>().await?;
                return Err(Error::failed("libvirt ended the upload early"));
            }
        }
        stream.send(Kind::END, &[]).await?;
        run.unless_cancelled(within(run.limit(), stream.receive())).await
    }
}

/// What an upload reads from.
pub(crate) trait Pieces: Send {
    fn next_piece(&mut self, run: &Run) -> impl Future<Output = Result<Option<Piece>>> + Send;
}

impl Pieces for Option<Vec<u8>> {
    async fn next_piece(&mut self, _: &Run) -> Result<Option<Piece>> {
        Ok(self.take().map(Piece::Data))
    }
}

pub(crate) struct Download<'a> {
    connection: Connection,
    volume: &'a VolumeRef,
    position: u64,
    length: u64,
}

impl Pieces for Download<'_> {
    async fn next_piece(&mut self, run: &Run) -> Result<Option<Piece>> {
        let wanted = PART.min(self.length - self.position);
        if wanted == 0 {
            return Ok(None);
        }
        let reading = async {
            let (mut stream, mut bytes) = (self.connection.exchange(DOWNLOAD_VOLUME)?, Vec::new());
            stream.send(Kind::CALL, &encoded(&[self.volume, &self.position, &wanted, &0_u32])).await?;
            stream.receive::<()>().await?;
            while let chunk @ [_, ..] = &stream.receive_bytes().await?[..] {
                bytes.extend_from_slice(chunk);
            }
            stream.send(Kind::END, &[]).await?;
            stream.receive::<()>().await.map(|()| bytes)
        };
        let bytes = run.unless_cancelled(within(REPLY_LIMIT, reading)).await?;
        if bytes.len() as u64 != wanted {
            return Err(Error::failed(format!("{} ended early while it was read", self.volume.key)));
        }
        self.position += wanted;
        Ok(Some(if bytes.iter().all(|&byte| byte == 0) { Piece::Zeroes(wanted) } else { Piece::Data(bytes) }))
    }
}
