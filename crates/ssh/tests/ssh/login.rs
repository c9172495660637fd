//! Logging in with key files, an agent and passwords.

use std::path::PathBuf;
use std::process::Command;

use glebe_core::ErrorKind::Refused;
use glebe_ssh::{Agent, Session, Target};

use crate::support::{PASSWORD, SshAgent, Sshd, assert_fails, assert_works, output_of, public_key, with_args};

fn with_keys(sshd: &Sshd, key_files: &[PathBuf]) -> Target {
    Target { key_files: key_files.into(), ..sshd.target() }
}

fn with_password(sshd: &Sshd, password: &str) -> Target {
    Target { password: Some(password.into()), key_files: Vec::new(), ..sshd.target_as("admin") }
}

/// An agent with more keys than the server allows tries, none of which it knows.
async fn crowded_agent(sshd: &Sshd) -> SshAgent {
    let keys: Vec<_> = (0..8).map(|n| sshd.make_key(&format!("stranger{n}"), &[])).collect();
    SshAgent::start(sshd.path("agent"), &keys).await
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn every_kind_of_key_file_works_at_the_first_try() {
    let sshd = Sshd::start("MaxAuthTries 1").await;
    let cases: [&[&str]; 8] = [
        &["-t", "ed25519"],
        &["-t", "ecdsa"],
        &["-t", "ecdsa", "-b", "384"],
        &["-t", "ecdsa", "-b", "521"],
        &["-t", "ecdsa", "-m", "PEM"],
        &["-t", "ecdsa", "-m", "PKCS8"],
        &["-t", "rsa", "-b", "2048"],
        &["-t", "rsa", "-b", "2048", "-m", "PEM"],
    ];
    for flags in cases {
        let key = sshd.make_key(&flags.concat(), flags);
        sshd.authorize(&key);
        assert_works(&with_keys(&sshd, &[key])).await;
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_key_file_saved_on_windows_works() {
    let sshd = Sshd::start("").await;
    let key = sshd.write("crlf", &format!("\u{feff}{}", sshd.read("key").replace('\n', "\r\n")));
    assert_works(&with_keys(&sshd, &[key])).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn default_keys_serve_only_when_none_is_named() {
    let sshd = Sshd::start("").await;
    assert_fails(&with_keys(&sshd, &[]), Refused, &["no password, no key file and no key in an agent"]).await;
    sshd.make_key("client/.ssh/id_ed25519", &[]);
    sshd.authorize(&sshd.make_key("client/.ssh/id_ecdsa", &["-t", "ecdsa"]));
    assert_works(&with_keys(&sshd, &[])).await;
    assert_works(&with_keys(&sshd, &["~/.ssh/id_ecdsa".into()])).await;
    assert_fails(&with_keys(&sshd, &["~/.ssh/id_ed25519".into()]), Refused, &["refused the key", "id_ed25519"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_key_file_that_cannot_be_used_is_named_but_stops_no_other() {
    let sshd = Sshd::start("").await;
    let cases = [
        (sshd.path("absent"), "absent does not exist"),
        (sshd.path("home"), "home cannot be read"),
        (sshd.write("notes", "s3cret"), "notes is not an Ed25519, ECDSA or RSA key"),
        (sshd.path("key.pub"), "key.pub is only a public key"),
        (sshd.make_key("locked", &["-N", "phrase", "-a", "1"]), "locked is encrypted and not in the agent"),
        (sshd.make_key("pem", &["-N", "phrase", "-t", "ecdsa", "-m", "PEM"]), "pem is encrypted"),
    ];
    for (file, complaint) in cases {
        assert_fails(&with_keys(&sshd, std::slice::from_ref(&file)), Refused, &[&sshd.named(), complaint]).await;
        assert_works(&with_keys(&sshd, &[file, sshd.path("key")])).await;
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn the_agent_signs_with_each_kind_of_key() {
    let sshd = Sshd::start("").await;
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let key = sshd.make_key(kind, &["-t", kind, "-b", if kind == "rsa" { "2048" } else { "256" }]);
        sshd.authorize(&key);
        let agent = SshAgent::start(sshd.path(&format!("{kind}.agent")), &[key]).await;
        let target = Target { agent: agent.setting(), ..with_keys(&sshd, &[]) };
        assert_works(&target).await;
        assert_fails(&with_args(target, "-o IdentitiesOnly=yes"), Refused, &["no key"]).await;
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_certificate_in_the_agent_works() {
    let sshd = Sshd::start("").await;
    let (authority, key) = (sshd.make_key("authority", &[]), sshd.make_key("certified", &[]));
    output_of(Command::new("ssh-keygen").arg("-s").arg(&authority).args(["-I", "test", "-n", sshd.user()]).arg(&key));
    sshd.append("authorized_keys", &format!("cert-authority {}", public_key(&authority)));
    let agent = SshAgent::start(sshd.path("agent"), &[key]).await;
    assert_works(&Target { agent: agent.setting(), ..with_keys(&sshd, &[]) }).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn an_encrypted_or_public_key_file_picks_its_key_from_a_crowded_agent() {
    let sshd = Sshd::start("MaxAuthTries 3").await;
    let agent = crowded_agent(&sshd).await;
    agent.add(&sshd.path("key"));
    output_of(Command::new("ssh-keygen").args(["-p", "-N", "phrase", "-a", "1", "-f"]).arg(sshd.path("key")));
    for file in ["key", "key.pub"] {
        assert_works(&Target { agent: agent.setting(), ..with_keys(&sshd, &[sshd.path(file)]) }).await;
    }
    let unnamed = Target { agent: agent.setting(), ..with_keys(&sshd, &[]) };
    assert_fails(&unnamed, Refused, &["stranger0", "Too many authentication failures", "Name the right key"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_dead_agent_is_reported_but_stops_no_key_file() {
    let sshd = Sshd::start("").await;
    let target = Target { agent: Some(Agent::Socket(sshd.path("gone"))), ..with_keys(&sshd, &[]) };
    assert_fails(&target, Refused, &["the agent at", "gone does not answer"]).await;
    sshd.authorize(&sshd.make_key("client/.ssh/id_ed25519", &[]));
    assert_works(&target).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_reconnection_starts_with_what_worked() {
    let sshd = Sshd::start("").await;
    let agent = SshAgent::start(sshd.path("agent"), &[sshd.make_key("stranger", &[]), sshd.path("key")]).await;
    let session = Session::connect(&Target { agent: agent.setting(), ..with_keys(&sshd, &[]) }).await.unwrap();
    session.reconnect(None).await.unwrap();
    assert_eq!((sshd.connections(), sshd.logged("Failed publickey")), (2, 1));
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_password_goes_before_a_crowded_agent_as_root() {
    let sshd = Sshd::with_users("").await;
    let agent = crowded_agent(&sshd).await;
    assert_works(&Target { agent: agent.setting(), ..with_password(&sshd, PASSWORD) }).await;
    assert_eq!((sshd.logged("Accepted password"), sshd.logged("Failed")), (1, 0));
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_wrong_password_is_sent_once_as_root() {
    let sshd = Sshd::with_users("KbdInteractiveAuthentication yes").await;
    let parts = [&sshd.named(), "as `admin`", "refused the password", "accepts publickey, password"];
    assert_fails(&with_password(&sshd, "wrong s3cret"), Refused, &parts).await;
    assert_eq!(sshd.logged("Failed"), 1);
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_password_answers_a_prompt_as_root() {
    let sshd = Sshd::with_users("PasswordAuthentication no\nKbdInteractiveAuthentication yes").await;
    assert_works(&with_password(&sshd, PASSWORD)).await;
    assert_eq!(sshd.logged("Accepted keyboard-interactive"), 1);
    assert_fails(&with_password(&sshd, "wrong s3cret"), Refused, &["refused the password"]).await;
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_server_may_want_both_a_key_and_a_password_in_either_order_as_root() {
    for methods in ["publickey,password", "password,publickey"] {
        let sshd = Sshd::with_users(&format!("AuthenticationMethods {methods}")).await;
        let both = Target { password: Some(PASSWORD.into()), ..sshd.target_as("admin") };
        Session::connect(&both).await.unwrap().reconnect(None).await.unwrap();
        assert_fails(&sshd.target_as("admin"), Refused, &["it accepts password"]).await;
    }
}
