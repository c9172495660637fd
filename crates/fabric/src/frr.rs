//! FRR's configuration as a tree of blocks, in the form that `show running-config` prints.
//!
//! Blocks are told by indentation. Two configurations are compared as sets of lines, each with the blocks around it.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

/// FRR nests four deep at most; deeper lines are kept, in the deepest block.
const DEEPEST: usize = 8;

/// Lines that open a block at the top level, even an empty one.
const BLOCKS: [&str; 12] = [
    "router ",
    "interface ",
    "vrf ",
    "route-map ",
    "line vty",
    "bfd",
    "key chain ",
    "nexthop-group ",
    "pbr-map ",
    "segment-routing",
    "mpls ldp",
    "rpki",
];

/// First words that mean something only inside a block.
const INNER_WORDS: [&str; 8] =
    ["neighbor", "address-family", "network", "redistribute", "match", "set", "description", "advertise"];

/// Some lines, each of which may open a block of more.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FrrConfig {
    lines: Vec<(String, FrrConfig)>,
}

/// A line after the lines that open the blocks around it.
pub type Path<'a> = Vec<&'a str>;

impl FrrConfig {
    /// Reads a file or the running configuration. Blocks that are opened twice become one.
    pub fn parse(text: &str) -> Self {
        let mut config = Self::default();
        let mut open: Vec<(usize, String)> = Vec::new();
        for raw in text.lines() {
            let line = raw.split_whitespace().collect::<Vec<_>>().join(" ");
            if is_noise(&line) {
                continue;
            }
            let indent = raw.len() - raw.trim_start().len();
            while open.len() >= DEEPEST || open.last().is_some_and(|(outer, _)| *outer >= indent) {
                open.pop();
            }
            open.push((indent, line));
            open.iter().fold(&mut config, |block, (_, line)| block.add(line));
        }
        config
    }

    /// Adds a line unless it is there, and returns its block.
    pub fn add(&mut self, line: impl AsRef<str> + Into<String>) -> &mut Self {
        // The block being filled is nearly always the last one.
        let index = self.lines.iter().rposition(|(other, _)| identity(other) == identity(line.as_ref()));
        let index = index.unwrap_or_else(|| {
            self.lines.push((line.into(), Self::default()));
            self.lines.len() - 1
        });
        &mut self.lines[index].1
    }

    /// Adds lines that open no block.
    pub fn extend(&mut self, lines: impl IntoIterator<Item = impl AsRef<str> + Into<String>>) {
        for line in lines {
            self.add(line);
        }
    }

    /// Adds the lines of `other`, block by block.
    pub fn merge(&mut self, other: &Self) {
        for (line, block) in &other.lines {
            self.add(line).merge(block);
        }
    }

    /// The lines at this level, each with its block.
    pub fn lines(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.lines.iter().map(|(line, block)| (line.as_str(), block))
    }

    /// The lines that `keep` picks, with the blocks around them. A block that it picks is kept even if empty.
    #[must_use]
    pub fn filter(&self, keep: &impl Fn(&[&str]) -> bool) -> Self {
        self.filter_within(&mut Vec::new(), keep)
    }

