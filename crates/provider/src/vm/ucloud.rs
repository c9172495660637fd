//! The `ucloud` block, read from a configuration and shown in a state.

use glebe_tfplugin::{Attr, Path};
use glebe_vm::{Argument, CloudInstance, CloudInstanceSpec};

use super::model::UcloudBlock;
use crate::values::{Reader, respell};

impl UcloudBlock {
    pub(super) fn read(&self, reader: &mut Reader) -> CloudInstanceSpec {
        reader.block = Some(Path::root("ucloud"));
        let (charge_type, duration) = reader.terms(&self.charge_type, &self.duration);
        let spec = CloudInstanceSpec {
            machine_type: self.machine_type.known().map(|word| word.to_uppercase()),
            charge_type,
            duration,
            firewall_id: reader.plain(Argument::Firewall, &self.firewall_id),
            key_pair_id: self.key_pair_id.known().cloned(),
        };
        reader.block = None;
        spec
    }

    /// What the block leaves out stays out.
    pub(super) fn observed(&self, have: Option<&CloudInstance>) -> Self {
        let Some(have) = have else { return self.clone() };
        let follow = |old: &Attr<String>, new: Attr<String>| if old.is_known() { new } else { old.clone() };
        let machine_type =
            respell(have.machine_type.as_str().into(), &self.machine_type, |word| Ok(word.to_uppercase()));
        Self {
            machine_type: follow(&self.machine_type, machine_type),
            charge_type: follow(&self.charge_type, have.charge_type.as_str().into()),
            firewall_id: follow(&self.firewall_id, have.firewall_id.clone().unwrap_or_default().into()),
            ..self.clone()
        }
    }
}
