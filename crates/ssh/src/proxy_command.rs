//! Runs a `ProxyCommand`, whose standard input and output then carry the connection.
//!
//! Invariant: no value put into the command can mean anything to the shell. Quoting could not promise that, because the
//! token may already stand inside quotes, so values with such characters are refused.

use std::process::Stdio;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result};
use tokio::io::{AsyncReadExt, Join};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::settings::Settings;
use crate::text::{excerpt, expand_tokens};

const MOST_KEPT_STDERR: u64 = 4096;
const EXIT_LIMIT: Duration = Duration::from_secs(1);

/// A running proxy command. Dropping it kills the process.
pub(crate) struct ProxyProcess {
    child: Child,
    stderr: JoinHandle<Vec<u8>>,
}

impl ProxyProcess {
    pub(crate) fn start(command: &str, settings: &Settings) -> Result<(Self, Join<ChildStdout, ChildStdin>)> {
        let cannot_start =
            || Error::new(ErrorKind::Unreachable, format!("cannot start the ProxyCommand for {settings}"));
        let mut child = Command::new("sh")
            .arg("-c")
            .arg(format!("exec {}", expand(command, settings)?))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| cannot_start().caused_by(error))?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(cannot_start());
        };
        let stderr = tokio::spawn(async move {
            let mut kept = Vec::new();
            // The rest is read too, lest the process block on a full pipe. A failed read only shortens the report.
            let _ = (&mut stderr).take(MOST_KEPT_STDERR).read_to_end(&mut kept).await;
            let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
            kept
        });
        Ok((Self { child, stderr }, tokio::io::join(stdout, stdin)))
    }

    /// Says how the command ended. The command itself is left out, since it may hold a secret.
    pub(crate) async fn report(&mut self) -> String {
        let ending = async { Some((self.child.wait().await.ok()?, (&mut self.stderr).await.ok()?)) };
        match tokio::time::timeout(EXIT_LIMIT, ending).await.ok().flatten() {
            Some((status, said)) if said.is_empty() => format!("the ProxyCommand ended ({status})"),
            Some((status, said)) => format!("the ProxyCommand ended ({status}): {}", excerpt(&said)),
            None => "the ProxyCommand closed its output".into(),
        }
    }
}

fn expand(command: &str, settings: &Settings) -> Result<String> {
    let port = settings.port.to_string();
    let tokens = [('h', settings.address.as_str()), ('n', &settings.name), ('p', &port), ('r', &settings.user)];
    for (token, value) in tokens {
        let is_plain = !value.starts_with('-') && value.chars().all(|c| c.is_alphanumeric() || "._-:%@".contains(c));
        if !is_plain && command.contains(&format!("%{token}")) {
            let value = value.escape_debug();
            return Err(Error::invalid(format!("`{value}` cannot safely stand for %{token} in a ProxyCommand")));
        }
    }
    Ok(expand_tokens(command, &tokens))
}
