//! Keeps an objection to an update from blocking a destroy.
//!
//! Before it plans a destroy, the client refreshes by making a whole ordinary plan. It throws that plan away, but stops
//! at any error in it. The protocol does not tell such a plan from a real one, so the client's own arguments have to.

use std::sync::LazyLock;

use crate::codec::{self, Value};
use crate::schema::{BlockSchema, Mode};

/// Whether the client that started this process was told to destroy.
pub fn is_client_destroying() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        asks_to_destroy(&client_arguments().unwrap_or_default(), |name| std::env::var(name).unwrap_or_default())
    });
    *ANSWER
}

/// Whether the client that started this process was told not to refresh.
pub fn is_client_skipping_refresh() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        matches!(client_option("refresh").as_deref(), Some("0" | "f" | "F" | "false" | "False" | "FALSE"))
    });
    *ANSWER
}

/// The value that the client which started this process has for an option that takes one, such as `state`.
pub fn client_option(name: &str) -> Option<String> {
    value_of(name, &client_arguments().unwrap_or_default(), |name| std::env::var(name).unwrap_or_default())
}

/// The command line of the client that started this process.
#[cfg(target_os = "linux")]
fn client_arguments() -> std::io::Result<Vec<String>> {
    let line = std::fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id()))?;
    Ok(String::from_utf8_lossy(&line).split('\0').skip(1).map(str::to_owned).collect())
}

/// The command line of the client that started this process.
#[cfg(not(target_os = "linux"))]
fn client_arguments() -> std::io::Result<Vec<String>> {
    let client = std::os::unix::process::parent_id().to_string();
    let line = std::process::Command::new("ps").args(["-o", "args=", "-p", &client]).output()?.stdout;
    Ok(String::from_utf8_lossy(&line).split_whitespace().skip(1).map(str::to_owned).collect())
}

fn command_in(arguments: &[String]) -> Option<&str> {
    arguments.iter().map(String::as_str).find(|argument| !argument.starts_with('-'))
}

/// The arguments with those that the environment adds, in the client's order. Of two, the later one counts.
fn merged(arguments: &[String], variable: impl Fn(&str) -> String) -> Vec<String> {
    let Some(command) = command_in(arguments) else { return Vec::new() };
    let implied = [variable(&format!("TF_CLI_ARGS_{command}")), variable("TF_CLI_ARGS")];
    implied.iter().flat_map(|line| shlex::split(line).unwrap_or_default()).chain(arguments.iter().cloned()).collect()
}

/// An option's name, and the value that follows its `=`.
fn option_in(argument: &str) -> Option<(&str, Option<&str>)> {
    let option = argument.strip_prefix('-')?.trim_start_matches('-');
    Some(option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))))
}

fn value_of(wanted: &str, arguments: &[String], variable: impl Fn(&str) -> String) -> Option<String> {
    let all = merged(arguments, variable);
    all.iter().enumerate().rev().find_map(|(index, argument)| {
        let (_, value) = option_in(argument).filter(|(name, _)| *name == wanted)?;
        value.map(str::to_owned).or_else(|| all.get(index + 1).cloned())
    })
}

fn asks_to_destroy(arguments: &[String], variable: impl Fn(&str) -> String) -> bool {
    let all = merged(arguments, variable);
    let last = all.iter().rev().filter_map(|argument| option_in(argument)).find(|(name, _)| *name == "destroy");
    command_in(arguments) == Some("destroy")
        || matches!(last, Some((_, None | Some("1" | "t" | "T" | "true" | "True" | "TRUE"))))
}

/// Turns a configuration into a plan that the client accepts: whatever the provider would fill in is unknown.
pub fn leave_open(schema: &BlockSchema, body: &mut Value<'_>) {
    match body {
        Value::Array(bodies) => bodies.iter_mut().for_each(|body| leave_open(schema, body)),
        Value::Map(members) => {
            for (key, value) in members {
                let is_named = |name: &str| *key == Value::from(name);
                let mode = schema.attributes.iter().find(|it| is_named(it.name)).map(|it| it.mode);
                if matches!(mode, Some(Mode::Computed | Mode::OptionalComputed)) && *value == Value::Nil {
                    *value = codec::UNKNOWN;
                } else if let Some(nested) = schema.blocks.iter().find(|nested| is_named(nested.name)) {
                    leave_open(&nested.block, value);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_of_an_option_counts() {
        let cases = [
            ("apply", "", "", None),
            ("apply -state=a", "", "", Some("a")),
            ("apply -state a -auto-approve", "", "", Some("a")),
            ("apply --state=a -state-out=b", "", "", Some("a")),
            ("apply -state=a --state b", "", "", Some("b")),
            ("apply", "", "-state 'a b'", Some("a b")),
            ("apply", "-state=a", "-state=b", Some("a")),
            ("apply -state=c", "-state=a", "-state=b", Some("c")),
            ("plan", "", "-state=b", None),
        ];
        for (line, for_all, for_applies, expected) in cases {
            let arguments: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
            let variable = |name: &str| match name {
                "TF_CLI_ARGS" => for_all.into(),
                "TF_CLI_ARGS_apply" => for_applies.into(),
                _ => String::new(),
            };
            assert_eq!(value_of("state", &arguments, variable).as_deref(), expected, "{line}");
        }
    }

    #[test]
    fn only_an_order_to_destroy_counts() {
        let cases = [
            ("destroy -auto-approve", "", true),
            ("-chdir=site destroy", "", true),
            ("apply -destroy", "", true),
            ("plan --destroy=true -out=plan", "", true),
            ("plan", "-lock=false -destroy", true),
            ("plan -destroy=false", "-destroy", false),
            ("apply", "-destroy", false),
            ("plan", "-var 'note=no -destroy here'", false),
            ("plan -out destroy", "", false),
            ("apply destroy", "", false),
            ("-chdir=destroy plan -var=x=-destroy", "", false),
            ("", "", false),
        ];
        for (line, for_plans, expected) in cases {
            let arguments: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
            let variable = |name: &str| if name == "TF_CLI_ARGS_plan" { for_plans.into() } else { String::new() };
            assert_eq!(asks_to_destroy(&arguments, variable), expected, "{line} with {for_plans}");
        }
    }
}
