//! The `sdn_port` block: what it asks for, what a plan shows of it, and what the state keeps.

use glebe_tfplugin::{Attr, Block, Context, Diagnostic, Path};
use glebe_vm::{Argument, FixedAddress, Port, PortSpec};

use super::cloud_init::address;
use super::model::{FixedIpBlock, PortBlock, VmModel};
use crate::provider::Glebe;
use crate::values::{Reader, inherit, leave_open, reorder, respell, shown, words};

impl PortBlock {
    /// Whether the user wants groups, if that is said.
    fn wants_groups(&self) -> Option<bool> {
        self.security_groups_enabled.known().copied().or(self.security_group_ids.is_known().then_some(true))
    }

    /// The one switch that holds a port to its MAC address and to its groups is on if either is wanted.
    fn wants_filter(&self) -> Option<bool> {
        match (self.wants_groups(), self.mac_learning.known()) {
            (Some(true), _) | (_, Some(false)) => Some(true),
            (Some(false), _) | (None, Some(true)) => Some(false),
            (None, None) => None,
        }
    }

    /// `reader` must stand in the NIC's block.
    pub(super) fn read(&self, reader: &mut Reader) -> PortSpec {
        let root = reader.block.as_ref().map(|nic| nic.attr("sdn_port"));
        reader.block.clone_from(&root);
        let mut spec = PortSpec { is_required: true, address: Some(None), ..PortSpec::default() };
        let groups = reader.set(Argument::PortSecurity, "security_group_ids", &self.security_group_ids);
        let security = Self { fixed_ip: Attr::Null, ..self.clone() };
        if security.has_unknowns() {
            reader.unknown.push(Argument::PortSecurity);
        } else {
            spec.filtered = self.wants_filter();
            spec.groups = groups.filter(|_| self.wants_groups() == Some(true));
        }
        if let Some(block) = self.fixed_ip.known() {
            reader.block = root.map(|root| root.attr("fixed_ip"));
            let ip = reader.parse("ip_address", &block.ip_address, |text| address(text));
            let subnet_id = block.subnet_id.known().cloned();
            spec.address = ip.filter(|_| !block.has_unknowns()).map(|ip| Some(FixedAddress { ip, subnet_id }));
        }
        if self.fixed_ip.is_unknown() || spec.address.is_none() {
            reader.unknown.push(Argument::PortAddress);
            spec.address = None;
        }
        spec
    }

    /// Fills in a configured block from the port as it is, or with unknowns where the plan may change that.
    pub(super) fn plan(&mut self, present: Option<&Self>, may_change: impl Fn(Argument) -> bool) {
        match present.filter(|_| !may_change(Argument::PortSecurity)) {
            Some(present) => inherit!(self, present, [security_groups_enabled, security_group_ids]),
            None => leave_open!(self, [security_groups_enabled, security_group_ids]),
        }
        let Some(block) = self.fixed_ip.known_mut() else { return };
        match present.and_then(|present| present.fixed_ip.known()).filter(|_| !may_change(Argument::PortAddress)) {
            Some(present) => inherit!(block, present, [subnet_id]),
            None => leave_open!(block, [subnet_id]),
        }
    }

    /// Takes the spelling of `prior` for what means the same.
    pub(super) fn respell(&mut self, prior: &Self) {
        self.security_group_ids = reorder(self.security_group_ids.clone(), &prior.security_group_ids);
        if let Some((block, prior)) = self.fixed_ip.known_mut().zip(prior.fixed_ip.known()) {
            block.ip_address = respell(block.ip_address.clone(), &prior.ip_address, address);
        }
    }

    /// This block brought up to date. What the one switch cannot show stays as it was written.
    pub(super) fn observed(&self, port: Option<&Port>) -> Self {
        let filtered = port.is_some_and(|port| port.filtered);
        let is_set_aside = self.wants_groups() == Some(false) && self.wants_filter() == Some(filtered);
        let groups = port.filter(|_| filtered).map_or(&[][..], |port| &port.groups);
        let fixed_ip = |old: &FixedIpBlock| FixedIpBlock {
            ip_address: respell(shown(port.and_then(|port| port.address)), &old.ip_address, address)
                .or(String::new().into()),
            subnet_id: port.and_then(|port| port.subnet_id.clone()).into(),
        };
        Self {
            security_groups_enabled: (filtered && !is_set_aside).into(),
            security_group_ids: match &self.security_group_ids {
                old @ Attr::Known(_) if is_set_aside => old.clone(),
                old => reorder(words(groups), old),
            },
            mac_learning: self.mac_learning,
            fixed_ip: self.fixed_ip.known().map(fixed_ip).into(),
        }
    }

    /// The block that an import reports. Reading fills it in.
    pub(super) fn imported(port: &Port) -> Self {
        Self { fixed_ip: port.fixed_address.map(|_| FixedIpBlock::default()).into(), ..Self::default() }
    }

    /// The argument to point at for `argument`, below the NIC's block at `nic`.
    pub(super) fn locate(&self, nic: &Path, argument: Argument) -> Path {
        let given = [
            ("security_group_ids", argument == Argument::PortSecurity && !self.security_group_ids.is_null()),
            ("security_groups_enabled", argument == Argument::PortSecurity && !self.security_groups_enabled.is_null()),
            ("mac_learning", argument == Argument::PortSecurity && !self.mac_learning.is_null()),
        ];
        match given.into_iter().find(|&(_, is_given)| is_given) {
            Some((name, _)) => nic.attr("sdn_port").attr(name),
            None if self.fixed_ip.is_known() => nic.attr("sdn_port").attr("fixed_ip").attr("ip_address"),
            None => nic.attr("name"),
        }
    }
}

/// Says where the one switch cannot do both things that a configuration asks of it.
pub(super) fn warn_of_conflicts(cx: &Context<Glebe>, config: &VmModel) {
    for (index, nic) in config.nic.items().iter().enumerate() {
        let Some((name, port)) = nic.name.known().zip(nic.sdn_port.known()) else { continue };
        let will_have_groups = port.wants_groups().or(port.security_group_ids.is_unknown().then_some(true));
        let (summary, advice) = match (will_have_groups, port.mac_learning.known()) {
            (Some(true), Some(true)) => (
                format!("NIC `{name}` cannot have `mac_learning`: its security groups win"),
                "The guest can use only its own MAC address. For others, set `security_groups_enabled = false`.",
            ),
            (Some(false), Some(false)) => (
                format!("NIC `{name}` is held to its MAC address, so security groups apply to it after all"),
                "A new port is then in the group `Default`. To let all traffic pass, leave `mac_learning` out.",
            ),
            _ => continue,
        };
        let detail = format!("The SDN has one switch for both MAC pinning and security groups. {advice}");
        cx.warn(
            Diagnostic::warning(summary, detail)
                .at(Path::root("nic").index(index).attr("sdn_port").attr("mac_learning")),
        );
    }
}
