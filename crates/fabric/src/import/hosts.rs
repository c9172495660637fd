//! The `hosts.yml` of an import: the switches, and how to reach them.
//!
//! Invariant: no password, and nothing else that came from a vault, is written in clear.

use std::collections::BTreeSet;

use glebe_inventory::Host;

use super::yaml::{Map, Node};
use crate::fabric::{DEFAULT_GROUP, GROUP_VARIABLE};

const SETTINGS: &str = "ansible_host ansible_ssh_host ansible_port ansible_ssh_port ansible_user ansible_ssh_user \
    ansible_private_key_file ansible_ssh_private_key_file ansible_become ansible_host_key_checking \
    ansible_ssh_host_key_checking ansible_timeout ansible_ssh_timeout ansible_ssh_args ansible_ssh_common_args \
    ansible_ssh_extra_args ansible_python_interpreter";
const PASSWORDS: &str = "ansible_password ansible_ssh_pass ansible_ssh_password ansible_become_password \
    ansible_become_pass ansible_sudo_pass";

/// An inventory file.
pub struct HostsFile {
    /// The YAML.
    pub text: String,
    /// The secret variables that it lacks, and that the user must supply.
    pub withheld: BTreeSet<&'static str>,
}

/// Lists switches under `group`, each with the connection variables of the host that it was read through, if any.
pub fn hosts_file(group: Option<&str>, switches: &[(&str, Option<Host<'_>>)]) -> HostsFile {
    let mut withheld = BTreeSet::new();
    let mut of_host = |host: Option<Host<'_>>| host.map(|host| variables(host, &mut withheld)).unwrap_or_default();
    let own: Vec<_> = switches.iter().map(|(_, host)| of_host(*host)).collect();

    let mut shared = own.first().filter(|_| own.len() > 1).cloned().unwrap_or_default();
    shared.retain(|variable| own.iter().all(|others| others.contains(variable)));
    let hosts = switches.iter().zip(own).map(|((name, _), own)| {
        ((*name).to_owned(), Node::Map(own.into_iter().filter(|variable| !shared.contains(variable)).collect()))
    });
    let (name, group) = (group.unwrap_or(DEFAULT_GROUP), Map::default().with("hosts", hosts.collect::<Map>().node()));
    shared.extend((name != DEFAULT_GROUP).then(|| (GROUP_VARIABLE.to_owned(), Node::text(name))));
    let group = group.with("vars", shared.into_iter().collect::<Map>().node());
    HostsFile { text: format!("---\n{}", Map::default().with(name, group.node()).document().text), withheld }
}

fn variables(host: Host<'_>, withheld: &mut BTreeSet<&'static str>) -> Vec<(String, Node)> {
    let names = SETTINGS.split(' ').map(|name| (name, false)).chain(PASSWORDS.split(' ').map(|name| (name, true)));
    let carry = |(name, is_password): (&'static str, bool)| {
        if let Some(envelope) = host.vault_text(name) {
            let lines: Vec<_> = envelope.trim().lines().map(str::trim).collect();
            return Some((name.to_owned(), Node::Vault(lines.join("\n"))));
        }
        // One that cannot be evaluated is overridden by an alias, or the login would have failed.
        let value = host.get(name).ok()??;
        let scalar = value.as_scalar().filter(|scalar| !scalar.text().is_empty())?;
        if is_password || scalar.is_secret() {
            withheld.insert(name);
            return None;
        }
        let is_flag = name == "ansible_become" || name.ends_with("_checking");
        let flag = scalar.as_bool().filter(|_| is_flag).map(Node::flag);
        Some((name.to_owned(), flag.or_else(|| Node::number(scalar.text())).unwrap_or(Node::text(scalar.text()))))
    };
    names.filter_map(carry).collect()
}
