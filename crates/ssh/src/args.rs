//! Reads command lines of `ssh`: the extra arguments of a target, and a `ProxyCommand` that only names a jump host.
//!
//! What each option means is left to [`crate::options`].

use glebe_core::{Error, Result};

use crate::options::{self, Outcome};
use crate::target::Target;

const FLAGS_WITH_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";
/// Flags about terminals, logging, compression, forwarding of credentials and connection sharing.
const HARMLESS_FLAGS: &str = "AaCEeKkMqSTtvXxYy";

enum Argument {
    Flag(char, String),
    Word(String),
}

/// Applies the options in `text` to `target`.
pub(crate) fn apply(target: &mut Target, text: &str) -> Result<()> {
    let words = shlex::split(text).ok_or_else(|| Error::invalid("the SSH arguments have an unclosed quote"))?;
    for argument in parse(words)? {
        match argument {
            Argument::Flag(flag, value) => apply_flag(target, flag, &value)?,
            Argument::Word(word) => {
                return Err(Error::invalid(format!("`{word}` among the SSH arguments is not an option"))
                    .with_hint("Quote a value that has spaces, as in -o ProxyCommand=\"ssh -W %h:%p bastion\"."));
            }
        }
    }
    Ok(())
}

/// The jump host of a command such as `ssh -W %h:%p -q user@host`, unless only a shell and real `ssh` can do it justice.
pub(crate) fn jump_host_of(command: &str) -> Option<Target> {
    if command.contains(['$', '`', '|', ';', '&', '<', '>', '(', '*', '?']) {
        return None;
    }
    let mut words = shlex::split(command)?.into_iter();
    words.next().filter(|program| matches!(program.as_str(), "ssh" | "/usr/bin/ssh"))?;
    let mut jump = Target::new("");
    let mut forwards = false;
    for argument in parse(words).ok()? {
        match argument {
            Argument::Flag('W', to) if matches!(to.as_str(), "%h:%p" | "[%h]:%p") => forwards = true,
            // Such tokens stand for the final host, which differs from target to target.
            Argument::Flag(_, text) | Argument::Word(text) if text.contains('%') => return None,
            Argument::Flag(flag, value) => apply_flag(&mut jump, flag, &value).ok()?,
            Argument::Word(word) if jump.host.is_empty() => {
                let named = options::destination(&word).ok()?;
                jump.host = named.host;
                jump.user = jump.user.or(named.user);
                jump.port = jump.port.or(named.port);
            }
            Argument::Word(_) => return None,
        }
    }
    (forwards && !jump.host.is_empty()).then_some(jump)
}

/// Splits words as getopt does, so that `-qp22` and `-q -p 22` are the same.
fn parse(words: impl IntoIterator<Item = String>) -> Result<Vec<Argument>> {
    let mut words = words.into_iter();
    let mut arguments = Vec::new();
    while let Some(word) = words.next() {
        let Some(flags) = word.strip_prefix('-').filter(|flags| !flags.is_empty() && !flags.starts_with('-')) else {
            arguments.push(Argument::Word(word));
            continue;
        };
        let mut flags = flags.chars();
        while let Some(flag) = flags.next() {
            if !FLAGS_WITH_VALUE.contains(flag) {
                arguments.push(Argument::Flag(flag, String::new()));
                continue;
            }
            let value = if flags.as_str().is_empty() { words.next() } else { Some(flags.as_str().to_owned()) };
            let value = value.ok_or_else(|| Error::invalid(format!("the SSH option `-{flag}` needs a value")))?;
            arguments.push(Argument::Flag(flag, value));
            break;
        }
    }
    Ok(arguments)
}

fn apply_flag(target: &mut Target, flag: char, value: &str) -> Result<()> {
    match flag {
        'i' => target.key_files.push(value.into()),
        'F' => target.config_file = Some(if value == "none" { "/dev/null" } else { value }.into()),
        'l' => _ = target.user.get_or_insert_with(|| value.to_owned()),
        'p' => apply_option(target, "Port", value)?,
        'J' => apply_option(target, "ProxyJump", value)?,
        'o' => {
            let (name, value) = options::split(value);
            apply_option(target, name, value)?;
        }
        _ if HARMLESS_FLAGS.contains(flag) => {}
        _ => return Err(Error::invalid(format!("the SSH option `-{flag}` is not supported"))),
    }
    Ok(())
}

fn apply_option(target: &mut Target, name: &str, value: &str) -> Result<()> {
    match options::apply(target, name, value)? {
        Outcome::Understood => Ok(()),
        Outcome::Unsupported => Err(Error::invalid(format!("the SSH option `{name}` is not supported"))
            .with_hint(glebe_core::text::suggest(name, options::HONOURED))),
    }
}
