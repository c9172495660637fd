//! The front panels of the two switch models, and the ports that each breakout mode makes of a cage.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    As7326,
    As7726,
}

/// A breakout mode: its name, how many ports it makes, and their speed in Mb/s.
pub type Mode = (&'static str, usize, u32);

const SFP_MODES: [Mode; 1] = [("1x25G", 1, 25_000)];
const QSFP_MODES: [Mode; 4] =
    [("1x100G[40G]", 1, 100_000), ("2x50G", 2, 50_000), ("4x25G", 4, 25_000), ("4x10G", 4, 10_000)];

/// The board's wiring, which follows no rule.
const AS7326_SFP_LANES: [usize; 48] = [
    3, 2, 4, 8, 7, 1, 5, 16, 6, 14, 13, 15, 23, 22, 24, 32, 31, 21, 29, 36, 30, 34, 33, 35, 43, 42, 44, 52, 51, 41, 49,
    60, 50, 58, 57, 59, 62, 63, 64, 65, 66, 61, 68, 69, 67, 71, 72, 70,
];
const AS7326_QSFP_FIRST_LANES: [usize; 8] = [77, 85, 93, 97, 105, 113, 121, 125];

/// One socket of the front panel.
pub struct Cage {
    /// The number in the name of its first port.
    number: usize,
    /// Its place on the panel, from 1.
    pub index: usize,
    lanes: Vec<usize>,
    /// The first is the default.
    pub modes: &'static [Mode],
}

pub struct Port {
    pub name: String,
    pub alias: String,
    pub lanes: String,
    pub speed: u32,
}

impl Platform {
    pub fn name(self) -> &'static str {
        match self {
            Self::As7326 => "x86_64-accton_as7326_56x-r0",
            Self::As7726 => "x86_64-accton_as7726_32x-r0",
        }
    }

    pub fn hwsku(self) -> &'static str {
        match self {
            Self::As7326 => "Accton-AS7326-56X",
            Self::As7726 => "Accton-AS7726-32X",
        }
    }

    pub fn cages(self) -> Vec<Cage> {
        let sfp = |lane| (vec![lane], &SFP_MODES[..]);
        let qsfp = |first| (Vec::from_iter(first..first + 4), &QSFP_MODES[..]);
        let wiring: Vec<_> = match self {
            Self::As7326 => AS7326_SFP_LANES.map(sfp).into_iter().chain(AS7326_QSFP_FIRST_LANES.map(qsfp)).collect(),
            Self::As7726 => (1..128).step_by(4).map(qsfp).collect(),
        };
        let mut next_number = 0;
        let cage = |((lanes, modes), index): ((Vec<usize>, _), _)| {
            let number = next_number;
            next_number += lanes.len();
            Cage { number, index, lanes, modes }
        };
        wiring.into_iter().zip(1..).map(cage).collect()
    }

    pub fn platform_json(self) -> Value {
        self.describe_cages(|cage| {
            let aliases = |mode| Value::from_iter(cage.ports(mode).into_iter().map(|port| port.alias));
            json!({
                "index": joined(&vec![cage.index; cage.lanes.len()]),
                "lanes": joined(&cage.lanes),
                "breakout_modes": Value::from_iter(cage.modes.iter().map(|&mode| (mode.0, aliases(mode)))),
            })
        })
    }

    pub fn hwsku_json(self) -> Value {
        self.describe_cages(|cage| json!({"default_brkout_mode": cage.modes[0].0}))
    }

    fn describe_cages(self, describe: impl Fn(&Cage) -> Value) -> Value {
        json!({"interfaces": Map::from_iter(self.cages().iter().map(|cage| (cage.parent(), describe(cage))))})
    }
}

impl Cage {
    /// The name of its first port, by which SONiC knows it.
    pub fn parent(&self) -> String {
        format!("Ethernet{}", self.number)
    }

    pub fn mode(&self, name: &str) -> Option<Mode> {
        self.modes.iter().copied().find(|mode| mode.0 == name)
    }

    pub fn ports(&self, (_, count, speed): Mode) -> Vec<Port> {
        let (index, width) = (self.index, self.lanes.len() / count);
        let port = |(place, lanes)| Port {
            name: format!("Ethernet{}", self.number + place * width),
            alias: match count {
                1 => format!("Eth{index}(Port{index})"),
                _ => format!("Eth{index}/{}(Port{index})", place + 1),
            },
            lanes: joined(lanes),
            speed,
        };
        self.lanes.chunks(width).enumerate().map(port).collect()
    }
}

fn joined(numbers: &[usize]) -> String {
    numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_are_named_after_their_first_lane_in_the_cage() {
        let cages = Platform::As7326.cages();
        let ports = cages[48].ports(cages[48].mode("2x50G").unwrap());
        let seen: Vec<_> = ports.iter().map(|port| format!("{} {} {}", port.name, port.lanes, port.alias)).collect();
        assert_eq!(seen, ["Ethernet48 77,78 Eth49/1(Port49)", "Ethernet50 79,80 Eth49/2(Port49)"]);
        assert_eq!(cages.last().unwrap().parent(), "Ethernet76");
        assert_eq!(Platform::As7726.cages().last().unwrap().parent(), "Ethernet124");
    }
}
