//! Plans Extended CACL. The file and the kernel's rules must both be right.

use glebe_core::Impact;

use super::step::{Action, Change, Operation, Step};
use crate::image::Image;
use crate::intent::Intent;
use crate::observed::Observed;
use crate::render::acl::Rules;

/// The rules in the switch's file, unless it cannot be read.
pub(super) fn on_file(observed: &Observed) -> Option<Rules> {
    observed.acl_file.as_deref().map_or(Some(Rules::default()), |text| serde_json::from_str(text).ok())
}

pub(super) fn plan(intent: &Intent, image: Image, observed: &Observed) -> Option<Step> {
    let wanted = Rules::of(intent.cacl.as_deref().filter(|_| image.has_extended_cacl())?);
    let file = on_file(observed);
    let lacking = |rules: &Rules, from: &Rules, operation| {
        let lacking = rules.labelled().filter(|rule| !from.labelled().any(|other| other == *rule));
        lacking
            .map(|(family, rule)| Change::new(operation, format!("{family} {rule}"), Impact::Live))
            .collect::<Vec<_>>()
    };
    let changes = if file.as_ref() != Some(&wanted) {
        let file = file.unwrap_or_default();
        let write = Change::write("/etc/sonic/iptables.json");
        [lacking(&file, &wanted, Operation::Remove), lacking(&wanted, &file, Operation::Add), vec![write]].concat()
    } else {
        let missing = lacking(&wanted, observed.firewall.as_ref()?, Operation::Add);
        missing.into_iter().map(|change| change.because("in the file, but not in force")).collect()
    };
    (!changes.is_empty()).then(|| Step::new(Action::Acl(wanted), changes))
}
