//! What a command printed, and what a saved plan says.

use std::fmt;
use std::process::Command;

use serde_json::Value;

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {:?}\n{}\n{}", self.code, self.stdout, self.stderr)
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn is_success(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.is_success(), "{self}");
        self
    }

    /// It failed, and not because the client caught the provider breaking the protocol.
    #[track_caller]
    pub fn fails(self) -> Self {
        assert_eq!(self.code, Some(1), "{self}");
        self.omits("bug in the provider").omits("Plugin did not respond")
    }

    /// Both streams on one line, since the clients wrap theirs.
    pub fn text(&self) -> String {
        self.stdout.split_whitespace().chain(self.stderr.split_whitespace()).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "expected `{words}` in:\n{self}");
        self
    }

    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "did not expect `{words}` in:\n{self}");
        self
    }

    /// The client quotes a source line that begins like this.
    #[track_caller]
    pub fn points_at(self, source: &str) -> Self {
        let quoted = self.stderr.lines().chain(self.stdout.lines()).filter_map(|line| line.split_once(": "));
        let found = quoted
            .into_iter()
            .any(|(number, text)| number.trim().parse::<u32>().is_ok() && text.trim().starts_with(source));
        assert!(found, "expected a pointer at `{source}` in:\n{self}");
        self
    }

    #[track_caller]
    pub fn has_one_error(self) -> Self {
        assert_eq!(self.text().matches("Error: ").count(), 1, "{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

/// The change that a saved plan holds for one resource.
pub struct Plan {
    pub output: Output,
    pub change: Value,
}

impl Plan {
    /// The sentences of `planned_changes`, each after its impact. A list that is not known yet is `impact: ?`.
    pub fn sentences(&self) -> Vec<String> {
        let list = |impact: &str| match self.change["after"]["planned_changes"][impact].as_array() {
            Some(sentences) => {
                sentences.iter().map(|sentence| format!("{impact}: {}", sentence.as_str().unwrap())).collect()
            }
            None => vec![format!("{impact}: ?")],
        };
        ["live", "staged", "disruptive", "destructive"].into_iter().flat_map(list).collect()
    }
}
