//! Jump hosts and proxy commands.

use futures_util::future::join_all;
use glebe_core::ErrorKind::{Invalid, Refused, Unreachable};
use glebe_ssh::{Proxy, Session, Target};

use crate::support::{
    PASSWORD, Relay, Sshd, assert_error, assert_fails, assert_works, bulk, eventually, printed, public_key, with_args,
};

const KNOWN_HOSTS: &str = "client/.ssh/known_hosts";

/// A server that knows the client of `inner`, and is known to it.
async fn jump_host_for(inner: &Sshd, config: &str) -> Sshd {
    let jump = Sshd::start(config).await;
    jump.authorize(&inner.path("key"));
    inner.append(KNOWN_HOSTS, &jump.read(KNOWN_HOSTS));
    jump
}

fn spelt(jump: &Sshd) -> String {
    format!("{}@127.0.0.1:{}", jump.user(), jump.port)
}

fn behind(inner: &Sshd, jump: &Sshd) -> Target {
    with_args(inner.target(), &format!("-J {}", spelt(jump)))
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_chain_is_followed_in_order() {
    let inner = Sshd::start("").await;
    let far = jump_host_for(&inner, &format!("PermitOpen 127.0.0.1:{}", inner.port)).await;
    let near = jump_host_for(&inner, &format!("PermitOpen 127.0.0.1:{}", far.port)).await;
    let target = with_args(inner.target(), &format!("-o ProxyJump={},{}", spelt(&near), spelt(&far)));
    let (session, input) = (Session::connect(&target).await.unwrap(), bulk());
    assert!(session.run("cat", &input).await.unwrap().stdout == input);
    assert_eq!([&near, &far, &inner].map(Sshd::connections), [1, 1, 1]);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn many_targets_cost_the_jump_host_one_login() {
    let inner = Sshd::start("").await;
    let jump = jump_host_for(&inner, "").await;
    let command = format!("-o ProxyCommand=\"ssh -W %h:%p -q -p {} {}@127.0.0.1\"", jump.port, jump.user());
    let target = with_args(inner.target(), &command);
    let sessions: Vec<_> =
        join_all((0..24).map(|_| Session::connect(&target))).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(printed(&sessions[23].reconnect(None).await.unwrap(), "echo hello").await, "hello");
    assert_eq!((jump.connections(), inner.connections()), (1, 25));
    drop(sessions);
    eventually("the jump host is left", || jump.logged("Transferred:") == 1).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_refusal_by_the_jump_host_is_shared_but_not_remembered() {
    let inner = Sshd::start("").await;
    let jump = jump_host_for(&inner, "PubkeyAcceptedAlgorithms rsa-sha2-512").await;
    let target = behind(&inner, &jump);
    for result in join_all((0..20).map(|_| Session::connect(&target))).await {
        let parts = [format!("jump host of {}", inner.named()), format!("cannot log in to {}", jump.named())];
        assert_error(&result.unwrap_err(), Refused, &[&parts[0], &parts[1]]);
    }
    assert_eq!(jump.connections(), 1);
    jump.configure("");
    assert_works(&target).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_lost_jump_host_is_connected_to_again() {
    let inner = Sshd::start("").await;
    let jump = jump_host_for(&inner, "").await;
    let relay = Relay::start(jump.port, 0).await;
    inner.append(KNOWN_HOSTS, &format!("[127.0.0.1]:{} {}", relay.port, public_key(&jump.path("host_key"))));
    let target = with_args(inner.target(), &format!("-J {}@127.0.0.1:{}", jump.user(), relay.port));
    let session = Session::connect(&target).await.unwrap();
    relay.cut();
    eventually("the session ends", || session.is_closed()).await;
    assert_eq!(printed(&session.reconnect(None).await.unwrap(), "echo back").await, "back");
    assert_eq!(jump.connections(), 2);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_jump_host_that_will_not_forward_says_so() {
    let inner = Sshd::start("").await;
    let jump = jump_host_for(&inner, "AllowTcpForwarding no").await;
    assert_fails(&behind(&inner, &jump), Unreachable, &[&inner.named(), &jump.named(), "does not allow forwarding"])
        .await;
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_jump_host_gets_neither_the_leniency_nor_the_password_of_its_target_as_root() {
    let (inner, jump) = (Sshd::start("").await, Sshd::with_users("").await);
    let args = format!("-o StrictHostKeyChecking=no -J admin@127.0.0.1:{}", jump.port);
    let target = Target { password: Some(PASSWORD.into()), ..with_args(inner.target(), &args) };
    assert_fails(&target, Refused, &[&format!("the host key of {} is unknown", jump.named())]).await;
    inner.append(KNOWN_HOSTS, &jump.read(KNOWN_HOSTS));
    assert_fails(&target, Refused, &["refused the key"]).await;
    assert_eq!(jump.logged("password"), 0);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn any_other_proxy_command_runs_as_a_process() {
    let sshd = Sshd::start("").await;
    let serve = shlex::try_join(sshd.command().iter().map(String::as_str)).unwrap();
    let script = sshd.write("proxy.sh", &format!("cd \"${{0%/*}}\"; echo \"$@\" >>asked; exec {serve}"));
    let target = with_args(sshd.target(), &format!("-o 'ProxyCommand=sh {} %h \"%p\" %r 100%%'", script.display()));
    let session = Session::connect(&target).await.unwrap();
    assert_eq!(printed(&session.reconnect(Some("127.0.0.2")).await.unwrap(), "echo hello").await, "hello");
    let asked = |host| format!("{host} {} {} 100%\n", sshd.port, sshd.user());
    assert_eq!((sshd.read("asked"), sshd.connections()), (asked("127.0.0.1") + &asked("127.0.0.2"), 0));
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_proxy_command_that_fails_is_heard_but_not_quoted() {
    let sshd = Sshd::start("").await;
    let proxy = Some(Proxy::Command("sh -c 'echo no route >&2; exit 9' s3cret".into()));
    assert_fails(&Target { proxy, ..sshd.target() }, Unreachable, &[&sshd.named(), "status: 9", "no route"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn names_that_mean_something_to_a_shell_never_reach_one() {
    let sshd = Sshd::start("").await;
    let target = Target { proxy: Some(Proxy::Command("true %h %r".into())), ..sshd.target() };
    for name in ["a;b", "$(b)", "a b", "a'b", "-oOption", "a\nb"] {
        assert_fails(&Target { host: name.into(), ..target.clone() }, Invalid, &["is not a host name"]).await;
        assert_fails(&Target { user: Some(name.into()), ..target.clone() }, Invalid, &["cannot safely stand for %r"])
            .await;
    }
}
