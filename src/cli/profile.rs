//! `glebe profile`: lists, adds and checks profiles. No password is ever printed or taken as an argument.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glebe_core::Error;
use glebe_core::profile::{ConfigFile, Password, Profile};
use serde_json::json;

use super::terminal::{print, print_json, say, table};
use crate::site::{PLATFORMS, has_accounts, platform_of};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the profiles
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add a profile; the first one becomes the default
    Add(AddArgs),
    /// Log in with a profile and report what it reaches
    Check {
        /// The profile [default: the one that other commands would use]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct AddArgs {
    /// What to call it
    name: String,
    /// The kind of site [default: what --url suggests]
    #[arg(long, value_parser = PLATFORMS)]
    platform: Option<String>,
    /// The site's API, such as https://engine.example/ovirt-engine/api or qemu:///system
    #[arg(long)]
    url: String,
    /// The account, such as admin@internal
    #[arg(long)]
    username: Option<String>,
    /// A command that prints the password, such as 'pass show engine'; without it the password itself is stored
    #[arg(long, value_name = "COMMAND")]
    password_command: Option<String>,
    /// Read the password from standard input instead of asking
    #[arg(long, conflicts_with = "password_command")]
    password_stdin: bool,
    /// A PEM file of the certificate authorities to trust
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Do not verify the site's certificate
    #[arg(long, conflicts_with = "ca_file")]
    insecure: bool,
    /// On libvirt, what runs the guests of new VMs: tcg is emulation [default: kvm]
    #[arg(long, value_parser = glebe_libvirt::ACCELERATORS)]
    accelerator: Option<String>,
    /// Make it the default
    #[arg(long)]
    default: bool,
    /// Replace a profile of that name
    #[arg(long)]
    force: bool,
}

pub async fn run(command: Command, selected: Option<String>) -> Result<()> {
    match command {
        Command::List { json } => list(&ConfigFile::load()?, json),
        Command::Add(args) => add(ConfigFile::load()?, args),
        Command::Check { name } => {
            super::with_site(name.or(selected), async |site, run| {
                let clusters = site.catalog().clusters(run).await?;
                let names = glebe_core::text::quoted_list(clusters.iter().map(|cluster| &cluster.named.name));
                print(&format!("ok: {} at {}, with the clusters {names}", site.rules().platform, site.identity()))
            })
            .await
        }
    }
}

fn list(file: &ConfigFile, as_json: bool) -> Result<()> {
    let platform = |profile: &Profile| platform_of(profile).to_owned();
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
    let locate =
        |path: &PathBuf| path.canonicalize().with_context(|| format!("cannot find --ca-file {}", path.display()));
    let mut profile = Profile {
        ca_file: args.ca_file.as_ref().map(locate).transpose()?,
        password: None,
        platform: args.platform.clone(),
        url: Some(args.url.clone()),
        username: args.username.clone(),
        insecure: args.insecure.then_some(true),
        accelerator: args.accelerator.clone(),
    };
    profile.platform = Some(platform_of(&profile).into());
    if has_accounts(&profile) {
        ensure!(!args.url.contains('@'), "--url must not hold an account; use --username");
        let username = args.username.as_ref().context("--username is needed, such as admin@internal")?;
        profile.password = Some(password(&args, username)?);
    } else {
        let has_login = args.username.is_some() || args.password_command.is_some() || args.password_stdin;
        ensure!(!has_login, "`{}` takes no account or password; a remote user goes into --url", platform_of(&profile));
    }
    let as_default = args.default || file.profiles().is_empty();
    file.save_profile(name, &profile, as_default)?;
    say(&format!("Saved `{name}` in {path}. Try it with `glebe profile check {name}`."));
    Ok(())
}

fn password(args: &AddArgs, username: &str) -> Result<Password> {
    if let Some(command) = &args.password_command {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        return words.map(Password::Command).context("--password-command is empty or has an unclosed quote");
    }
    let text = if args.password_stdin {
        std::io::stdin().lines().next().transpose()?.unwrap_or_default()
    } else {
        let has_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        ensure!(
            has_terminal,
            "there is no terminal to ask for the password; use --password-command or --password-stdin"
        );
        let terminal = console::Term::stderr();
        terminal.write_str(&format!("Password of {username}: "))?;
        terminal.read_secure_line()?
    };
    ensure!(!text.is_empty(), "the password is empty");
    Ok(Password::Literal(text.into()))
}
