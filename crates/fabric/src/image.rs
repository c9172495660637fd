//! What differs between SONiC images.

use crate::intent::Release;

/// The two ways in which Config DB describes an anycast gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SagDialect {
    /// `SAG_GLOBAL`, and a `SAG` row for each VLAN.
    Edgecore,
    /// `SAG|GLOBAL`, and a flag on each VLAN's interface.
    Community,
}

/// The abilities of one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its family.
    pub release: Release,
    /// The routing modes in which a restart keeps `frr.conf`, the preferred one first.
    pub routing_modes: &'static [&'static str],
}

impl Image {
    /// The image that stands for a family.
    pub fn of(release: Release) -> Self {
        let routing_modes: &[&str] = match release {
            Release::Ec202111 => &["split"],
            Release::Ec202211 => &["split", "split-unified"],
            Release::Community202211 | Release::Master => &["split-unified"],
        };
        Self { release, routing_modes }
    }

    /// The image built from the `branch` that `sonic_version.yml` names.
    pub fn of_branch(branch: &str) -> Option<Self> {
        let date = |text: &str| text.get(..6)?.parse::<u32>().ok();
        Some(match (branch.strip_prefix("ec").and_then(date), date(branch)) {
            (Some(..=202_111), _) => Self::of(Release::Ec202111),
            (Some(..=202_211), _) => Self::of(Release::Ec202211),
            (Some(_), _) => Self { release: Release::Ec202211, routing_modes: &["split-unified"] },
            (_, Some(..202_205)) => Self { release: Release::Community202211, routing_modes: &[] },
            (_, Some(_)) => Self::of(Release::Community202211),
            _ if branch == "master" => Self::of(Release::Master),
            _ => return None,
        })
    }

    /// How it describes an anycast gateway, if it has one.
    pub fn sag_dialect(self) -> Option<SagDialect> {
        match self.release {
            Release::Ec202111 => Some(SagDialect::Edgecore),
            Release::Ec202211 | Release::Master => Some(SagDialect::Community),
            Release::Community202211 => None,
        }
    }

    /// Whether its caclmgrd reads `iptables.json`.
    pub fn has_extended_cacl(self) -> bool {
        matches!(self.release, Release::Ec202111 | Release::Ec202211)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_name_their_family_and_routing_mode() {
        let cases = [
            ("ec202111", Some((Release::Ec202111, Some("split")))),
            ("ec202211_ecsonic", Some((Release::Ec202211, Some("split")))),
            ("ec202311", Some((Release::Ec202211, Some("split-unified")))),
            ("202111", Some((Release::Community202211, None))),
            ("202405", Some((Release::Community202211, Some("split-unified")))),
            ("master", Some((Release::Master, Some("split-unified")))),
            ("HEAD", None),
        ];
        for (branch, expected) in cases {
            let found = Image::of_branch(branch).map(|image| (image.release, image.routing_modes.first().copied()));
            assert_eq!(found, expected, "{branch}");
        }
    }
}
