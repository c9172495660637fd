//! Draws the fabric: spines above, leaves below, and a line for each pair that peers.
//!
//! Invariant: whatever a colour says, a word, a cross or a dash says too. Many leaves are drawn in bands, each below
//! its own copy of the spines, so that no line passes through a switch.

use std::collections::HashMap;
use std::fmt::Write;

use super::{Health, Link, Role, Status, SwitchStatus};

const LEAVES_PER_BAND: usize = 10;
const MARGIN: usize = 24;
const HEADER: usize = 84;
const BOX_WIDTH: usize = 136;
const BOX_HEIGHT: usize = 78;
const PITCH: usize = BOX_WIDTH + 16;
/// Room for a band's caption, and for links within a tier.
const PADDING: usize = 32;
const TIER_GAP: usize = 110;
/// The legend needs this much.
const LEAST_WIDTH: usize = 4 * PITCH;
const LONGEST_NAME: usize = 15;

const STYLE: &str = "text{font:12px 'DejaVu Sans',Verdana,sans-serif;fill:#1f2933}\
    .title{font-size:17px;font-weight:bold}.name{font-size:13px;font-weight:bold}.note{fill:#52606d}\
    .switch text,.count{text-anchor:middle}.switch rect{fill:#f5f7fa;stroke:#616e7c;stroke-width:1.2}\
    .drained rect,.drifted rect,.degraded rect{fill:#fff6dd;stroke:#a86400;stroke-width:2.5}\
    .failed rect,.unreachable rect{fill:#fdecea;stroke:#b3261e;stroke-width:2.5}\
    .unreachable rect,.down{stroke-dasharray:7 5}.verdict{font-weight:bold}.ok .verdict{font-weight:normal}\
    path{fill:none}.up{stroke:#8795a3;stroke-width:1.3}.down,.cross{stroke:#b3261e;stroke-width:2.2}\
    .count{font-size:11px}";

