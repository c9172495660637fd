//! What a parent knows of a zone's hosts.
//!
//! Invariant: a summary only rules out. Each figure is taken on its own, so what it lets pass may still fit no host.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use glebe_core::Size;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Capabilities, Host, Request, Requirement, Resources, Value, key};

/// Beyond this many words, a key rules nothing out.
const MOST_WORDS: usize = 256;

/// The least and the most.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Range {
    pub min: f64,
    pub max: f64,
}

impl Range {
    pub(crate) fn of(number: f64) -> Self {
        Self { min: number, max: number }
    }
}

/// The values that some hosts have for one key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spread {
    /// How many hosts have the key.
    pub hosts: u64,
    /// Their numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    /// The words that any of them has.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub words: BTreeSet<String>,
    /// The words that all of them have.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub common: BTreeSet<String>,
    /// Whether there are more words than are listed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

impl Spread {
    pub(crate) fn add(&mut self, value: &Value) {
        match value {
            Value::Number(number) => self.absorb(1, Some(Range::of(*number)), &BTreeSet::new(), &BTreeSet::new()),
            Value::Words(words) => self.absorb(1, None, words, words),
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.absorb(other.hosts, other.range, &other.words, &other.common);
        self.is_cut |= other.is_cut;
    }

    fn absorb(&mut self, hosts: u64, range: Option<Range>, words: &BTreeSet<String>, common: &BTreeSet<String>) {
        let widen = |a: Range, b: Range| Range { min: a.min.min(b.min), max: a.max.max(b.max) };
        self.range = self.range.into_iter().chain(range).reduce(widen);
        for word in words {
            if self.words.len() < MOST_WORDS && !self.words.contains(word) {
                self.words.insert(word.clone());
            }
            self.is_cut |= !self.words.contains(word);
        }
        match self.hosts {
            0 => self.common = common.iter().take(MOST_WORDS).cloned().collect(),
            _ => self.common.retain(|word| common.contains(word)),
        }
        self.hosts = self.hosts.saturating_add(hosts);
    }
}

/// Numbers as `min,max`, and words as `a;b`.
impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = self.range.map(|Range { min, max }| format!("{min},{max}"));
        let parts = range.as_deref().into_iter().chain(self.words.iter().map(String::as_str));
        f.write_str(&parts.chain(self.is_cut.then_some("…")).collect::<Vec<_>>().join(";"))
    }
}

/// One zone's own hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = HostSummary)]
pub struct Summary {
    /// How many take claims.
    pub hosts: u64,
    /// The most real CPUs and the most real memory that any has.
    pub largest: Resources,
    /// The most that any has free.
    pub most_free: Resources,
    /// The least memory that any has free.
    pub least_free_memory: u64,
    /// Their capabilities.
    pub capabilities: BTreeMap<String, Spread>,
}

/// Why no host of a summary could ever take a request.
pub(crate) enum Objection<'a> {
    NoHosts,
    TooSmall,
    /// With the static value that its hosts inherit.
    Unmet(&'a Requirement, Option<&'a Value>),
}

