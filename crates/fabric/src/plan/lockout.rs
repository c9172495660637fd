//! Foresees whether the planned ACLs would refuse a new SSH connection from where ours comes.
//!
//! Edgecore does not say whether Extended CACL or the CTRLPLANE tables come first, so a drop in either is a lockout.

use std::net::IpAddr;

use glebe_inventory::Diagnostic;
use ipnet::IpNet;

use crate::configdb::{ConfigDb, Row, text};
use crate::image::Image;
use crate::intent::{Action, CaclRule, Intent, Protocol};
use crate::observed::{Client, Observed};
use crate::render::control_plane::OTHERWISE;

pub(super) fn check(intent: &Intent, image: Image, observed: &Observed, db: &ConfigDb) -> Option<Diagnostic> {
    let Some(client) = observed.client else {
        let unknown =
            "the switch did not say where our connection comes from, so the ACLs were not checked for a lockout";
        return Some(Diagnostic::warning(unknown));
    };
    let lockout =
        |cause: &str| Diagnostic::error(format!("{cause} would shut out SSH from {}, our own address", client.address));
    let extended = intent.cacl.iter().flatten().find(|rule| applies(rule, client));
    if let Some(rule) = extended.filter(|rule| rule.action == Some(Action::Drop)) {
        let hint = format!("Put `{{protocol: tcp, port: {}, source: {}}}` before it.", client.port, client.address);
        return Some(lockout("this rule").at(&rule.port.origin).with_hint(hint));
    }
    // Rules that Glebe does not manage may let us in; the new connection will tell.
    let unmanaged = super::acl::on_file(observed).filter(|_| intent.cacl.is_none() && image.has_extended_cacl());
    let opens_ssh = |rule: &str| rule.contains(&format!("--dport {} ", client.port)) && rule.ends_with("ACCEPT");
    let may_be_let_in =
        extended.is_some() || unmanaged.is_some_and(|rules| rules.labelled().any(|(_, rule)| opens_ssh(rule)));
    let hint = format!("Accept it in `cacl`: `{{protocol: tcp, port: {}, source: {}}}`.", client.port, client.address);
    match control_plane(db, client) {
        Verdict::Dropped(rule) => Some(lockout(&format!("ACL_RULE|{rule}")).with_hint(hint)),
        Verdict::Unlisted if !may_be_let_in => {
            Some(lockout("the drop that follows every CTRLPLANE rule").with_hint(hint))
        }
        Verdict::Unlisted | Verdict::Accepted => None,
    }
}

fn applies(rule: &CaclRule, client: Client) -> bool {
    rule.protocol == Protocol::Tcp
        && (rule.port.0..=rule.port.1).contains(&client.port.into())
        && rule.source.as_ref().is_none_or(|source| source.contains(&client.address))
}

enum Verdict<'a> {
    Accepted,
    Dropped(&'a str),
    /// No rule matches, and there are rules.
    Unlisted,
}

fn field<'a>(row: &'a Row, name: &str) -> Option<&'a str> {
    text(row, name).or_else(|| text(row, &name.to_lowercase()))
}

fn network(row: &Row, names: [&str; 2]) -> Option<IpNet> {
    let text = names.into_iter().find_map(|name| field(row, name))?;
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

fn has_port(rule: &Row, port: u16) -> bool {
    let ports = field(rule, "L4_DST_PORT").or_else(|| field(rule, "L4_DST_PORT_RANGE")).unwrap_or_default();
    let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
    first.parse().is_ok_and(|first| port >= first) && last.parse().is_ok_and(|last| port <= last)
}

/// Follows caclmgrd's own reading of the tables.
fn control_plane(db: &ConfigDb, client: Client) -> Verdict<'_> {
    let source = |rule: &Row| network(rule, ["SRC_IP", "SRC_IPV6"]);
    let address = |rule: &Row| source(rule).or_else(|| network(rule, ["DST_IP", "DST_IPV6"]));
    let mut verdict = Verdict::Accepted;
    for (name, table) in db.table("ACL_TABLE").filter(|(_, table)| text(table, "type") == Some("CTRLPLANE")) {
        let mut rules: Vec<_> = db.table("ACL_RULE").filter(|(key, _)| crate::configdb::head(key) == name).collect();
        // A table takes the family of its first address, and is skipped if it has none.
        let Some(is_ipv4) = rules.iter().find_map(|(_, rule)| address(rule)).map(|net| net.addr().is_ipv4()) else {
            continue;
        };
        verdict = Verdict::Unlisted;
        let mut services = table.get("services").into_iter().flat_map(|services| services.items());
        let covers_us = services.any(|service| match service.as_str() {
            "SSH" => client.port == 22,
            "EXTERNAL_CLIENT" => rules.iter().any(|(_, rule)| has_port(rule, client.port)),
            other => other == "ANY",
        });
        // These repeat caclmgrd's own drops, which our connection has passed.
        rules.retain(|(_, rule)| !name.starts_with(OTHERWISE) || source(rule).is_some());
        if !covers_us || is_ipv4 != client.address.is_ipv4() {
            continue;
        }
        // Priorities are compared as text.
        rules.sort_by_key(|(_, rule)| std::cmp::Reverse(field(rule, "PRIORITY")));
        if let Some((key, rule)) =
            rules.into_iter().find(|(_, rule)| source(rule).is_none_or(|net| net.contains(&client.address)))
        {
            return if field(rule, "PACKET_ACTION") == Some("ACCEPT") {
                Verdict::Accepted
            } else {
                Verdict::Dropped(key)
            };
        }
    }
    verdict
}
