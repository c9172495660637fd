//! Runs one script over one channel.
//!
//! Invariant: the sudo password is sent only in answer to sudo's prompt, and at most once; while sudo may still ask,
//! nothing else is sent. The text that runs on the far side is in [`crate::launcher`].

use std::sync::Arc;

use glebe_core::{Error, ErrorKind, ExposeSecret, Result};
use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Sig};

use crate::connection::Connection;
use crate::launcher::{self, PROMPT, READY};
use crate::target::Escalation;
use crate::text::excerpt;

/// The most bytes that a script may print, on both streams together. More is an error.
pub const MAX_OUTPUT: usize = 64 << 20;

/// How a script ended, and what it printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The exit status. As in a shell, death by a signal is 128 plus the signal's number.
    pub status: u32,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

pub(crate) async fn run(
    connection: &Arc<Connection>,
    escalation: &Escalation,
    script: &str,
    stdin: &[u8],
) -> Result<Output> {
    let script = launcher::script_line(script)?;
    let password = match escalation {
        Escalation::Sudo { password: Some(password) } => Some(password.expose_secret()),
        _ => None,
    };
    if password.is_some_and(|password| password.contains(['\n', '\r'])) {
        return Err(Error::invalid(format!("the sudo password for {} has a line break in it", connection.settings)));
    }
    let (reader, guard) = open_channel(connection).await?;
    let writer = &*guard.0;
    let mut exec =
        Exec { connection, escalation, reader, stdout: Stream::default(), stderr: Stream::default(), status: None };
    writer.exec(true, launcher::command(escalation)).await.map_err(|_| exec.lost())?;
    if let Some(password) = password {
        exec.pass_sudo(writer, password).await?;
    }
    let feed = async {
        writer.data(tokio::io::AsyncReadExt::chain(script.as_bytes(), stdin)).await?;
        writer.eof().await
    };
    // A script may end without reading its input, so only the reading side decides the outcome.
    tokio::select! {
        result = exec.receive_all() => result?,
        _ = feed => exec.receive_all().await?,
    }
    exec.finish()
}

/// Closes its channel when dropped, which russh leaves undone.
struct ChannelGuard(Arc<ChannelWriteHalf<Msg>>);

impl Drop for ChannelGuard {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let writer = self.0.clone();
            runtime.spawn(async move { writer.close().await });
        }
    }
}

async fn open_channel(connection: &Arc<Connection>) -> Result<(ChannelReadHalf, ChannelGuard)> {
    let shared = connection.clone();
    // On its own task, so that a channel which opens after the caller gave up is still closed.
    let opening = tokio::spawn(async move {
        let (reader, writer) = shared.handle.channel_open_session().await?.split();
        Ok((reader, ChannelGuard(Arc::new(writer))))
    });
    match opening.await {
        Ok(Ok(channel)) => Ok(channel),
        Ok(Err(russh::Error::ChannelOpenFailure(_))) => Err(Error::new(
            ErrorKind::Busy,
            format!("{} will not run another command on this connection (MaxSessions)", connection.settings),
        )),
        _ => Err(lost(connection)),
    }
}

fn lost(connection: &Connection) -> Error {
    let (host, cause) = (&connection.settings, connection.ending.describe());
    Error::new(ErrorKind::Unanswered, format!("lost {host} during a command: {cause}"))
}

/// One of a command's two outputs. What came before the launcher was ready is dropped once it is.
#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    ready: bool,
}

impl Stream {
    fn push(&mut self, data: &[u8]) {
        let unsearched = self.bytes.len().saturating_sub(READY.len());
        self.bytes.extend_from_slice(data);
        if !self.ready
            && let Some(offset) = self.bytes[unsearched..].windows(READY.len()).position(|window| window == READY)
        {
            self.bytes.drain(..unsearched + offset + READY.len());
            self.ready = true;
        }
    }
}

struct Exec<'a> {
    connection: &'a Connection,
    escalation: &'a Escalation,
    reader: ChannelReadHalf,
    stdout: Stream,
    stderr: Stream,
    status: Option<u32>,
}

