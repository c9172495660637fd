//! Drafts `aaa`.

use std::cmp::Reverse;

use super::fields::{number, switch, texts, unless, words};
use crate::configdb::{ConfigDb, Row, text};
use crate::import::yaml::{Map, Node};

pub fn aaa(db: &ConfigDb) -> Option<Node> {
    let methods = |duty, default| texts(db.get("AAA", duty, "login").filter(|all| *all != default)?.split(','));
    let section = Map::default()
        .needs("login", methods("authentication", "local"))
        .needs("failthrough", switch(db.get("AAA", "authentication", "failthrough") == Some("True")))
        .needs("authorization", methods("authorization", "local"))
        .needs("accounting", methods("accounting", "default"))
        .needs("tacacs", service(db, "TACPLUS", ("tcp_port", "49")))
        .needs("radius", service(db, "RADIUS", ("auth_port", "1812")));
    db.row("AAA", "authentication").map(|_| Node::Map(section))
}

fn service(db: &ConfigDb, table: &str, (port, usual_port): (&str, &str)) -> Option<Node> {
    let is_managed_apart = db.get("MGMT_VRF_CONFIG", "vrf_global", "mgmtVrfEnabled") == Some("true");
    let unusual = |row: &Row, field, usual| unless(row, field, usual).and(number(row, field));
    let server = |(address, row): (&str, &Row)| {
        let is_apart = text(row, "vrf") == Some("mgmt");
        Map::default()
            .with("address", Node::text(address))
            .with("port", unusual(row, port, usual_port))
            .with("passkey", words(row, "passkey"))
            .with("vrf", (is_apart != is_managed_apart).then(|| Node::text(if is_apart { "mgmt" } else { "default" })))
            .node()
    };
    let mut servers: Vec<_> = db.table(&format!("{table}_SERVER")).collect();
    servers.sort_by_key(|(_, row)| Reverse(text(row, "priority").and_then(|it| it.parse::<u8>().ok())));
    let shared = db.row(table, "global")?;
    Map::default()
        .with("passkey", words(shared, "passkey")?)
        .with("servers", Node::list(servers.into_iter().filter_map(server)))
        .with("auth_type", unless(shared, "auth_type", "pap"))
        .with("timeout", unusual(shared, "timeout", "5"))
        .node()
}
