//! Connections that cannot be made, break, or are made again.

use std::time::Duration;

use glebe_core::ErrorKind::{Invalid, Refused, Unanswered, Unreachable};
use glebe_ssh::{HostKeyCheck, Session, Target};
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::Instant;

use crate::support::{Relay, Sshd, assert_error, assert_fails, assert_works, eventually, fingerprint, printed};

fn on_port(sshd: &Sshd, port: u16) -> Target {
    Target { port: Some(port), host_key_check: Some(HostKeyCheck::Off), ..sshd.target() }
}

/// Starts a long script, calls `disturb` while it runs, and returns the error.
async fn disturbed(sshd: &Sshd, session: &Session, disturb: impl FnOnce()) -> glebe_core::Error {
    let began = sshd.path("began");
    let script = format!(": >{}; while echo; do sleep 0.05; done", began.display());
    let (result, ()) = tokio::join!(session.run(&script, b""), async {
        eventually("the script begins", || began.exists()).await;
        disturb();
    });
    result.unwrap_err()
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_closed_port_is_unreachable() {
    let sshd = Sshd::start("").await;
    let unlistening = TcpSocket::new_v4().unwrap();
    unlistening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let port = unlistening.local_addr().unwrap().port();
    assert_fails(&on_port(&sshd, port), Unreachable, &[&format!("127.0.0.1 port {port}"), "refused"]).await;
}

#[tokio::test(start_paused = true)]
#[ignore = "needs sshd"]
async fn a_mute_port_times_out() {
    let sshd = Sshd::start("").await;
    let mute = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let target = on_port(&sshd, mute.local_addr().unwrap().port());
    assert_fails(&target, Unreachable, &["no answer within 10s"]).await;
    assert_fails(&Target { connect_timeout: Some(Duration::from_secs(2)), ..target }, Unreachable, &["within 2s"])
        .await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_server_that_sheds_connections_is_tried_again_for_a_while() {
    let sshd = Sshd::start("").await;
    assert_works(&on_port(&sshd, Relay::start(sshd.port, 2).await.port)).await;
    let always = Relay::start(sshd.port, usize::MAX).await;
    assert_fails(&on_port(&sshd, always.port), Unreachable, &["closed before keys were exchanged"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn servers_with_a_narrow_choice_of_algorithms_work() {
    let sshd = Sshd::start("").await;
    for config in [
        "KexAlgorithms ecdh-sha2-nistp256\nCiphers aes256-gcm@openssh.com",
        "KexAlgorithms diffie-hellman-group14-sha256\nCiphers aes128-ctr\nMACs hmac-sha2-256",
    ] {
        sshd.configure(config);
        assert_works(&sshd.target()).await;
    }
    sshd.configure("Ciphers 3des-cbc");
    assert_fails(&sshd.target(), Refused, &["none of these algorithms", "3des-cbc"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_cut_connection_is_unanswered_and_can_be_made_again() {
    let sshd = Sshd::start("").await;
    let relay = Relay::start(sshd.port, 0).await;
    let session = Session::connect(&on_port(&sshd, relay.port)).await.unwrap();
    let error = disturbed(&sshd, &session, || relay.cut()).await;
    assert_error(&error, Unanswered, &[&format!("lost 127.0.0.1 port {}", relay.port), "closed"]);
    assert!(session.is_closed());
    assert_error(&session.run("true", b"").await.unwrap_err(), Unanswered, &["lost"]);
    assert_eq!(printed(&session.reconnect(None).await.unwrap(), "echo back").await, "back");
    session.close().await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_silent_peer_is_noticed_in_fifteen_seconds() {
    let sshd = Sshd::start("").await;
    let relay = Relay::start(sshd.port, 0).await;
    let session = Session::connect(&on_port(&sshd, relay.port)).await.unwrap();
    let mut silenced = Instant::now();
    let silence = || {
        relay.silence();
        tokio::time::pause();
        silenced = Instant::now();
    };
    assert_error(&disturbed(&sshd, &session, silence).await, Unanswered, &["stopped answering"]);
    assert!((10..=18).contains(&silenced.elapsed().as_secs()), "{:?}", silenced.elapsed());
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_reconnection_follows_the_machine_to_another_address() {
    let mut sshd = Sshd::start("").await;
    sshd.listen("127.0.0.2", sshd.port).await;
    let session = Session::connect(&sshd.target()).await.unwrap();
    let moved = session.reconnect(Some("127.0.0.2")).await.unwrap();
    let again = moved.reconnect(None).await.unwrap();
    assert!(printed(&again, "echo $SSH_CONNECTION").await.ends_with(&format!(" 127.0.0.2 {}", sshd.port)));
    assert_eq!(sshd.connections(), 3);
    assert_error(&session.reconnect(Some("10.0.0.1/24")).await.unwrap_err(), Invalid, &["not a host name"]);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_reconnection_refuses_another_machine_even_when_checking_is_off() {
    let (sshd, mut other) = (Sshd::start("").await, Sshd::start("").await);
    other.authorize(&sshd.path("key"));
    other.listen("127.0.0.2", sshd.port).await;
    let session = Session::connect(&on_port(&sshd, sshd.port)).await.unwrap();
    let error = session.reconnect(Some("127.0.0.2")).await.unwrap_err();
    assert_error(&error, Refused, &["another machine answers at 127.0.0.2", &fingerprint(&other.path("host_key"))]);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn closing_or_dropping_hangs_up() {
    let sshd = Sshd::start("").await;
    Session::connect(&sshd.target()).await.unwrap().close().await;
    eventually("a farewell", || sshd.logged("Received disconnect") == 1).await;
    drop(Session::connect(&sshd.target()).await.unwrap());
    eventually("a hang-up", || sshd.logged("Connection closed by") == 1).await;
}
