//! Drafts `cacl`. It owns `iptables.json` whole and has no escape hatch, so either every rule is typed or none is.

use glebe_inventory::Diagnostic;

use crate::image::Image;
use crate::import::yaml::{Map, Node};
use crate::render::acl::Rules;

pub fn rules(file: Option<&str>, image: Image, warnings: &mut Vec<Diagnostic>) -> Option<Node> {
    let typed = match serde_json::from_str::<Rules>(file?) {
        Ok(rules) if rules == Rules::default() => return None,
        Ok(_) if !image.has_extended_cacl() => Err(format!("a `{}` image does not read it", image.release)),
        Ok(rules) => interleave(&rules),
        Err(_) => Err("it is not a list of `ipv4` and a list of `ipv6` rules in JSON".into()),
    };
    let warn =
        |reason| warnings.push(Diagnostic::warning(format!("iptables.json is left unmanaged, because {reason}")));
    Node::list(typed.map_err(warn).ok()?)
}

/// One list that keeps the order of both families. A rule that both have is said once.
fn interleave(rules: &Rules) -> Result<Vec<Node>, String> {
    let (mut typed, mut ipv6) = (Vec::new(), &rules.ipv6[..]);
    for line in &rules.ipv4 {
        let Some(position) = ipv6.iter().position(|other| other == line) else {
            typed.push(rule(line, Some("0.0.0.0/0"))?);
            continue;
        };
        for earlier in &ipv6[..position] {
            typed.push(rule(earlier, Some("::/0"))?);
        }
        typed.push(rule(line, None)?);
        ipv6 = &ipv6[position + 1..];
    }
    typed.into_iter().map(Ok).chain(ipv6.iter().map(|line| rule(line, Some("::/0")))).collect()
}

/// `anyone` is the source to declare for a line that names none.
fn rule(line: &str, anyone: Option<&str>) -> Result<Node, String> {
    let words: Vec<_> = line.split(' ').collect();
    let (source, rest) = match &words[..] {
        ["-A", "INPUT", "-s", source, rest @ ..] => (Some(*source), rest),
        ["-A", "INPUT", rest @ ..] => (anyone, rest),
        _ => (None, &[][..]),
    };
    match *rest {
        ["-p", protocol @ ("tcp" | "udp"), "-m", module, "--dport", ports, "-j", target @ ("ACCEPT" | "DROP")]
            if module == protocol =>
        {
            let rule = Map::default()
                .needs("protocol", Node::text(protocol))
                .needs("port", Node::number(ports).unwrap_or(Node::text(ports.replace(':', "-"))))
                .needs("source", source.map(Node::text))
                .needs("action", (target == "DROP").then(|| Node::text("drop")));
            Ok(Node::Map(rule))
        }
        _ => Err(format!("`cacl` cannot say `{line}`")),
    }
}