impl Exec<'_> {
    /// Takes in one message, and says whether more will come.
    async fn receive(&mut self) -> Result<bool> {
        let host = &self.connection.settings;
        match self.reader.wait().await {
            Some(ChannelMsg::Data { data }) => self.stdout.push(&data),
            Some(ChannelMsg::ExtendedData { data, .. }) => self.stderr.push(&data),
            Some(ChannelMsg::ExitStatus { exit_status }) => self.status = Some(exit_status),
            Some(ChannelMsg::ExitSignal { signal_name, .. }) => self.status = Some(status_after(&signal_name)),
            Some(ChannelMsg::Failure) => {
                return Err(Error::refused(format!("{host} does not let this login run commands")));
            }
            Some(ChannelMsg::Close) => return Ok(false),
            Some(_) => {}
            // Even after an exit status, since output may still have been on its way.
            None => return Err(self.lost()),
        }
        if self.stdout.bytes.len() + self.stderr.bytes.len() > MAX_OUTPUT {
            return Err(Error::failed(format!("a command on {host} printed more than {} MiB", MAX_OUTPUT >> 20)));
        }
        Ok(true)
    }

    async fn receive_all(&mut self) -> Result<()> {
        while self.receive().await? {}
        Ok(())
    }

    /// Waits until the launcher runs, and answers sudo if it asks.
    async fn pass_sudo(&mut self, writer: &ChannelWriteHalf<Msg>, password: &str) -> Result<()> {
        let mut answered = false;
        while !self.stderr.ready {
            if self.stderr.bytes.trim_ascii_end().ends_with(PROMPT.as_bytes()) {
                if answered {
                    let (host, user) = (&self.connection.settings, &self.connection.settings.user);
                    return Err(Error::refused(format!("sudo on {host} refused the password of `{user}`"))
                        .with_hint("Check the sudo password."));
                }
                answered = true;
                self.stderr.bytes.clear();
                writer.data_bytes(format!("{password}\n")).await.map_err(|_| self.lost())?;
            }
            if !self.receive().await? {
                return Err(self.never_started());
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Output> {
        match self.status {
            None => Err(Error::new(
                ErrorKind::Unanswered,
                format!("{} ended a command without saying how", self.connection.settings),
            )),
            Some(_) if !self.stdout.ready && !self.stderr.ready => Err(self.never_started()),
            Some(status) => Ok(Output { status, stdout: self.stdout.bytes, stderr: self.stderr.bytes }),
        }
    }

    fn lost(&self) -> Error {
        lost(self.connection)
    }

    fn never_started(&self) -> Error {
        let (host, user) = (&self.connection.settings, &self.connection.settings.user);
        let said = excerpt(if self.stderr.bytes.is_empty() { &self.stdout.bytes } else { &self.stderr.bytes });
        let said = if said.is_empty() { "the login shell ended without a word" } else { &said };
        match self.escalation {
            Escalation::None => Error::refused(format!("cannot start `sh` on {host} as `{user}`: {said}")),
            Escalation::Sudo { password } => {
                let error = Error::refused(format!("`{user}` cannot become root on {host}: {said}"));
                error.with_hint(match password {
                    None => "Give the sudo password, or allow the user to run `sh` under sudo with NOPASSWD.",
                    Some(_) => "Check the sudo password, and that the user may run `sh` under sudo without a terminal.",
                })
            }
        }
    }
}

fn status_after(signal: &Sig) -> u32 {
    let number = match signal {
        Sig::HUP => 1,
        Sig::INT => 2,
        Sig::QUIT => 3,
        Sig::ILL => 4,
        Sig::ABRT => 6,
        Sig::FPE => 8,
        Sig::KILL => 9,
        Sig::USR1 => 10,
        Sig::SEGV => 11,
        Sig::PIPE => 13,
        Sig::ALRM => 14,
        Sig::TERM => 15,
        // Gives 255, which is what `ssh` reports.
        _ => 127,
    };
    128 + number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_marker_counts_however_the_stream_is_cut() {
        let sent = [b"Welcome\n", READY, b"out ", READY].concat();
        for size in 1..=sent.len() {
            let mut stream = Stream::default();
            sent.chunks(size).for_each(|chunk| stream.push(chunk));
            assert_eq!(stream.bytes, [b"out ", READY].concat(), "chunks of {size}");
        }
    }
}
