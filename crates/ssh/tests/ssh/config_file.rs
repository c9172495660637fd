//! Taking settings from `~/.ssh/config`.

use glebe_core::ErrorKind::{Invalid, Refused};
use glebe_ssh::Target;

use crate::support::{Sshd, assert_fails, assert_works, with_args};

const CONFIG: &str = "client/.ssh/config";

/// The options that lead to `sshd`.
fn way_to(sshd: &Sshd) -> String {
    let (port, user, key) = (sshd.port, sshd.user(), sshd.path("key"));
    format!("  HostName 127.0.0.1\n  port={port} # ours\n  User \"{user}\"\n  IdentityFile {}\n", key.display())
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn the_first_block_that_matches_wins() {
    let sshd = Sshd::start("").await;
    let others = "Host spine*\n  User wrong\nHost * !leaf1\n  User wrong\nMatch user other\n  User wrong\n";
    let rest = "  SendEnv LANG\nHost *\n  User wrong\n";
    sshd.write(CONFIG, &format!("# Mine\n{others}\nHost server leaf?\n{}{rest}", way_to(&sshd)).replace('\n', "\r\n"));
    assert_works(&sshd.bare("leaf1")).await;
    let own_user = Target { user: Some("stranger".into()), ..sshd.bare("leaf1") };
    assert_fails(&own_user, Refused, &[&format!("leaf1 at {} as `stranger`", sshd.named())]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn other_files_can_be_included_or_named() {
    let sshd = Sshd::start("").await;
    sshd.write(CONFIG, "Include absent conf.d/*.conf\n");
    sshd.write("client/.ssh/conf.d/0.conf.old", "User wrong\n");
    sshd.write("client/.ssh/conf.d/a.conf", &way_to(&sshd));
    sshd.write("client/.ssh/conf.d/b.conf", "User wrong\n");
    assert_works(&sshd.bare("127.0.0.9")).await;
    sshd.write(CONFIG, "Port none\n");
    assert_works(&with_args(sshd.bare("127.0.0.9"), "-F ~/.ssh/conf.d/a.conf")).await;
    assert_works(&with_args(sshd.target(), "-F none")).await;
    assert_fails(&with_args(sshd.target(), "-F ~/absent"), Invalid, &["client/absent does not exist"]).await;
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_jump_host_has_its_own_block() {
    let (inner, jump) = (Sshd::start("").await, Sshd::start("").await);
    let bastion = format!("{}  StrictHostKeyChecking accept-new\n  ProxyJump none\n", way_to(&jump));
    inner.write(CONFIG, &format!("Host bastion\n{bastion}Match all\n  ProxyJump bastion\n"));
    assert_works(&inner.target()).await;
    assert_eq!(jump.connections(), 1);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn mistakes_in_the_file_are_errors() {
    let sshd = Sshd::start("").await;
    let cases = [
        ("\nPort twenty\n", "config:2: the SSH option `Port` must be"),
        ("Include config\n", "includes itself"),
        ("ProxyJump 127.0.0.1\n", "form a loop"),
    ];
    for (text, complaint) in cases {
        sshd.write(CONFIG, text);
        assert_fails(&sshd.target(), Invalid, &[complaint]).await;
    }
}