/// A self-contained SVG image of `status`.
pub fn svg(status: &Status) -> String {
    let (spines, leaves): (Vec<_>, Vec<_>) = status.switches.iter().partition(|switch| switch.role == Role::Spine);
    let band_count = leaves.len().div_ceil(LEAVES_PER_BAND).max(1);
    let per_band = leaves.len().div_ceil(band_count).max(1);
    let width = (per_band.max(spines.len()) * PITCH).max(LEAST_WIDTH) + 2 * MARGIN;

    let (mut body, mut top) = (header(status), HEADER);
    for band in 0..band_count {
        let first = band * per_band;
        let own = leaves.chunks(per_band).nth(band).unwrap_or_default();
        if band_count > 1 {
            let caption = format!("Leaves {} to {} of {}", first + 1, first + own.len(), leaves.len());
            let _ = writeln!(body, r##"<path d="M{MARGIN} {top}H{}" stroke="#d9dee4"/>"##, width - MARGIN);
            body += &text("note", MARGIN, top + 18, &caption);
        }
        top = draw_band(&mut body, [&spines, own], &status.links, width, top + PADDING) + PADDING;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" viewBox=\"0 0 {width} {top}\" \
         role=\"img\">\n<title>Fabric status</title>\n<style>{STYLE}</style>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
    )
}

fn header(status: &Status) -> String {
    let well = status.switches.iter().filter(|switch| switch.health == Health::Ok).count();
    let (up, total) = status.links.iter().fold((0, 0), |(up, total), link| (up + link.up, total + link.total));
    let title = format!("{well} of {} switches ok, {up} of {total} links up", status.switches.len());
    let (y, second) = (58, MARGIN + 170);
    [
        text("title", MARGIN, 34, &title),
        format!("<path class=\"up\" d=\"M{MARGIN} {y}h48\"/>\n<path class=\"down\" d=\"M{second} {y}h48\"/>\n"),
        text("note", MARGIN + 56, y + 4, "BGP is up"),
        cross(second + 24, y),
        text("note", second + 56, y + 4, "BGP is down"),
    ]
    .concat()
}

/// Draws two tiers and their links from `top` on, and returns where they end.
fn draw_band(body: &mut String, tiers: [&[&SwitchStatus]; 2], links: &[Link], width: usize, top: usize) -> usize {
    let (mut places, mut boxes, mut bottom) = (HashMap::new(), String::new(), top);
    for (row, tier) in tiers.into_iter().filter(|tier| !tier.is_empty()).enumerate() {
        let y = top + row * (BOX_HEIGHT + TIER_GAP);
        // A few switches spread out, which keeps their links apart.
        let pitch = ((width - 2 * MARGIN) / tier.len()).min(2 * PITCH);
        for (column, switch) in tier.iter().enumerate() {
            let x = (width - pitch * tier.len() + pitch) / 2 + column * pitch;
            places.insert(switch.name.as_str(), (x, y));
            boxes += &draw_switch(switch, x, y);
        }
        bottom = y + BOX_HEIGHT;
    }
    let mut links: Vec<_> = links.iter().collect();
    links.sort_by_key(|link| link.up < link.total);
    for link in links {
        if let [Some(&one), Some(&other)] = link.between.each_ref().map(|name| places.get(name.as_str())) {
            *body += &draw_link(link, [one, other], top);
        }
    }
    *body += &boxes;
    bottom
}

/// Each end is the middle of a box's upper edge.
fn draw_link(link: &Link, mut ends: [(usize, usize); 2], top: usize) -> String {
    ends.sort_by_key(|(_, y)| *y);
    let [(x1, y1), (x2, y2)] = ends;
    let (path, x, y) = if y1 == y2 {
        let (edge, bend) = if y1 == top { (y1, y1 - 44) } else { (y1 + BOX_HEIGHT, y1 + BOX_HEIGHT + 44) };
        let middle = x1.midpoint(x2);
        (format!("M{x1} {edge}Q{middle} {bend} {x2} {edge}"), middle, edge.midpoint(bend))
    } else {
        // Near the leaf, where fewer lines cross.
        (format!("M{x1} {}L{x2} {y2}", y1 + BOX_HEIGHT), (x1 + 3 * x2) / 4, y2 - TIER_GAP / 4)
    };
    let is_down = link.up < link.total;
    let tip = escape(&format!("{}: {} of {} up", link.between.join(" to "), link.up, link.total));
    let class = if is_down { "down" } else { "up" };
    let mut drawn = format!("<path class=\"{class}\" d=\"{path}\"><title>{tip}</title></path>\n");
    if is_down {
        drawn += &cross(x, y);
    }
    if link.total > 1 {
        drawn += &text("count", x, y - 10, &format!("{}/{}", link.up, link.total));
    }
    drawn
}

fn draw_switch(switch: &SwitchStatus, x: usize, y: usize) -> String {
    let bgp = match &switch.bgp {
        Some(bgp) if bgp.up < bgp.total => format!("BGP {}/{}: {} down", bgp.up, bgp.total, bgp.total - bgp.up),
        Some(bgp) => format!("BGP {}/{}", bgp.up, bgp.total),
        None => String::new(),
    };
    let verdict = match (&switch.unfinished_apply, switch.drift) {
        (Some(apply), _) => format!("apply {}", apply.word()),
        (None, Some(changes @ 1..)) => format!("drift: {changes}"),
        (None, _) => switch.health.to_string(),
    };
    let lines = [
        text("name", x, y + 19, &shorten(&switch.name)),
        text("note", x, y + 36, &switch.vtep.as_deref().map(shorten).unwrap_or_default()),
        text("note", x, y + 52, &bgp),
        text("verdict", x, y + 69, &verdict),
    ];
    format!(
        "<g class=\"switch {}\"><title>{}</title>\n\
         <rect x=\"{}\" y=\"{y}\" width=\"{BOX_WIDTH}\" height=\"{BOX_HEIGHT}\" rx=\"6\"/>\n{}</g>\n",
        switch.health,
        escape(&switch.name),
        x - BOX_WIDTH / 2,
        lines.concat()
    )
}

fn cross(x: usize, y: usize) -> String {
    format!(
        "<circle cx=\"{x}\" cy=\"{y}\" r=\"8\" fill=\"#fff\"/><path class=\"cross\" d=\"M{} {}l10 10m0 -10l-10 10\"/>\n",
        x - 5,
        y - 5
    )
}

fn text(class: &str, x: usize, y: usize, words: &str) -> String {
    if words.is_empty() {
        return String::new();
    }
    format!("<text class=\"{class}\" x=\"{x}\" y=\"{y}\">{}</text>\n", escape(words))
}

/// Keeps both ends, since the names of a fabric's switches tend to differ only in one of them.
fn shorten(name: &str) -> String {
    let letters: Vec<_> = name.chars().collect();
    if letters.len() <= LONGEST_NAME {
        return name.into();
    }
    let kept = (LONGEST_NAME - 1) / 2;
    letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]).collect()
}

pub(crate) fn escape(text: &str) -> String {
    // XML cannot hold these at all.
    let text = text.replace(|c: char| c.is_control() || "\u{fffe}\u{ffff}".contains(c), "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switch(name: &str, role: Role) -> SwitchStatus {
        SwitchStatus {
            name: name.into(),
            role,
            health: Health::Ok,
            bgp: None,
            drained: false,
            drained_by: None,
            cables: Vec::new(),
            vtep: None,
            remote_vteps: Vec::new(),
            drift: Some(0),
            unfinished_apply: None,
            problems: Vec::new(),
        }
    }

    #[test]
    fn names_cannot_become_markup() {
        let image = svg(&Status { switches: vec![switch("<a>&\u{1b}", Role::Leaf)], links: Vec::new() });
        assert!(image.contains(">&lt;a&gt;&amp;\u{fffd}</text>") && !image.contains("<a>"), "{image}");
    }

    #[test]
    fn a_hundred_leaves_make_the_image_taller_and_not_wider() {
        let spines = ["s1", "s2", "s3", "s4"];
        let mut status = Status { switches: spines.map(|name| switch(name, Role::Spine)).into(), links: Vec::new() };
        for number in 1..=100 {
            let leaf = format!("leaf{number}");
            let link =
                |spine: &str| Link { between: [spine.into(), leaf.clone()], up: usize::from(number != 17), total: 1 };
            status.links.extend(spines.map(link));
            status.switches.push(switch(&leaf, Role::Leaf));
        }
        let image = svg(&status);
        assert!(image.contains(r#"width="1568""#) && image.contains("Leaves 91 to 100 of 100"));
        assert_eq!(image.matches(": 1 of 1 up").count(), 396);
        assert_eq!(image.matches("to leaf17: 0 of 1 up").count(), 4);
    }
}
