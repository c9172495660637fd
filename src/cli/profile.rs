//! `glebe profile`: lists, adds and checks profiles. No password or token is ever printed or taken as an argument.

use std::collections::btree_map::Entry;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches};
use glebe_core::profile::{ConfigFile, Key, Kind, Password, Profile, Value, Values};
use glebe_core::text::{capitalised, suggest};
use glebe_core::{Error, Run};
use glebe_vm::{Finding, ServiceCheck, Site};
use serde_json::json;

use super::terminal::{ask_secret, print, print_json, say, table};
use crate::site::PLATFORMS;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the profiles
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add a profile; the first one becomes the default
    Add(Box<AddArgs>),
    /// Log in with a profile and try every service of its site
    Check {
        /// The profile [default: the one that other commands would use]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct AddArgs {
    /// What to call it
    name: String,
    #[command(flatten)]
    settings: Flags,
    /// Make it the default
    #[arg(long)]
    default: bool,
    /// Replace a profile of that name
    #[arg(long)]
    force: bool,
}

/// The flags that the settings of all platforms give.
struct Flags(ArgMatches);

fn flag(key: &Key, suffix: &str) -> String {
    key.name.replace('_', "-") + suffix
}

impl clap::Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let args = PLATFORMS.argument_keys().flat_map(|key| {
            let arg = |suffix, more: &str| {
                let name: &str = flag(key, suffix).leak();
                Arg::new(name).long(name).help(key.doc.trim_end_matches('.').to_owned() + more)
            };
            match key.kind {
                Kind::Secret => {
                    let command = arg("-command", ": a command that prints it; without one it is stored itself");
                    let stdin = arg("-stdin", ": read it from standard input instead of asking");
                    let stdin = stdin.action(ArgAction::SetTrue).conflicts_with(command.get_id());
                    vec![command.value_name("COMMAND"), stdin]
                }
                Kind::Flag => vec![arg("", "").action(ArgAction::SetTrue)],
                Kind::Path => vec![arg("", "").value_name("FILE").value_parser(clap::value_parser!(PathBuf))],
                _ => vec![arg("", "").value_name(&*key.name.to_uppercase().leak())],
            }
        });
        let names: Vec<_> = PLATFORMS.0.iter().map(|it| it.platform).collect();
        let command = command.args(args).mut_arg("platform", |arg| arg.value_parser(names));
        command.mut_arg("insecure", |arg| arg.conflicts_with("ca-file"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl Flags {
    fn value(&self, key: &Key) -> Result<Option<Value>> {
        let (name, text) = (flag(key, ""), |suffix| self.0.get_one::<String>(&flag(key, suffix)));
        let locate =
            |path: &PathBuf| path.canonicalize().with_context(|| format!("cannot find --{name} {}", path.display()));
        let split = |command: &String| {
            let words = shlex::split(command).filter(|words| !words.is_empty());
            words.map(Password::Command).with_context(|| format!("--{name}-command is empty or has an unclosed quote"))
        };
        Ok(match key.kind {
            Kind::Secret if self.0.get_flag(&flag(key, "-stdin")) => {
                Some(secret(&name, std::io::stdin().lines().next().transpose()?.unwrap_or_default())?)
            }
            Kind::Secret => text("-command").map(split).transpose()?.map(Value::Secret),
            Kind::Flag => self.0.get_flag(&name).then_some(Value::Flag(true)),
            Kind::Path => self.0.get_one(&name).map(locate).transpose()?.map(Value::Path),
            _ => text("").cloned().map(Value::Text),
        })
    }
}

pub async fn run(command: Command, selected: Option<String>) -> Result<()> {
    match command {
        Command::List { json } => list(&PLATFORMS.load_file()?, json),
        Command::Add(args) => add(PLATFORMS.load_file()?, *args),
        Command::Check { name } => super::with_site(name.or(selected), check).await,
    }
}

async fn check(site: &dyn Site, run: &Run) -> Result<()> {
    let clusters = match glebe_core::text::quoted_list(site.cluster_names(run).await?) {
        names if names.is_empty() => "no clusters".into(),
        names => format!("the clusters {names}"),
    };
    match site.rules().platform {
        zone if zone == glebe_zone::RULES.platform => print(&format!("ok: {}, with {clusters}", site.identity()))?,
        platform => print(&format!("ok: {platform} at {}, with {clusters}", site.identity()))?,
    }
    let mut failures = 0;
    for ServiceCheck { service, finding } in site.services(run).await? {
        print(&match finding {
            Finding::Works => format!("ok: {service}"),
            Finding::Untried(reason) => format!("not tried: {service}: {reason}"),
            Finding::Fails(error) => {
                failures += 1;
                let hint = error.hint().map(|hint| format!("\n  {hint}")).unwrap_or_default();
                format!("failed: {service}: {}{hint}", error.chain())
            }
        })?;
    }
    ensure!(failures == 0, "{} of the site cannot be used", super::count(failures, "service"));
    Ok(())
}

fn list(file: &ConfigFile, as_json: bool) -> Result<()> {
    let platform = |profile: &Profile| PLATFORMS.name_of(profile).to_owned();
    let is_default = |name: &str| file.default_name() == Some(name);
    if let Some(name) = file.default_name().filter(|name| !file.profiles().contains_key(*name)) {
        say(&format!("warning: `default_profile` is `{name}`, and there is no such profile"));
    }
    if as_json {
        let entry = |(name, profile): (&String, &Profile)| json!({ "name": name, "platform": platform(profile), "url": profile.url, "username": profile.username, "default": is_default(name) });
        return print_json(&file.profiles().iter().map(entry).collect::<Vec<_>>());
    }
    if file.profiles().is_empty() {
        say(&format!("{} has no profiles. Make one with `glebe profile add`.", file.path().display()));
        return Ok(());
    }
    let row = |(name, profile): (&String, &Profile)| {
        let [url, username] = [&profile.url, &profile.username].map(|text| text.clone().unwrap_or_else(|| "-".into()));
        vec![name.clone(), platform(profile), url, username, if is_default(name) { "yes" } else { "" }.into()]
    };
    print(&table(&["NAME", "PLATFORM", "URL", "USERNAME", "DEFAULT"], file.profiles().iter().map(row)))
}

fn add(file: ConfigFile, args: AddArgs) -> Result<()> {
    let (name, path) = (&args.name, file.path().display().to_string());
    ensure!(!name.is_empty(), "a profile needs a name");
    if file.profiles().contains_key(name) && !args.force {
        return Err(Error::invalid(format!("{path} already has a profile `{name}`"))
            .with_hint("Pass --force to replace it.")
            .into());
    }
    let mut values = Values::new();
    for key in PLATFORMS.argument_keys() {
        values.extend(args.settings.value(key)?.map(|value| (key.name, value)));
    }
    let profile = Profile::of(&values);
    let settings = PLATFORMS.of(&profile)?;
    let (platform, own) = (settings.platform, || settings.keys.iter().map(|key| key.name));
    if let Some(instead) = settings.instead_of_account {
        let has_login = profile.username.is_some() || profile.password.is_some();
        ensure!(!has_login, "`{platform}` takes no account or password; {instead}");
    }
    if let Some(foreign) = profile.own.keys().find(|name| !own().any(|known| known == **name)) {
        return Err(Error::invalid(format!("`{platform}` takes no `{foreign}`"))
            .with_hint(suggest(foreign, own()))
            .into());
    }
    ensure!(profile.url.is_some() || settings.default_url.is_some(), "--url is needed");
    (settings.check)(&profile)?;
    values.insert("platform", Value::Text(platform.into()));
    let shared = Profile::KEYS.iter().filter(|_| settings.instead_of_account.is_none());
    for key in shared.chain(settings.keys).filter(|key| key.kind == Kind::Secret) {
        if let Entry::Vacant(missing) = values.entry(key.name) {
            let (kind, owner) = (flag(key, ""), profile.username.as_ref().map(|name| format!(" of {name}")));
            let typed = ask_secret(&(capitalised(&key.name.replace('_', " ")) + &owner.unwrap_or_default()))?;
            let nobody =
                || format!("there is no terminal to ask for the {kind}; use --{kind}-command or --{kind}-stdin");
            missing.insert(secret(&kind, typed.with_context(nobody)?)?);
        }
    }
    let as_default = args.default || file.profiles().is_empty();
    file.save_profile(name, Profile::of(&values), as_default)?;
    say(&format!("Saved `{name}` in {path}. Try it with `glebe profile check {name}`."));
    Ok(())
}

fn secret(kind: &str, text: String) -> Result<Value> {
    ensure!(!text.is_empty(), "the {kind} is empty");
    Ok(Value::Secret(Password::Literal(text.into())))
}
