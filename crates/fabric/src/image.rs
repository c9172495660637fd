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
    /// The community branch that it was cut from, as year and month.
    date: u32,
}

/// The community's releases by date. Each stands for the branches up to the next.
const COMMUNITY: [(u32, Release); 8] = [
    (202_211, Release::Community202211),
    (202_305, Release::Community202305),
    (202_311, Release::Community202311),
    (202_405, Release::Community202405),
    (202_411, Release::Community202411),
    (202_505, Release::Community202505),
    (202_511, Release::Community202511),
    (u32::MAX, Release::Master),
];

impl Image {
    /// The image that stands for a family.
    pub fn of(release: Release) -> Self {
        let edgecore = if release == Release::Ec202111 { 202_111 } else { 202_211 };
        Self {
            release,
            date: COMMUNITY.iter().find(|(_, known)| *known == release).map_or(edgecore, |(date, _)| *date),
        }
    }

    /// The image built from the `branch` that `sonic_version.yml` names.
    pub fn of_branch(branch: &str) -> Option<Self> {
        if branch == "master" {
            return Some(Self::of(Release::Master));
        }
        let date = branch.strip_prefix("ec").unwrap_or(branch).get(..6)?.parse().ok()?;
        let release = match branch.starts_with("ec") {
            true if date <= 202_111 => Release::Ec202111,
            true => Release::Ec202211,
            false => COMMUNITY.iter().rfind(|(first, _)| *first <= date).map_or(Release::Community202211, |it| it.1),
        };
        Some(Self { release, date })
    }

    /// The routing modes in which a restart keeps `frr.conf`, the preferred one first.
    pub fn routing_modes(self) -> &'static [&'static str] {
        match (self.release, self.date) {
            (Release::Ec202111, _) => &["split"],
            (Release::Ec202211, ..=202_211) => &["split", "split-unified"],
            (_, ..202_205) => &[],
            _ => &["split-unified"],
        }
    }

    /// Whether a port takes `fec: auto`.
    pub fn has_automatic_fec(self) -> bool {
        self.date >= 202_311
    }

    /// The interface that each boot gives NTP if Config DB names none.
    pub fn default_ntp_source(self) -> Option<&'static str> {
        (self.date >= 202_311).then_some("eth0")
    }

    /// The service that writes the time daemon's configuration.
    pub fn ntp_service(self) -> &'static str {
        if self.date >= 202_505 { "chrony" } else { "ntp-config" }
    }

    /// Whether hostcfgd follows `DNS_NAMESERVER`.
    pub fn follows_name_servers(self) -> bool {
        self.date >= 202_311
    }

    /// Whether it is one of Edgecore's, which come with iccpd and take an LACP system id for MC-LAG.
    pub fn is_edgecore(self) -> bool {
        matches!(self.release, Release::Ec202111 | Release::Ec202211)
    }

    /// Whether hostcfgd follows the host name by itself.
    pub fn follows_hostname(self) -> bool {
        self.date > 202_111
    }

    /// Whether a rule of a CTRLPLANE table can match the destination address.
    pub fn matches_acl_destinations(self) -> bool {
        self.date >= 202_505
    }

    /// Whether caclmgrd stops accepting VXLAN and BFD at each change of an ACL, until it is restarted.
    pub fn forgets_acl_exemptions(self) -> bool {
        self.date < 202_311 && !self.has_extended_cacl()
    }

    /// How it describes an anycast gateway, if it has one.
    pub fn sag_dialect(self) -> Option<SagDialect> {
        match self.release {
            Release::Ec202111 => Some(SagDialect::Edgecore),
            Release::Ec202211 | Release::Master => Some(SagDialect::Community),
            _ => None,
        }
    }

    /// Whether its caclmgrd reads `iptables.json`.
    pub fn has_extended_cacl(self) -> bool {
        self.is_edgecore()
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
            ("202405", Some((Release::Community202405, Some("split-unified")))),
            ("202605", Some((Release::Community202511, Some("split-unified")))),
            ("master", Some((Release::Master, Some("split-unified")))),
            ("HEAD", None),
        ];
        for (branch, expected) in cases {
            let found = Image::of_branch(branch).map(|image| (image.release, image.routing_modes().first().copied()));
            assert_eq!(found, expected, "{branch}");
        }
    }
}