    fn filter_within<'a>(&'a self, path: &mut Path<'a>, keep: &impl Fn(&[&str]) -> bool) -> Self {
        let mut kept = Self::default();
        for (line, block) in &self.lines {
            path.push(line);
            let block = block.filter_within(path, keep);
            if keep(path) || !block.lines.is_empty() {
                kept.lines.push((line.clone(), block));
            }
            path.pop();
        }
        kept
    }

    /// Every line that says something. Blocks that only group lines say nothing themselves.
    pub fn paths(&self) -> Vec<Path<'_>> {
        let mut paths = Vec::new();
        for (line, block) in &self.lines {
            if !only_groups(line) {
                paths.push(vec![identity(line)]);
            }
            paths.extend(block.paths().into_iter().map(|inner| [vec![identity(line)], inner].concat()));
        }
        paths
    }

    /// The lines that `other` lacks.
    pub fn missing_from(&self, other: &Self) -> Vec<Path<'_>> {
        let present: HashSet<_> = other.paths().into_iter().collect();
        self.paths().into_iter().filter(|path| !present.contains(path)).collect()
    }

    /// Opens interface blocks with the words that `running` uses. FRR's versions differ on naming the VRF there, and
    /// the keeper would take the two spellings for two blocks.
    pub fn spell_like(&mut self, running: &Self) {
        for (line, _) in &mut self.lines {
            if let Some((spelling, _)) = running.lines().find(|(other, _)| identity(other) == identity(line)) {
                spelling.clone_into(line);
            }
        }
    }

    /// Numbers the entries of lists as FRR would in a new list. It would put a later addition last, wherever it is written.
    pub fn number_entries(&mut self) {
        let mut last = HashMap::<String, u64>::new();
        for (line, _) in
            self.lines.iter_mut().filter(|(line, _)| policy_of(line).is_some() && !line.starts_with("route-map "))
        {
            let words: Vec<_> = line.split(' ').collect();
            let Some(at) = words.iter().skip(2).position(|word| ["seq", "permit", "deny"].contains(word)) else {
                continue;
            };
            let (list, entry) = words.split_at(at + 2);
            let (list, entry) = (list.join(" "), entry.join(" "));
            let highest = last.entry(list.clone()).or_default();
            match entry.strip_prefix("seq ") {
                Some(rest) => {
                    *highest = rest
                        .split(' ')
                        .next()
                        .and_then(|seq| seq.parse::<u32>().ok())
                        .map_or(0, u64::from)
                        .max(*highest)
                }
                None => {
                    *highest = *highest / 5 * 5 + 5;
                    *line = format!("{list} seq {highest} {entry}");
                }
            }
        }
    }

    /// Puts the lines that make peer groups and peers before the others of their instance, which FRR needs to read them.
    pub fn make_peers_first(&mut self) {
        for (_, instance) in self.lines.iter_mut().filter(|(line, _)| line.starts_with("router bgp ")) {
            instance.lines.sort_by_key(|(line, _)| match line.split(' ').collect::<Vec<_>>()[..] {
                ["bgp", "listen", ..] => 3,
                ["neighbor", _, "peer-group"] => 1,
                ["neighbor", _, "remote-as" | "interface" | "peer-group", ..] => 2,
                ["neighbor", ..] | ["no", "neighbor", ..] => 3,
                _ => 0,
            });
        }
    }

    /// The AS of the default BGP instance.
    pub fn asn(&self) -> Option<&str> {
        self.lines().find_map(|(line, _)| line.strip_prefix("router bgp ").filter(|rest| !rest.contains(' ')))
    }

    /// The first word of a line at the top level that belongs in a block.
    pub fn stray_word(&self) -> Option<&'static str> {
        self.lines().find_map(|(line, _)| INNER_WORDS.into_iter().find(|word| line.split(' ').next() == Some(word)))
    }

    /// The text of a configuration file.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        self.write(0, &mut text);
        text
    }

    fn write(&self, depth: usize, text: &mut String) {
        // A plain line after a block could be read as a part of it, so plain lines go first.
        let is_block = |(line, block): &&(String, Self)| {
            !block.lines.is_empty()
                || only_groups(line)
                || (depth == 0 && BLOCKS.iter().any(|kind| line.starts_with(kind)))
        };
        for (line, _) in self.lines.iter().filter(|line| !is_block(line)) {
            let _ = writeln!(text, "{:depth$}{line}", "");
        }
        // After a BGP block, FRR would take `vrf` as short for `vrf-policy`.
        let mut blocks: Vec<_> = self.lines.iter().filter(is_block).collect();
        blocks.sort_by_key(|(line, _)| !line.starts_with("vrf "));
        for (line, block) in blocks {
            let exit = match line.split(' ').next() {
                Some("vrf") => "exit-vrf",
                Some("address-family") => "exit-address-family",
                Some("vni") => "exit-vni",
                _ => "exit",
            };
            let _ = writeln!(text, "{:depth$}!\n{:depth$}{line}", "", "");
            block.write(depth + 1, text);
            let _ = writeln!(text, "{:depth$}{exit}", "");
        }
    }
}

