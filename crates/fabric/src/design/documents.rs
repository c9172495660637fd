//! What `render` writes for people: derived variables, a cabling table and a diagram.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use glebe_inventory::{Kind, Value};

use crate::fabric::Switch;

/// The text of a `host_vars` file that declares what the design gives a switch.
pub fn variables_file(derived: &Value) -> String {
    let mut text = "# Derived by Glebe from `fabric`.\n".to_owned();
    write_block(derived, 0, &mut text);
    text
}

/// One line for each key, and for each item of a list of mappings.
fn write_block(mapping: &Value, depth: usize, text: &mut String) {
    let Kind::Map(entries) = &mapping.kind else { return };
    for (key, value) in entries.iter() {
        let _ = write!(text, "{:depth$}{}:", "", key.name);
        match &value.kind {
            Kind::Map(inner) if !inner.is_empty() => {
                text.push('\n');
                write_block(value, depth + 2, text);
            }
            Kind::List(items) if items.iter().any(|item| item.as_scalar().is_none()) => {
                text.push('\n');
                text.extend(items.iter().map(|item| format!("{:depth$}  - {}\n", "", Flow(item))));
            }
            _ => *text += &format!(" {}\n", Flow(value)),
        }
    }
}

struct Flow<'a>(&'a Value);

impl std::fmt::Display for Flow<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let comma = |index: usize| if index == 0 { "" } else { ", " };
        match &self.0.kind {
            Kind::Null => f.write_str("null"),
            Kind::Scalar(scalar)
                if scalar.text().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._/".contains(&byte)) =>
            {
                f.write_str(scalar.text())
            }
            Kind::Scalar(scalar) if scalar.text().contains('{') => {
                write!(f, "!unsafe {}", serde_json::Value::from(scalar.text()))
            }
            Kind::Scalar(scalar) => serde_json::Value::from(scalar.text()).fmt(f),
            Kind::List(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(index, item)| write!(f, "{}{}", comma(index), Flow(item)))?;
                f.write_str("]")
            }
            Kind::Map(entries) => {
                f.write_str("{")?;
                let mut entries = entries.iter().enumerate();
                entries
                    .try_for_each(|(index, (key, item))| write!(f, "{}{}: {}", comma(index), key.name, Flow(item)))?;
                f.write_str("}")
            }
        }
    }
}

/// Each cable once: a switch and its port, and the same of the other end. A server has no port.
fn cables<'a>(switches: &'a [Switch<'_>]) -> Vec<[&'a str; 4]> {
    let (mut seen, mut cables) = (HashSet::new(), Vec::new());
    for switch in switches {
        for port in switch.intent.ports.iter().flatten() {
            let ours = [switch.host.name(), port.name.as_str()];
            let peer = port.peer.as_ref().map(|peer| [peer.switch.as_str(), peer.port.as_str()]);
            let theirs = peer.or(port.host.as_ref().map(|host| [host.as_str(), ""]));
            if let Some(theirs) = theirs.filter(|theirs| seen.insert(ours) && !seen.contains(theirs)) {
                cables.push([ours[0], ours[1], theirs[0], theirs[1]]);
            }
        }
    }
    cables
}

/// The cables as CSV, if any is declared.
pub fn cabling(switches: &[Switch<'_>]) -> Option<String> {
    let quoted = |name: &str| {
        if name.contains([',', '"']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name.to_owned() }
    };
    let rows: String = cables(switches).iter().map(|cable| cable.map(quoted).join(",") + "\n").collect();
    (!rows.is_empty()).then(|| format!("switch,port,other_end,other_port\n{rows}"))
}

/// The switches and the cables between them as an SVG image, if any is declared.
pub fn diagram(switches: &[Switch<'_>]) -> Option<String> {
    const PITCH: usize = 150;
    const TIERS: [usize; 2] = [20, 220];
    let (leaves, spines): (Vec<_>, Vec<_>) = switches.iter().partition(|switch| switch.intent.is_vtep());
    let width = PITCH * leaves.len().max(spines.len());
    let (mut places, mut boxes, mut lines) = (HashMap::new(), String::new(), String::new());
    for (tier, y) in [spines, leaves].iter().zip(TIERS) {
        for (column, switch) in tier.iter().enumerate() {
            let (x, intent) = (width * (2 * column + 1) / (2 * tier.len()), &switch.intent);
            places.insert(switch.host.name(), (x, y));
            let _ = writeln!(boxes, r#"<rect x="{}" y="{y}" width="120" height="60" rx="4"/>"#, x - 60);
            let name = Some(crate::status::escape(switch.host.name()));
            let captions = [
                name,
                intent.router_id.as_ref().map(|id| id.to_string()),
                intent.bgp.as_ref().map(|it| format!("AS {}", *it.asn)),
            ];
            for (row, caption) in captions.iter().flatten().enumerate() {
                let _ = writeln!(boxes, r#"<text x="{x}" y="{}">{caption}</text>"#, y + 18 + 16 * row);
            }
        }
    }
    for [ours, port, theirs, other_port] in cables(switches).into_iter().filter(|cable| !cable[3].is_empty()) {
        let Some((&one, &other)) = places.get(ours).zip(places.get(theirs)) else { continue };
        let [(x1, y1), (x2, y2)] = if one.1 <= other.1 { [one, other] } else { [other, one] };
        let end = if y1 == y2 {
            format!("Q{} {} {x2} {}", x1.midpoint(x2), y1 + 110, y2 + 60)
        } else {
            format!("L{x2} {y2}")
        };
        let title = crate::status::escape(&format!("{ours}:{port} to {theirs}:{other_port}"));
        let _ = writeln!(lines, r#"<path d="M{x1} {}{end}"><title>{title}</title></path>"#, y1 + 60);
    }
    let style =
        "text{font:12px sans-serif;text-anchor:middle}rect{fill:#f5f7fa;stroke:#616e7c}path{fill:none;stroke:#8795a3}";
    (!lines.is_empty()).then(|| {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"320\" style=\"background:#fff\" role=\"img\">\n\
             <title>Fabric design</title>\n<style>{style}</style>\n{lines}{boxes}</svg>\n"
        )
    })
}
