//! How much a project may have.

use glebe_core::Size;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The most that a project may have through this zone. What is null has no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    /// VMs, and claims that wait for one.
    pub vms: Option<u64>,
    /// Their virtual CPUs.
    pub cpus: Option<u64>,
    /// Their memory.
    pub memory: Option<Size>,
}

/// What a project has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Amounts {
    /// VMs, and claims that wait for one.
    pub vms: u64,
    /// Their virtual CPUs.
    pub cpus: u64,
    /// Their memory.
    pub memory: Size,
}

/// One project's quota.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct QuotaView {
    /// The project.
    pub project: String,
    /// What it may have.
    pub quota: Quota,
    /// What it has.
    pub used: Amounts,
}

impl Quota {
    /// Why a project may not go from `before` to `after`. Only an amount that grows is refused.
    pub(crate) fn objection(self, before: Amounts, after: Amounts) -> Option<String> {
        let exceeded = |most: Option<u64>, before: u64, after: u64| most.filter(|&most| after > most && after > before);
        let (what, most, after) = if let Some(most) = exceeded(self.vms, before.vms, after.vms) {
            ("VMs", most.to_string(), after.vms.to_string())
        } else if let Some(most) = exceeded(self.cpus, before.cpus, after.cpus) {
            ("CPUs", most.to_string(), after.cpus.to_string())
        } else {
            let most = exceeded(self.memory.map(|size| size.0), before.memory.0, after.memory.0)?;
            ("memory", Size(most).to_string(), after.memory.to_string())
        };
        Some(format!("its project's quota of {what} is {most}, and this would make {after}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_past_a_limit_is_refused() {
        let quota = Quota { vms: Some(2), cpus: None, memory: Some(Size::gib(8)) };
        let cases = [
            ("up to the limit", (1, 4), (2, 8), None),
            ("one VM too many", (2, 4), (3, 5), Some("VMs is 2, and this would make 3")),
            ("too much memory", (1, 4), (1, 9), Some("memory is 8GiB, and this would make 9GiB")),
            ("over the limit, and shrinking", (3, 12), (3, 10), None),
            ("over one limit, and growing within another", (3, 4), (3, 6), None),
        ];
        for (case, before, after, expected) in cases {
            let amounts = |(vms, gib)| Amounts { vms, cpus: 100 * gib, memory: Size::gib(gib) };
            let expected = expected.map(|words| format!("its project's quota of {words}"));
            assert_eq!(quota.objection(amounts(before), amounts(after)), expected, "{case}");
        }
    }
}