/// The VRF that a top-level block is about, unless it is the default one.
pub fn vrf_of(block: &str) -> Option<&str> {
    block.strip_prefix("vrf ").or_else(|| Some(block.strip_prefix("router bgp ")?.split_once(" vrf ")?.1))
}

/// The destination of a static route.
pub fn route_of(line: &str) -> Option<&str> {
    line.strip_prefix("ip route ").or(line.strip_prefix("ipv6 route "))?.split(' ').next()
}

/// The peer or peer group that a line is about.
pub fn neighbor_of(line: &str) -> Option<&str> {
    line.strip_prefix("no ").unwrap_or(line).strip_prefix("neighbor ")?.split(' ').next()
}

/// The name of the route map or the list that a line at the top level defines.
pub fn policy_of(line: &str) -> Option<&str> {
    const KINDS: [&str; 9] = [
        "route-map ",
        "ip prefix-list ",
        "ipv6 prefix-list ",
        "access-list ",
        "ipv6 access-list ",
        "bgp as-path access-list ",
        "bgp community-list ",
        "bgp large-community-list ",
        "bgp extcommunity-list ",
    ];
    let rest = KINDS.iter().find_map(|kind| line.strip_prefix(kind))?;
    rest.split(' ').find(|word| !["standard", "expanded"].contains(word))
}

/// Whether FRR, given this address on the link of an unnumbered peer, dials its other end instead.
pub fn takes_over_peering(address: &ipnet::IpNet) -> bool {
    address.addr().is_ipv4() && matches!(address.prefix_len(), 30 | 31)
}

fn is_noise(line: &str) -> bool {
    line.is_empty()
        || line.starts_with(['!', '#'])
        || line.starts_with("exit-")
        || ["exit", "end", "Building configuration...", "Current configuration:"].contains(&line)
}

fn only_groups(line: &str) -> bool {
    ["vrf ", "interface ", "address-family "].iter().any(|kind| line.starts_with(kind))
}

/// What makes two lines the same.
pub(crate) fn identity(line: &str) -> &str {
    if line.starts_with("interface ") { line.split_once(" vrf ").map_or(line, |(head, _)| head) } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNNING: &str = "Building configuration...\n\nCurrent configuration:\n!\nvrf VrfA\nexit-vrf\n!\n\
        interface Ethernet0 vrf VrfA\n ipv6 nd ra-interval 6\nexit\n!\nrouter bgp 1\n neighbor X peer-group\n !\n \
        address-family ipv4 unicast\n  network 10.0.0.1/32\n exit-address-family\nexit\n!\nagentx\nend\n";

    #[test]
    fn lines_keep_their_blocks_and_survive_printing() {
        let config = FrrConfig::parse(RUNNING);
        let paths: Vec<_> = config.paths().iter().map(|path| path.join(" > ")).collect();
        let expected = [
            "interface Ethernet0 > ipv6 nd ra-interval 6",
            "router bgp 1",
            "router bgp 1 > neighbor X peer-group",
            "router bgp 1 > address-family ipv4 unicast > network 10.0.0.1/32",
            "agentx",
        ];
        assert_eq!(paths, expected);
        let again = FrrConfig::parse(&config.to_text());
        assert!(config.missing_from(&again).is_empty() && again.missing_from(&config).is_empty());
    }

    #[test]
    fn an_interface_block_is_spelt_as_the_switch_spells_it() {
        let (running, mut wanted) =
            (FrrConfig::parse(RUNNING), FrrConfig::parse("interface Ethernet0\n ipv6 nd ra-interval 6"));
        assert!(wanted.missing_from(&running).is_empty());
        wanted.spell_like(&running);
        assert_eq!(wanted.to_text(), "!\ninterface Ethernet0 vrf VrfA\n ipv6 nd ra-interval 6\nexit\n");
    }
}
