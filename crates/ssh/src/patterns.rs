//! OpenSSH's host patterns, as `known_hosts` and the configuration file use them.

use wildmatch::WildMatch;

/// A list of patterns with `*` and `?`, in which one that starts with `!` vetoes the others.
pub(crate) struct Patterns {
    wanted: Vec<WildMatch>,
    vetoed: Vec<WildMatch>,
}

impl Patterns {
    pub(crate) fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Self {
        let (mut wanted, mut vetoed) = (Vec::new(), Vec::new());
        for pattern in patterns {
            match pattern.as_ref().strip_prefix('!') {
                Some(pattern) => vetoed.push(WildMatch::new(pattern)),
                None => wanted.push(WildMatch::new(pattern.as_ref())),
            }
        }
        Self { wanted, vetoed }
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        let any = |patterns: &[WildMatch]| patterns.iter().any(|pattern| pattern.matches(name));
        any(&self.wanted) && !any(&self.vetoed)
    }
}
