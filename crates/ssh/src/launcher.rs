//! The shell text that starts a script on the far side.
//!
//! The remote command is a fixed launcher. Once it runs as the right user it prints [`READY`] on both streams, reads the
//! script as the first line of its input, and leaves the rest of the input to the script. So no script shows in `ps` or
//! in sudo's log, its length has no limit, and one that arrives in part does not run at all.

use glebe_core::{Error, Result};

use crate::target::Escalation;

/// Whatever precedes this on a stream came from the login's start-up files or from sudo.
pub(crate) const READY: &[u8] = b"glebe-is-ready\n";
/// How sudo asks for the password.
pub(crate) const PROMPT: &str = "glebe-sudo-asks:";

/// It never spells out [`READY`], because sudo quotes a command that it refuses. It has no single quote.
const LAUNCHER: &str = concat!(
    r#"SSH_CONNECTION=$1; PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin; "#,
    r#"export SSH_CONNECTION PATH; shift; glebe_newline=${IFS#??}; "#,
    r#"printf "glebe-is-%s\n" ready; printf "glebe-is-%s\n" ready >&2; "#,
    r#"IFS= read -r glebe_script || exit; eval "$glebe_script""#,
);

/// The command for the login shell, which need not be a POSIX one.
pub(crate) fn command(escalation: &Escalation) -> String {
    const LAUNCH: &str = r#"sh -c "$1" sh "$SSH_CONNECTION""#;
    let under_sudo = |flags: &str| format!(r#"[ "$(id -u)" = 0 ] && exec {LAUNCH}; exec sudo -H {flags} -- {LAUNCH}"#);
    let start = match escalation {
        Escalation::None => format!("exec {LAUNCH}"),
        Escalation::Sudo { password: None } => under_sudo("-n"),
        Escalation::Sudo { password: Some(_) } => under_sudo(&format!("-S -p {PROMPT}")),
    };
    format!("exec sh -c '{start}' sh '{LAUNCHER}'")
}

/// The line that makes the launcher run `script`.
pub(crate) fn script_line(script: &str) -> Result<String> {
    if script.contains('\0') {
        return Err(Error::invalid("a shell script cannot hold a NUL character"));
    }
    Ok(format!("eval '{}'\n", script.replace('\'', r"'\''").replace('\n', r#"'"$glebe_newline"'"#)))
}
