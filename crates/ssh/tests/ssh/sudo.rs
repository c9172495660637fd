//! Becoming root through real sudo.

use glebe_core::ErrorKind;
use glebe_ssh::{Escalation, Session, Target};

use crate::support::{PASSWORD, Sshd, assert_error, printed, tool};

async fn server() -> Sshd {
    tool("sudo");
    Sshd::with_users("").await
}

async fn escalated(sshd: &Sshd, user: &str, password: Option<&str>) -> Session {
    let escalation = Escalation::Sudo { password: password.map(Into::into) };
    Session::connect(&Target { escalation, ..sshd.target_as(user) }).await.unwrap()
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn the_script_is_root_and_reads_only_its_own_input_as_root() {
    let sshd = server().await;
    let cases = [
        ("password asked for", "admin", Some(PASSWORD)),
        ("password not needed", "trusted", Some(PASSWORD)),
        ("no password", "trusted", None),
        // The sudoers file has no rule for root, so sudo would refuse.
        ("already root", "root", Some("wrong s3cret")),
        ("already root, no password", "root", None),
    ];
    for (case, user, password) in cases {
        let session = escalated(&sshd, user, password).await;
        // The second time, sudo may remember the first.
        for _ in 0..2 {
            let output = session.run("id -u; cat; exit 7", b"input\n").await.unwrap();
            let outputs = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
            assert_eq!((output.status, outputs), (7, ["0\ninput\n".into(), String::new()]), "{case}");
        }
    }
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn the_connection_and_the_path_survive_sudo_as_root() {
    let sshd = server().await;
    let session = escalated(&sshd, "admin", Some(PASSWORD)).await;
    assert!(printed(&session, "printenv SSH_CONNECTION").await.ends_with(&format!(" 127.0.0.1 {}", sshd.port)));
    assert!(printed(&session, "printenv PATH").await.starts_with("/bin:/usr/bin:/usr/local/sbin:/usr/local/bin:"));
    assert_eq!(printed(&session.reconnect(None).await.unwrap(), "id -u").await, "0");
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_script_that_imitates_the_prompt_is_not_answered_as_root() {
    let sshd = server().await;
    let session = escalated(&sshd, "trusted", Some(PASSWORD)).await;
    let output = session.run("printf glebe-sudo-asks: >&2; cat", b"").await.unwrap();
    assert_eq!((&*output.stdout, &*output.stderr), (&b""[..], &b"glebe-sudo-asks:"[..]));
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn without_escalation_the_script_is_the_user_as_root() {
    let sshd = server().await;
    assert_eq!(printed(&Session::connect(&sshd.target_as("trusted")).await.unwrap(), "id -un").await, "trusted");
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_refusal_says_why_and_runs_nothing_as_root() {
    let sshd = server().await;
    let cases = [
        ("admin", Some("wrong s3cret"), ErrorKind::Refused, "refused the password of `admin`"),
        ("admin", Some(""), ErrorKind::Refused, "refused the password of `admin`"),
        ("admin", None, ErrorKind::Refused, "a password is required"),
        ("guest", Some(PASSWORD), ErrorKind::Refused, "is not allowed to execute"),
        ("admin", Some("s3cret\nid"), ErrorKind::Invalid, "line break"),
    ];
    for (user, password, kind, reason) in cases {
        let session = escalated(&sshd, user, password).await;
        let error = session.run(&format!(": >{}", sshd.path("ran").display()), b"").await.unwrap_err();
        assert_error(&error, kind, &[&sshd.named(), reason]);
        assert!(!sshd.path("ran").exists(), "{reason}");
    }
}

#[test]
fn debug_output_hides_passwords() {
    let escalation = Escalation::Sudo { password: Some(PASSWORD.into()) };
    let target = Target { password: Some(PASSWORD.into()), escalation, ..Target::new("leaf1") };
    assert!(!format!("{target:?}").contains("s3cret"));
}
