//! The grammar of breakout modes, such as `1x100G[40G]` and `2x25G(2)+1x50G(2)`.

use std::ops::Range;

/// One port's share of a cage.
#[derive(Debug, PartialEq, Eq)]
pub struct Slice {
    /// Positions among the cage's lanes.
    pub lanes: Range<usize>,
    /// In megabits per second, the default first.
    pub speeds: Vec<u32>,
}

/// Shares out a cage of `lanes` lanes.
pub fn parse(mode: &str, lanes: usize) -> Option<Vec<Slice>> {
    let (mut slices, mut next) = (Vec::new(), 0);
    for group in mode.split('+') {
        let (group, width) = match group.split_once('(') {
            Some((group, width)) => (group, width.strip_suffix(')')?.parse().ok()?),
            None => (group, lanes),
        };
        let (count, speeds) = group.split_once('x')?;
        let count: usize = count.parse().ok()?;
        let each = width.checked_div(count).filter(|each| *each > 0 && width <= lanes - next)?;
        let speeds: Vec<_> = speeds.trim_end_matches(']').split(['[', ',']).map(speed).collect::<Option<_>>()?;
        for _ in 0..count {
            slices.push(Slice { lanes: next..next + each, speeds: speeds.clone() });
            next += each;
        }
    }
    Some(slices)
}

fn speed(text: &str) -> Option<u32> {
    match text.strip_suffix('G') {
        Some(gigabits) => gigabits.parse::<u32>().ok()?.checked_mul(1000),
        None => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_share_out_the_lanes() {
        let shares = |mode| parse(mode, 4).map(|all| all.into_iter().map(|s| (s.lanes, s.speeds)).collect::<Vec<_>>());
        assert_eq!(shares("1x100G[40G]"), Some(vec![(0..4, vec![100_000, 40_000])]));
        assert_eq!(shares("2x1000[100,10]"), Some(vec![(0..2, vec![1000, 100, 10]), (2..4, vec![1000, 100, 10])]));
        let mixed = vec![(0..1, vec![25_000]), (1..2, vec![25_000]), (2..4, vec![50_000])];
        assert_eq!(shares("2x25G(2)+1x50G(2)"), Some(mixed));
        for wrong in ["", "0x10G", "8x10G", "1x100G(8)", "1x100G+1x100G", "4x", "1x99999999G"] {
            assert_eq!(shares(wrong), None, "{wrong}");
        }
    }
}
