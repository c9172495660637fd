//! How the provider's process starts and ends.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::project::{Project, assert_contains, eventually, toy_provider};

const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

crate::on_both_clients!(the_provider_exits_when_asked_and_leaves_no_socket);

fn the_provider_exits_when_asked_and_leaves_no_socket(project: &Project) {
    project.declare_box("");
    let output = project.command("plan").env("TF_LOG", "debug").output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert_contains(&log, "plugin process exited");
    assert!(!log.contains("failed to exit gracefully"), "{log}");
    assert_eq!(project.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn the_provider_exits_when_its_client_vanishes() {
    let mut provider = Command::new(toy_provider()).env_clear().envs([COOKIE]).stdout(Stdio::piped()).spawn().unwrap();
    let mut handshake = String::new();
    BufReader::new(provider.stdout.take().unwrap()).read_line(&mut handshake).unwrap();
    let socket = Path::new(handshake.split('|').nth(3).unwrap());

    drop(UnixStream::connect(socket).unwrap());
    if !eventually(|| provider.try_wait().unwrap().is_some()) {
        provider.kill().unwrap();
    }
    assert!(provider.wait().unwrap().success());
    assert!(!socket.parent().unwrap().exists());
}

#[test]
fn the_provider_refuses_to_start_for_anyone_but_a_suitable_client() {
    let cases: [(&[_], _); 4] = [
        (&[], "NotLaunchedByClient"),
        (&[(COOKIE.0, "guess")], "NotLaunchedByClient"),
        (&[COOKIE, ("PLUGIN_PROTOCOL_VERSIONS", "4,5")], "UnsupportedProtocol"),
        (&[COOKIE, ("PLUGIN_CLIENT_CERT", "not PEM")], "Tls"),
    ];
    for (environment, error) in cases {
        let output = Command::new(toy_provider()).env_clear().envs(environment.iter().copied()).output().unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stderr), error);
        assert!(output.stdout.is_empty() && !output.status.success(), "{error}");
    }
}
