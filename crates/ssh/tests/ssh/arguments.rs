//! Reading `ansible_ssh_common_args`.

use std::time::Duration;

use glebe_core::ErrorKind;
use glebe_ssh::{Agent, HostKeyCheck, Proxy, Target};

use crate::support::{assert_error, with_args};

fn leaf() -> Target {
    Target::new("leaf1")
}

fn hop(user: Option<&str>, host: &str, port: Option<u16>) -> Target {
    Target { user: user.map(Into::into), port, ..Target::new(host) }
}

fn proxied(proxy: Proxy) -> Target {
    Target { proxy: Some(proxy), ..leaf() }
}

#[track_caller]
fn assert_reads(cases: impl IntoIterator<Item = (&'static str, Target)>) {
    for (args, expected) in cases {
        assert_eq!(format!("{:?}", with_args(leaf(), args)), format!("{expected:?}"), "{args}");
    }
}

#[test]
fn options_fill_their_fields() {
    assert_reads([
        ("", leaf()),
        ("-qCp2222 -l admin", hop(Some("admin"), "leaf1", Some(2222))),
        ("-oport=2222 -o 'User admin' -o 'Port = 1'", hop(Some("admin"), "leaf1", Some(2222))),
        ("-i '~/my key' -o IdentityFile=b", Target { key_files: vec!["~/my key".into(), "b".into()], ..leaf() }),
        ("-o 'UserKnownHostsFile=a none'", Target { known_hosts: vec!["a".into(), "/dev/null".into()], ..leaf() }),
        ("-o StrictHostKeyChecking=ask", Target { host_key_check: Some(HostKeyCheck::Strict), ..leaf() }),
        ("-o ConnectTimeout=90", Target { connect_timeout: Some(Duration::from_secs(90)), ..leaf() }),
        ("-o ConnectTimeout=2m", Target { connect_timeout: Some(Duration::from_secs(120)), ..leaf() }),
        ("-o IdentityAgent=none", Target { agent: Some(Agent::None), ..leaf() }),
        ("-o IdentityAgent=~/sock", Target { agent: Some(Agent::Socket("~/sock".into())), ..leaf() }),
        ("-o IdentityAgent=${SOCK}", Target { agent: Some(Agent::Variable("SOCK".into())), ..leaf() }),
        ("-C -o ControlMaster=auto -o ControlPersist=60s\n-o ServerAliveInterval=30 -tt", leaf()),
        ("-o HostKeyAlgorithms=+ssh-rsa -o PreferredAuthentications=password", leaf()),
    ]);
}

#[test]
fn jump_hosts_are_recognised_however_they_are_spelt() {
    let jump = |hops: &[Target]| proxied(Proxy::Jump(hops.into()));
    let keyed = Target { key_files: vec!["k".into()], ..hop(Some("me"), "gate", Some(2)) };
    assert_reads([
        (
            "-J me@gate:2,[::1]:3,::1",
            jump(&[hop(Some("me"), "gate", Some(2)), hop(None, "::1", Some(3)), hop(None, "::1", None)]),
        ),
        ("-o ProxyJump=ssh://me@corp@gate", jump(&[hop(Some("me@corp"), "gate", None)])),
        ("-o ProxyJump=none -J gate", proxied(Proxy::Direct)),
        (r#"-o ProxyCommand="ssh -W %h:%p -q me@gate""#, jump(&[hop(Some("me"), "gate", None)])),
        (r#"-o 'ProxyCommand ssh gate -l me -p 2 -i k -W "[%h]:%p"'"#, jump(&[keyed])),
    ]);
}

#[test]
fn other_proxy_commands_are_left_to_the_shell() {
    for command in [
        "nc -X 5 -x proxy:1080 %h %p",
        "ssh gate nc %h %p",
        "ssh -W %h:22 gate",
        "ssh -W %h:%p %r@gate",
        "ssh -W %h:%p $USER@gate",
        "ssh -W %h:%p -o PKCS11Provider=card.so gate",
    ] {
        let proxy = with_args(leaf(), &format!("-o 'ProxyCommand={command}'")).proxy;
        assert!(matches!(&proxy, Some(Proxy::Command(kept)) if kept == command), "{command}: {proxy:?}");
    }
}

#[test]
fn a_field_that_is_set_wins() {
    let target = Target { host_key_check: Some(HostKeyCheck::Strict), ..hop(Some("admin"), "leaf1", Some(22)) };
    let after = with_args(target.clone(), "-p 1 -l other -o StrictHostKeyChecking=no");
    assert_eq!(format!("{after:?}"), format!("{target:?}"));
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let cases = [
        ("-L 80:web:80", "`-L` is not supported"),
        ("-o StrictHostKeyCheking=no", "Did you mean `StrictHostKeyChecking`?"),
        ("-o Ciphers=aes256-ctr", "`Ciphers` is not supported"),
        ("-o StrictHostKeyChecking=maybe", "must be yes, accept-new or no, not `maybe`"),
        ("-p 0", "`Port` must be a port"),
        ("-o ConnectTimeout=-1", "a number of seconds"),
        ("-o User=", "`User` needs a value"),
        ("-i", "`-i` needs a value"),
        ("-J gate:ssh", "[user@]host[:port]"),
        ("-J me:s3cret@gate", "[user@]host[:port]"),
        ("-o ProxyCommand=nc %h %p", "`%h` among the SSH arguments is not an option"),
        ("-o 'ProxyCommand=s3cret", "unclosed quote"),
    ];
    for (args, complaint) in cases {
        let mut target = leaf();
        assert_error(
            &target.apply_ssh_args(&format!("-l admin {args}")).unwrap_err(),
            ErrorKind::Invalid,
            &[complaint],
        );
        assert_eq!(target.user, None, "{args}");
    }
}
