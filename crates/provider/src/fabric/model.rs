//! The schema of `glebe_fabric`, and what its configuration asks for. Its doc comments are the reference page.

use glebe_core::CancellationToken;
use glebe_fabric::apply::{Options, author, time_limit};
use glebe_tfplugin::{Attr, Result, block};

use super::engine::Source;
use crate::changes::Changes;
use crate::values::Reader;

block! {
    /// SONiC switches, made to match an Ansible inventory as `glebe fabric apply` does: one first and then in batches,
    /// each verified or rolled back. It needs no site, but one that is configured must answer.
    ///
    /// A plan shows both edits of the inventory and drift on the switches. Destroying it only forgets them.
    pub struct FabricModel {
        /// The inventory: a YAML or INI file, a folder, or the saved output of `ansible-inventory --list`.
        required inventory: String,
        /// The group of the switches. Defaults to the inventory's `fabric_group`, or else to `network`.
        optional group: String,
        /// Only the switches that match this Ansible pattern.
        optional limit: String,
        /// A file that holds a vault password, or a program that prints it. Those that `ansible.cfg` and Ansible's
        /// environment variables name are tried too.
        optional vault_password_file: String,
        /// More vault passwords, each as `LABEL@FILE` or `FILE`.
        optional vault_ids: Vec<Attr<String>>,
        /// Allows steps that interrupt traffic or touch the management port. Without it they are a plan error.
        optional allow_disruptive: bool,
        /// The BGP neighbours that need not come back, by address or interface, or `all`. It needs `allow_disruptive`.
        optional allow_peer_down: Vec<Attr<String>>,
        /// The switches that may be disrupted even if they are the last working path of a leaf or a server.
        optional allow_last_path: Vec<Attr<String>>,
        /// How many leaves change at a time, after the first. Defaults to 8.
        optional batch: i64,
        /// How long a switch waits for word from Glebe before it rolls back. Defaults to `"60s"`.
        optional rollback_after: String,
        /// How long a changed switch may take to accept a new connection and bring its peerings back. Defaults to
        /// `"60s"`.
        optional verify_timeout: String,
        /// How long one of SONiC's commands may run. Defaults to `"30m"`.
        optional command_timeout: String,
        /// The names of its switches.
        computed switches: Vec<String>,
        /// What the last refresh found to differ between the inventory and the switches.
        computed differences: Vec<String>,
        /// What this plan will do, by impact. Empty after a refresh.
        computed planned_changes: Changes,
    }
}

impl FabricModel {
    /// Which switches are meant, if that is known.
    pub(super) fn source(&self) -> Option<Source> {
        let is_known = !self.group.is_unknown() && !self.limit.is_unknown() && !self.vault_password_file.is_unknown();
        let is_known = is_known && !self.vault_ids.is_unknown() && !self.vault_ids.items().iter().any(Attr::is_unknown);
        let (limit, vault_password_file) =
            (self.limit.known().cloned(), self.vault_password_file.known().map(Into::into));
        self.inventory.known().filter(|_| is_known).map(|path| Source {
            inventory: path.into(),
            group: self.group.known().cloned(),
            limit,
            vault_password_file,
            vault_ids: self.vault_ids.items().iter().filter_map(Attr::known).cloned().collect(),
        })
    }

    /// What is not known yet counts as left out.
    pub(super) fn options(&self, cancel: &CancellationToken) -> Result<Options> {
        let mut reader = Reader::default();
        let mut limit = |name, attr: &Attr<String>, default: &str| {
            let text = attr.known().map_or(default, String::as_str).into();
            reader
                .parse(name, &text, |text: &String| time_limit(text).map_err(|error| error.to_string()))
                .unwrap_or_default()
        };
        let lease = limit("rollback_after", &self.rollback_after, Options::LEASE);
        let verify_timeout = limit("verify_timeout", &self.verify_timeout, Options::VERIFY_TIMEOUT);
        let command_timeout = limit("command_timeout", &self.command_timeout, Options::COMMAND_TIMEOUT);
        let batch = reader.parse("batch", &self.batch, |&count| {
            usize::try_from(count).ok().filter(|&count| count > 0).ok_or_else(|| format!("{count} is less than 1"))
        });
        let peers_that_may_drop = reader.each("allow_peer_down", &self.allow_peer_down, |peer| Ok(peer.to_owned()));
        if !peers_that_may_drop.is_empty() && self.forbids_disruption() {
            reader.fault("allow_peer_down", "it needs `allow_disruptive = true`");
        }
        let last_paths = reader.each("allow_last_path", &self.allow_last_path, |name| Ok(name.to_owned()));
        let (batch, author, cancel) =
            (batch.or(Options::BATCH.parse().ok()).unwrap_or(1), author(None), cancel.clone());
        reader.finish().map(|_| Options {
            batch,
            lease,
            verify_timeout,
            command_timeout,
            peers_that_may_drop,
            last_paths,
            author,
            cancel,
        })
    }

    pub(super) fn forbids_disruption(&self) -> bool {
        matches!(self.allow_disruptive, Attr::Null | Attr::Known(false))
    }
}
