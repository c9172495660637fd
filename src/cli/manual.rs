//! Holds every `glebe` command that the manual quotes to the real arguments.

use clap::Parser;
use clap::error::ErrorKind;
use xtask::manual::Page;

use super::Cli;

/// The words of each `glebe` command in a line of shell.
fn commands(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap_or_default();
    let parts = words.split(|word| ["|", "&&", "&", ">"].contains(&word.as_str()));
    parts.filter(|part| part.first().is_some_and(|word| word == "glebe")).map(<[String]>::to_vec).collect()
}

#[test]
fn the_commands_of_every_example_parse() {
    let mut count = 0;
    for page in Page::all().unwrap() {
        let script = page.blocks("sh").concat().replace("\\\n", "");
        for mut words in script.lines().flat_map(commands) {
            if script.contains("export ANSIBLE_INVENTORY=") && words[1] == "fabric" && !words.contains(&"-i".into()) {
                words.push("--inventory=exported".into());
            }
            let mistake = Cli::try_parse_from(&words).err().map(|error| error.to_string());
            assert_eq!(mistake, None, "{words:?} in {}", page.path.display());
            count += 1;
        }
    }
    assert!(count > 50, "{count}");
}

/// A sentence may leave out what is required, and write a placeholder for a value.
#[test]
fn the_commands_and_flags_that_sentences_name_exist() {
    let mut count = 0;
    for page in Page::all().unwrap() {
        for words in page.spans.iter().flat_map(|span| commands(&span.replace(['[', ']', '…'], ""))) {
            let kind = Cli::try_parse_from(&words).err().map(|error| error.kind());
            let is_unknown = matches!(kind, Some(ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand));
            assert!(!is_unknown, "{words:?} in {}", page.path.display());
            count += 1;
        }
    }
    assert!(count > 50, "{count}");
}
