//! The models that Glebe knows without a `platform.json`.

use super::{Cage, PortLayout};

/// Their `hwsku` names.
pub const BUILT_IN: [&str; 3] = ["Accton-AS5835-54X", "Accton-AS7326-56X", "Accton-AS7726-32X"];

const WHOLE: &[&str] = &["1x100G[40G]"];
const SPLITTABLE: &[&str] = &["1x100G[40G]", "2x50G", "4x25G", "4x10G"];

/// The board's wiring, which follows no rule.
const AS7326_SFP_LANES: [u32; 48] = [
    3, 2, 4, 8, 7, 1, 5, 16, 6, 14, 13, 15, 23, 22, 24, 32, 31, 21, 29, 36, 30, 34, 33, 35, 43, 42, 44, 52, 51, 41, 49,
    60, 50, 58, 57, 59, 62, 63, 64, 65, 66, 61, 68, 69, 67, 71, 72, 70,
];

/// The model of this `hwsku`.
pub fn built_in(hwsku: &str) -> Option<PortLayout> {
    let sfp = |modes: &'static [&'static str]| move |lane| (lane, 1, modes);
    let qsfp = |lane| (lane, 4, SPLITTABLE);
    Some(match hwsku {
        "Accton-AS5835-54X" => {
            let uplinks = [qsfp(37), (29, 4, WHOLE), (33, 4, WHOLE), qsfp(49), (45, 4, WHOLE), (41, 4, WHOLE)];
            panel((1..=24).chain(53..=76).map(sfp(&["1x10G[1G]"])).chain(uplinks))
        }
        "Accton-AS7326-56X" => {
            let uplinks = [77, 85, 93, 97, 105, 113, 121, 125].map(qsfp);
            panel(AS7326_SFP_LANES.into_iter().map(sfp(&["1x25G"])).chain(uplinks))
        }
        "Accton-AS7726-32X" => panel((1..=125).step_by(4).map(qsfp)),
        _ => return None,
    })
}

/// Numbers cages from left to right. Each is given as its first lane, its count of lanes and its modes.
fn panel(cages: impl Iterator<Item = (u32, u32, &'static [&'static str])>) -> PortLayout {
    let (mut platform, mut port) = (PortLayout::default(), 0);
    for (index, (first_lane, width, modes)) in (1..).zip(cages) {
        let aliases = |mode: &str| match mode.split_once('x').and_then(|(count, _)| count.parse().ok()) {
            Some(count @ 2..) => (1..=count).map(|child: u32| format!("Eth{index}/{child}(Port{index})")).collect(),
            _ => vec![format!("Eth{index}(Port{index})")],
        };
        let per_lane =
            |item: &dyn Fn(u32) -> u32| (0..width).map(|n| item(n).to_string()).collect::<Vec<_>>().join(",");
        let cage = Cage {
            index: per_lane(&|_| index),
            lanes: per_lane(&|n| first_lane + n),
            modes: modes.iter().map(|mode| ((*mode).to_owned(), aliases(mode))).collect(),
        };
        platform.cages.insert(format!("Ethernet{port}"), cage);
        port += width;
    }
    platform
}
