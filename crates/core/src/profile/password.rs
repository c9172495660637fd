//! Gets a password from the program that a profile names.

use std::process::Stdio;
use std::time::Duration;

use secrecy::SecretString;

use super::Password;
use crate::{Error, Result, Run};

/// Long enough to unlock a key ring by hand.
const PATIENCE: Duration = Duration::from_secs(120);

impl Password {
    /// The secret that a profile gives as `key`. A command runs without a shell, and without our standard input, which
    /// may be Terraform's.
    pub async fn reveal(&self, run: &Run, key: &str) -> Result<SecretString> {
        match self {
            Self::Literal(password) => Ok(password.clone()),
            Self::Command(command) => run.unless_cancelled(first_line_of(command, key)).await,
        }
    }
}

async fn first_line_of(command: &[String], key: &str) -> Result<SecretString> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Error::invalid(format!("`{key}_command` is empty")))?;
    // What the program printed is never quoted: it may hold the password.
    let fault = |what: String| {
        Error::invalid(format!("`{key}_command` (`{program}`) {what}")).with_hint("Run it by hand to see why.")
    };
    let mut child = tokio::process::Command::new(program);
    child.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, child.output())
        .await
        .map_err(|_| fault("did not finish in time".into()))?
        .map_err(|error| fault("cannot be started".into()).caused_by(error))?;
    if !output.status.success() {
        return Err(fault(format!("failed with {}", output.status)));
    }
    let text = String::from_utf8(output.stdout).map_err(|_| fault("printed something that is not text".into()))?;
    let line = text.lines().next().filter(|line| !line.is_empty());
    line.map(SecretString::from).ok_or_else(|| fault(format!("printed no {key}")))
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    async fn shell(script: &str) -> Result<SecretString> {
        first_line_of(&["sh".into(), "-c".into(), script.into()], "password").await
    }

    #[tokio::test]
    async fn the_first_line_is_the_password() {
        assert_eq!(shell(r"printf ' s3 cret\r\nnotes\n'").await.unwrap().expose_secret(), " s3 cret");
    }

    #[tokio::test]
    async fn a_failure_quotes_no_output() {
        let error = shell("echo s3cret; echo s3cret >&2; exit 3").await.unwrap_err().chain();
        assert_eq!(error, "`password_command` (`sh`) failed with exit status: 3");
    }
}