impl Summary {
    /// Of these hosts, each with its room.
    pub(crate) fn of<'a>(hosts: impl Iterator<Item = (&'a Host, Resources)>) -> Self {
        let (mut summary, mut least_free) = (Self::default(), None::<Resources>);
        for (host, room) in hosts {
            summary.hosts += 1;
            summary.largest =
                summary.largest.zip(Resources { cpus: host.cpus, memory: host.memory, disk: 0 }, u64::max);
            summary.most_free = summary.most_free.zip(room, u64::max);
            least_free = Some(least_free.map_or(room, |least| least.zip(room, u64::min)));
            for (key, value) in host.capabilities.0.iter().filter(|(key, _)| !key::FREE.contains(&key.as_str())) {
                match summary.capabilities.get_mut(key) {
                    Some(spread) => spread.add(value),
                    None => summary.capabilities.entry(key.clone()).or_default().add(value),
                }
            }
        }
        let Some(least) = least_free else { return summary };
        summary.least_free_memory = least.memory;
        for ((key, min), max) in key::FREE.into_iter().zip(least.amounts()).zip(summary.most_free.amounts()) {
            let spread = Spread { hosts: summary.hosts, range: Some(Range { min, max }), ..Spread::default() };
            summary.capabilities.insert(key.into(), spread);
        }
        summary
    }

    /// `statics` are those of the zones on the way down to these hosts.
    pub(crate) fn objection<'a>(&self, request: &'a Request, statics: &'a Capabilities) -> Option<Objection<'a>> {
        if self.hosts == 0 {
            return Some(Objection::NoHosts);
        }
        for requirement in request.requires.iter().filter(|requirement| requirement.free_amount().is_none()) {
            let inherited = statics.get(requirement.key()).or(request.statics.get(requirement.key()));
            let spread = self.capabilities.get(requirement.key());
            let some_inherit = spread.is_none_or(|spread| spread.hosts < self.hosts);
            if !(spread.is_some_and(|it| requirement.may_hold(it)) || (some_inherit && requirement.holds(inherited))) {
                return Some(Objection::Unmet(requirement, inherited));
            }
        }
        (!self.largest.covers(Resources { disk: 0, ..request.size })).then_some(Objection::TooSmall)
    }

    pub(crate) fn may_have_room(&self, request: &Request) -> bool {
        let mut passing = request.requires.iter().filter(|requirement| requirement.free_amount().is_some());
        self.most_free.covers(request.size)
            && passing.all(|it| self.capabilities.get(it.key()).is_none_or(|spread| it.may_hold(spread)))
    }
}

impl Objection<'_> {
    pub(crate) fn describe(&self, summary: &Summary, request: &Request) -> String {
        const LONGEST: usize = 200;
        match self {
            Self::NoHosts => "it has no hosts of its own that take claims".into(),
            Self::TooSmall => format!("no host is large enough for {}", Resources { disk: 0, ..request.size }),
            Self::Unmet(requirement, inherited) => {
                let key = requirement.key();
                let spread = summary.capabilities.get(key);
                if let Some(Range { min, max }) = spread.filter(|it| it.words.is_empty()).and_then(|it| it.range) {
                    let is_size = [key::MEMORY, key::DISK].contains(&key);
                    let [min, max] =
                        [min, max].map(|it| if is_size { Size(it as u64).to_string() } else { it.to_string() });
                    let have = if min == max { min } else { format!("from {min} to {max}") };
                    return format!("`{requirement}` does not hold: its hosts have {have}");
                }
                let have = spread.map(Spread::to_string).or(inherited.map(Value::to_string));
                let have = match have {
                    Some(have) if have.len() > LONGEST => {
                        format!("`{key}={}…`", &have[..have.floor_char_boundary(LONGEST)])
                    }
                    Some(have) => format!("`{key}={have}`"),
                    None => format!("no `{key}`"),
                };
                format!("`{requirement}` does not hold: it has {have}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Board;
    use crate::board::tests::{random_board, random_request};

    #[test]
    fn a_summary_never_rules_out_a_zone_that_has_a_fitting_host() {
        let (mut random, none, mut ruled_out) = (fastrand::Rng::with_seed(2), Capabilities::default(), 0);
        for _ in 0..20_000 {
            let (board, request) = (random_board(&mut random), random_request(&mut random));
            let summary = board.summary();
            if summary.objection(&request, &none).is_some() || !summary.may_have_room(&request) {
                assert_eq!(board.pick(&request, |_| true), None, "{request:?}\n{board:?}");
                ruled_out += 1;
            }
        }
        assert!(ruled_out > 5000, "{ruled_out}");
    }

    #[test]
    fn a_key_with_too_many_words_rules_nothing_out() {
        let host =
            |n| Host { capabilities: Capabilities::parse([format!("host=h{n}")]).unwrap().into(), ..Host::default() };
        let summary = Board::new((0..1000).map(host).collect(), Vec::new()).summary();
        let request = Request { requires: vec!["host=h999".parse().unwrap()], ..Request::default() };
        assert_eq!(summary.capabilities["host"].words.len(), MOST_WORDS);
        assert!(summary.objection(&request, &Capabilities::default()).is_none());
    }
}
