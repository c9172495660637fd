//! What the tests share: servers, keys, and short ways to run a script or expect an error.

mod agent;
mod relay;
mod sshd;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use agent::SshAgent;
use glebe_core::{Error, ErrorKind};
use glebe_ssh::{Session, Target};
pub use relay::Relay;
pub use sshd::{PASSWORD, Sshd};

/// Where a program is.
pub fn tool(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut programs = std::env::split_paths(&path).chain(["/usr/sbin".into()]).map(|folder| folder.join(name));
    programs.find(|program| program.is_file()).unwrap_or_else(|| panic!("{name} is not installed"))
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Makes a key pair: Ed25519 without a passphrase, unless `flags` say otherwise.
pub fn make_key(path: PathBuf, flags: &[&str]) -> PathBuf {
    let comment = path.file_name().unwrap();
    output_of(
        Command::new("ssh-keygen")
            .args(["-qt", "ed25519", "-N", "", "-C"])
            .arg(comment)
            .args(flags)
            .arg("-f")
            .arg(&path),
    );
    path
}

/// The type and the base64 text of a key pair's public half.
pub fn public_key(path: &Path) -> String {
    let line = std::fs::read_to_string(path.with_added_extension("pub")).unwrap();
    line.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn fingerprint(path: &Path) -> String {
    output_of(Command::new("ssh-keygen").arg("-lf").arg(path)).split(' ').nth(1).unwrap().to_owned()
}

/// What a script prints, which must succeed and leave its standard error empty.
pub async fn printed(session: &Session, script: &str) -> String {
    let output = session.run(script, b"").await.unwrap();
    assert_eq!((output.status, &*String::from_utf8_lossy(&output.stderr)), (0, ""), "{script}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub async fn assert_works(target: &Target) {
    let session = Session::connect(target).await.unwrap();
    assert_eq!(printed(&session, "echo hello").await, "hello");
    session.close().await;
}

/// Checks an error's kind, and that its message, causes or hint have each of `parts`.
#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, parts: &[&str]) {
    let text = format!("{} {}", error.chain(), error.hint().unwrap_or_default());
    assert_eq!(error.kind(), kind, "{text}");
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
    assert!(!format!("{error:?}").contains("s3cret"), "a password shows in: {text}");
}

pub async fn assert_fails(target: &Target, kind: ErrorKind, parts: &[&str]) {
    assert_error(&Session::connect(target).await.unwrap_err(), kind, parts);
}

pub fn with_args(mut target: Target, args: &str) -> Target {
    target.apply_ssh_args(args).unwrap();
    target
}

pub async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), poll).await.unwrap_or_else(|_| panic!("never: {what}"));
}

/// Every byte value, and more of them than an SSH window holds.
pub fn bulk() -> Vec<u8> {
    (0..=250).chain(0..=255).collect::<Vec<u8>>().repeat(12_000)
}
