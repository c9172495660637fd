//! The caps on connections, on unfinished bodies, and on the work of one request.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use super::{claim, new_vm, with};
use crate::support::{Zone, eventually};

fn connect(zone: &Zone) -> TcpStream {
    let line = TcpStream::connect(zone.own_url.trim_start_matches("http://")).unwrap();
    line.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    line
}

#[track_caller]
fn await_close(mut line: &TcpStream) {
    let ended = line.read_to_end(&mut Vec::new());
    assert!(ended.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::ConnectionReset), "{ended:?}");
}

fn begin_body(zone: &Zone, length: usize) -> TcpStream {
    let (mut line, token) = (connect(zone), &zone.token);
    let head = format!("POST /v1/zones/select HTTP/1.1\r\nhost: z\r\nauthorization: Bearer {token}\r\n");
    write!(line, "{head}expect: 100-continue\r\ncontent-length: {length}\r\n\r\n").unwrap();
    // It is sent once the body is being read.
    line.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    line
}

#[test]
fn idle_connections_make_way_and_a_request_does_not() {
    let zone = Zone::after_shell("ulimit -n 128", "z", "");
    let body = claim(1, 1).to_string();
    let mut busy = begin_body(&zone, body.len());
    let idle: Vec<_> = (0..200).map(|_| connect(&zone)).collect();
    assert_eq!(zone.health().0, 200);
    await_close(&idle[0]);
    let mut status = [0; 12];
    busy.write_all(body.as_bytes()).and_then(|()| busy.read_exact(&mut status)).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    assert_eq!(zone.log().matches("connections are being turned away").count(), 1);
}

#[test]
fn the_limit_on_files_is_raised() {
    let zone = Zone::after_shell("ulimit -Sn 64 && ulimit -Hn 900", "z", "");
    zone.get("/whoami");
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", zone.pid().as_raw_nonzero())).unwrap();
    let files = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    assert_eq!(files.split_whitespace().next(), Some("900"));
}

#[test]
fn a_connection_that_brings_no_request_is_closed() {
    let zone = Zone::start("z", "");
    let lines = ["", "GET /healthz HTTP/1.1\r\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"].map(|start| {
        let mut line = connect(&zone);
        line.write_all(start.as_bytes()).map(|()| line).unwrap()
    });
    lines.iter().for_each(await_close);
}

#[test]
fn unfinished_bodies_share_a_fixed_room_and_leave_small_ones_alone() {
    let zone = Zone::start("z", "");
    let almost = vec![b' '; (1 << 20) - 1];
    let unfinished: Vec<_> = (0..48)
        .map(|_| {
            let mut line = begin_body(&zone, almost.len() + 1);
            // One that is refused may be closed before all is sent.
            line.write_all(&almost).ok();
            line
        })
        .collect();
    eventually("all beyond 32 MiB to be refused", || zone.log().matches(r#""status":429"#).count() >= 16);
    zone.expect(200, "POST /zones/select", claim(1, 1));
    drop(unfinished);
    let large = new_vm("db", json!({ "cloud_init": { "user_data": "#".repeat(900_000) } }));
    eventually("the room to be free", || zone.call("PUT /vms/v", &large).1["code"] == "no_room");
}

#[test]
fn a_request_cannot_ask_for_any_amount_of_work() {
    let zone = Zone::start("z", "");
    let nics = |count| (0..count).map(|n| json!({ "name": format!("nic{n}") })).collect::<Vec<_>>();
    let select = |spec| with(claim(1, 1), "vm", new_vm("db", spec)["spec"].take());
    zone.expect(200, "POST /zones/select", select(json!({ "nics": nics(64), "description": "d".repeat(5000) })));
    let cases = [
        (json!({ "nics": nics(65) }), "more than 64 entries in `nics`"),
        (json!({ "nics": [{ "name": "a", "port": { "groups": vec!["g"; 65] } }] }), "more than 64 entries in `groups`"),
        (json!({ "os_type": "x".repeat(1025) }), "more than 1024 bytes in `os_type`"),
        (json!({ "tags": ["x".repeat(1025)] }), "more than 1024 bytes in `tags`"),
    ];
    for (spec, words) in cases {
        let fault = zone.expect(400, "POST /zones/select", select(spec));
        assert!(fault["message"].as_str().unwrap().contains(words), "{fault}");
    }
}
