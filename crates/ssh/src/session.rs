//! A login on one machine, as callers see it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use glebe_core::Result;

use crate::connection::Connection;
use crate::exec::{self, Output};
use crate::settings::Settings;
use crate::target::{Escalation, Target};

const FAREWELL_LIMIT: Duration = Duration::from_secs(1);

/// A login on one machine. Several scripts may run on it at once, and dropping it hangs up.
pub struct Session {
    connection: Arc<Connection>,
    escalation: Escalation,
}

impl Session {
    /// Connects, checks the host key and logs in. Sudo is first tried by [`run`](Self::run).
    pub async fn connect(target: &Target) -> Result<Self> {
        Self::open(Settings::resolve(target)?, None, &target.escalation).await
    }

    /// Makes a new TCP connection to the same machine, optionally at another address.
    ///
    /// Only the host key that this session saw is accepted, whatever `known_hosts` says. This session may be dead.
    pub async fn reconnect(&self, address: Option<&str>) -> Result<Self> {
        let settings = &self.connection.settings;
        let settings = address.map_or_else(|| Ok(settings.clone()), |address| settings.at(address))?;
        Self::open(settings, Some(&self.connection), &self.escalation).await
    }

    async fn open(settings: Settings, earlier: Option<&Connection>, escalation: &Escalation) -> Result<Self> {
        // Boxed, because this future is large and callers hold many of theirs at once.
        let connection = Box::pin(Connection::open(settings, earlier)).await?;
        Ok(Self { connection: Arc::new(connection), escalation: escalation.clone() })
    }

    /// Runs `script` with `sh`, escalated, and feeds it `stdin`. An exit status other than 0 is not an error.
    ///
    /// The script sees the login's `SSH_CONNECTION`, and a `PATH` that ends with the usual `bin` and `sbin` folders.
    /// The call ends when the script has exited and its outputs are closed, so a process left in the background must
    /// redirect them. There is no time limit. Dropping the future closes the channel but kills nothing: the script
    /// finds its input cut short and its outputs closed.
    pub async fn run(&self, script: &str, stdin: &[u8]) -> Result<Output> {
        exec::run(&self.connection, &self.escalation, script, stdin).await
    }

    /// Whether the connection is known to have ended.
    pub fn is_closed(&self) -> bool {
        self.connection.handle.is_closed()
    }

    /// Hangs up in good order.
    pub async fn close(self) {
        let farewell = self.connection.handle.disconnect(russh::Disconnect::ByApplication, "", "");
        // A connection that cannot take the farewell is as good as closed.
        let _ = tokio::time::timeout(FAREWELL_LIMIT, farewell).await;
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Session({} as {})", self.connection.settings, self.connection.settings.user)
    }
}
