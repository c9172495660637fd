//! The address ranges that this run plans, for the checks that no single subnet can make.

use std::collections::HashMap;

use glebe_tfplugin::{Diagnostic, Path, Result};
use glebe_ucloud::network::vpc::overlap;
use ipnet::Ipv4Net;
use parking_lot::{Mutex, MutexGuard};

#[derive(Default)]
pub(crate) struct Ranges(Mutex<HashMap<String, PlannedVpc>>);

#[derive(Default)]
struct PlannedVpc {
    ranges: Option<Vec<Ipv4Net>>,
    /// Each with its name.
    new_subnets: Vec<(Ipv4Net, String)>,
}

impl Ranges {
    fn vpcs(&self) -> MutexGuard<'_, HashMap<String, PlannedVpc>> {
        self.0.lock()
    }

    /// A VPC is planned before the subnets that refer to it. Ranges that are not known yet could be any.
    pub(super) fn note_vpc(&self, id: &str, ranges: Option<Vec<Ipv4Net>>) {
        self.vpcs().entry(id.into()).or_default().ranges = Some(ranges.unwrap_or_else(|| vec![Ipv4Net::default()]));
    }

    pub(super) fn of_vpc(&self, id: &str) -> Option<Vec<Ipv4Net>> {
        self.vpcs().get(id)?.ranges.clone()
    }

    /// Whichever of two overlapping subnets is planned second fails.
    pub(super) fn claim_subnet(&self, vpc_id: &str, range: Ipv4Net, name: &str) -> Result<()> {
        let mut vpcs = self.vpcs();
        let claimed = &mut vpcs.entry(vpc_id.into()).or_default().new_subnets;
        if let Some((taken, other)) = claimed.iter().find(|(taken, _)| overlap(taken, &range)) {
            let summary =
                format!("Cannot create subnet `{name}`: {range} overlaps {taken} of the new subnet `{other}`");
            return Err(Diagnostic::error(summary, "Give each a range of its own.")
                .at(Path::root("cidr_block"))
                .into());
        }
        claimed.push((range, name.into()));
        Ok(())
    }
}
