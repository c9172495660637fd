//! Checking host keys against `known_hosts`.

use std::process::Command;

use futures_util::future::join_all;
use glebe_core::ErrorKind::{Invalid, Refused};
use glebe_ssh::{Session, Target};

use crate::support::{Sshd, assert_error, assert_fails, assert_works, fingerprint, output_of, public_key, with_args};

const KNOWN_HOSTS: &str = "client/.ssh/known_hosts";
const ACCEPT_NEW: &str = "-o StrictHostKeyChecking=accept-new";
const OFF: &str = "-o StrictHostKeyChecking=no";

#[tokio::test]
#[ignore = "needs sshd"]
async fn lines_match_as_in_openssh() {
    let sshd = Sshd::start("").await;
    let (name, port) = (sshd.known_as(), sshd.port);
    let (key, other) = (public_key(&sshd.path("host_key")), public_key(&sshd.path("key")));
    let cases = [
        ("list and comment", format!("leaf1,{name},leaf2 {key} a comment"), None),
        ("wildcards", format!("[127.0.?.*]:{port}\t{key}\r\n"), None),
        ("without the port", format!("127.0.0.1 {key}"), None),
        ("after rubbish", format!("\n# note\nrubbish\n{name} ssh-ed25519 ???\n|1|x {key}\n  {name} {key}"), None),
        ("one of two", format!("{name} {other}\n{name} {key}"), None),
        ("another key is revoked", format!("@revoked * {other}\n{name} {key}"), None),
        ("commented out", format!("#{name} {key}"), Some("is unknown")),
        ("vetoed", format!("[*]:{port},!{name} {key}"), Some("is unknown")),
        ("another port", format!("[127.0.0.1]:1 {key}"), Some("is unknown")),
        ("another key on port 22", format!("127.0.0.1 {other}"), Some("is unknown")),
        ("an authority", format!("@cert-authority * {key}"), Some("is unknown")),
        ("changed", format!("127.0.0.1 {key}\n{name} {other}"), Some("has changed")),
        ("revoked", format!("{name} {key}\n@revoked * {key}"), Some("is revoked")),
    ];
    for (case, text, refusal) in cases {
        let target = Target { known_hosts: vec![sshd.write(case, &text)], ..sshd.target() };
        match (Session::connect(&target).await, refusal) {
            (Ok(_), None) => {}
            (Err(error), Some(refusal)) => assert_error(&error, Refused, &[refusal]),
            (result, _) => panic!("{case}: {result:?}"),
        }
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_file_hashed_by_openssh_is_read() {
    let sshd = Sshd::start("").await;
    output_of(Command::new("ssh-keygen").arg("-Hf").arg(sshd.path(KNOWN_HOSTS)));
    assert!(sshd.read(KNOWN_HOSTS).starts_with("|1|"));
    assert_works(&sshd.target()).await;
    assert_fails(&with_args(sshd.target(), "-o HostKeyAlias=other"), Refused, &["is unknown"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn an_unknown_key_is_shown_and_nobody_logs_in() {
    let sshd = Sshd::start("").await;
    let target = with_args(sshd.target(), "-o UserKnownHostsFile=/dev/null");
    let shown = fingerprint(&sshd.path("host_key"));
    assert_fails(&target, Refused, &[&sshd.named(), "is unknown", &shown, "accept-new"]).await;
    assert_eq!((sshd.connections(), sshd.logged("publickey")), (1, 0));
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_changed_key_is_refused_unless_checking_is_off() {
    let sshd = Sshd::start("").await;
    // Of another type, which must not make the host look new.
    let old = sshd.make_key("old", &["-t", "ecdsa"]);
    let text = format!("# first\n{} {}\n", sshd.known_as(), public_key(&old));
    sshd.write(KNOWN_HOSTS, &text);
    let (now, before) = (fingerprint(&sshd.path("host_key")), fingerprint(&old));
    for args in ["", ACCEPT_NEW] {
        let parts = ["has changed", &now, &before, "known_hosts:2", &format!("-R '{}'", sshd.known_as())];
        assert_fails(&with_args(sshd.target(), args), Refused, &parts).await;
    }
    assert_works(&with_args(sshd.target(), OFF)).await;
    assert_eq!(sshd.read(KNOWN_HOSTS), text);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_revoked_key_is_refused_even_when_checking_is_off() {
    let sshd = Sshd::start("").await;
    sshd.append("global_known_hosts", &format!("@revoked * {}", public_key(&sshd.path("host_key"))));
    assert_fails(&with_args(sshd.target(), OFF), Refused, &["is revoked in", "global_known_hosts:1"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_new_key_is_written_down_once() {
    let sshd = Sshd::start("").await;
    let line = sshd.read(KNOWN_HOSTS);
    sshd.write("unfinished", "# no line end");
    for (file, expected) in [("new/folder/hosts", line.clone()), ("unfinished", format!("# no line end\n{line}"))] {
        let strict = Target { known_hosts: vec![sshd.path(file)], ..sshd.target() };
        let lenient = with_args(strict.clone(), ACCEPT_NEW);
        join_all((0..3).map(|_| assert_works(&lenient))).await;
        assert_eq!(sshd.read(file), expected);
        assert_works(&strict).await;
    }
    assert_works(&with_args(sshd.target(), &format!("{ACCEPT_NEW} -o UserKnownHostsFile=/dev/null"))).await;
    let unwritable = Target { known_hosts: vec![sshd.path("key/hosts")], ..with_args(sshd.target(), ACCEPT_NEW) };
    assert_fails(&unwritable, Invalid, &["cannot add the host key", "key/hosts"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn the_type_of_key_on_file_is_asked_for() {
    let sshd = Sshd::start("").await;
    let keys = [sshd.make_key("ecdsa", &["-t", "ecdsa"]), sshd.make_key("rsa", &["-t", "rsa", "-b", "2048"])];
    sshd.configure(&format!("HostKey {}\nHostKey {}", keys[0].display(), keys[1].display()));
    for key in keys {
        sshd.write(KNOWN_HOSTS, &format!("{} {}\n", sshd.known_as(), public_key(&key)));
        Session::connect(&sshd.target()).await.unwrap().reconnect(None).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn an_alias_replaces_host_and_port() {
    let sshd = Sshd::start("").await;
    sshd.write(KNOWN_HOSTS, &format!("LEAF1 {}\n", public_key(&sshd.path("host_key"))));
    assert_works(&with_args(sshd.target(), "-o HostKeyAlias=Leaf1")).await;
}
