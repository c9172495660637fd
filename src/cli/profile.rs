//! `glebe profile`: lists, adds and checks profiles. No password or token is ever printed or taken as an argument.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glebe_core::profile::{Cloud, ConfigFile, Password, Profile};
use glebe_core::{Error, Run};
use glebe_vm::{Finding, ServiceCheck, Site};
use serde_json::json;

use super::terminal::{ask_secret, print, print_json, say, table};
use crate::site::{PLATFORMS, UCLOUD, ZONE, has_accounts, platform_of};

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
    /// The kind of site [default: what --url suggests]
    #[arg(long, value_parser = PLATFORMS)]
    platform: Option<String>,
    /// The site's API, such as https://engine.example/ovirt-engine/api or qemu:///system
    #[arg(long, required_unless_present = "public_key")]
    url: Option<String>,
    /// The account, such as admin@internal
    #[arg(long)]
    username: Option<String>,
    /// A command that prints the password, such as 'pass show engine'; without it the password itself is stored
    #[arg(long, value_name = "COMMAND")]
    password_command: Option<String>,
    /// Read the password from standard input instead of asking
    #[arg(long, conflicts_with = "password_command")]
    password_stdin: bool,
    /// For a zone: a command that prints the token; without it the token itself is stored
    #[arg(long, value_name = "COMMAND")]
    token_command: Option<String>,
    /// For a zone: read the token from standard input instead of asking
    #[arg(long, conflicts_with = "token_command")]
    token_stdin: bool,
    /// For a zone: the project that VMs belong to [default: the token's, or else default]
    #[arg(long)]
    project: Option<String>,
    /// For UCloud: the account's public key
    #[arg(long, value_name = "KEY", requires = "region")]
    public_key: Option<String>,
    /// For UCloud: a command that prints the private key; without it the key itself is stored
    #[arg(long, value_name = "COMMAND", requires = "public_key")]
    private_key_command: Option<String>,
    /// For UCloud: read the private key from standard input instead of asking
    #[arg(long, requires = "public_key", conflicts_with = "private_key_command")]
    private_key_stdin: bool,
    /// For UCloud: the region, such as cn-bj2
    #[arg(long, requires = "public_key")]
    region: Option<String>,
    /// For UCloud: the availability zone of a VM or a disk that names none
    #[arg(long, requires = "public_key")]
    zone: Option<String>,
    /// For UCloud: the project [default: the account's own default]
    #[arg(long, value_name = "ID", requires = "public_key")]
    project_id: Option<String>,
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
        Command::Add(args) => add(ConfigFile::load()?, *args),
        Command::Check { name } => super::with_site(name.or(selected), check).await,
    }
}

async fn check(site: &dyn Site, run: &Run) -> Result<()> {
    let clusters = match glebe_core::text::quoted_list(site.cluster_names(run).await?) {
        names if names.is_empty() => "no clusters".into(),
        names => format!("the clusters {names}"),
    };
    match site.rules().platform {
        ZONE => print(&format!("ok: {}, with {clusters}", site.identity()))?,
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
    let has_token = args.token_command.is_some() || args.token_stdin;
    let mut profile = Profile {
        ca_file: args.ca_file.as_ref().map(locate).transpose()?,
        password: None,
        token: None,
        project: args.project.clone(),
        platform: args.platform.clone().or(has_token.then(|| ZONE.into())),
        url: args.url.clone(),
        username: args.username.clone(),
        insecure: args.insecure.then_some(true),
        accelerator: args.accelerator.clone(),
        fabric_inventory: None,
        cloud: Cloud {
            region: args.region.clone(),
            zone: args.zone.clone(),
            project_id: args.project_id.clone(),
            public_key: args.public_key.clone(),
            ..Cloud::default()
        },
    };
    profile.platform = Some(platform_of(&profile).into());
    let (url, is_cloud) = (args.url.as_deref().unwrap_or_default(), platform_of(&profile) == UCLOUD);
    ensure!(
        is_cloud == args.public_key.is_some(),
        "`{UCLOUD}` takes --public-key and --region, and no other platform does"
    );
    if has_accounts(&profile) {
        ensure!(!url.contains('@'), "--url must not hold an account; use --username");
        let username = args.username.as_ref().context("--username is needed, such as admin@internal")?;
        profile.password =
            Some(secret("password", &format!("Password of {username}"), &args.password_command, args.password_stdin)?);
    } else {
        let has_login = args.username.is_some() || args.password_command.is_some() || args.password_stdin;
        let instead = match platform_of(&profile) {
            ZONE => "it takes a token",
            UCLOUD => "it takes keys",
            _ => "a remote user goes into --url",
        };
        ensure!(!has_login, "`{}` takes no account or password; {instead}", platform_of(&profile));
    }
    if platform_of(&profile) == ZONE {
        ensure!(!url.contains(['@', '?']), "--url must not hold an account or a token");
        profile.token = Some(secret("token", "Token", &args.token_command, args.token_stdin)?);
    } else {
        ensure!(
            !has_token && args.project.is_none(),
            "only a zone takes a token or a project; UCloud takes --project-id"
        );
    }
    if is_cloud {
        profile.cloud.private_key =
            Some(secret("private-key", "Private key", &args.private_key_command, args.private_key_stdin)?);
    }
    let as_default = args.default || file.profiles().is_empty();
    file.save_profile(name, &profile, as_default)?;
    say(&format!("Saved `{name}` in {path}. Try it with `glebe profile check {name}`."));
    Ok(())
}

/// The password or token, as `kind` says, from the flags that are named after it.
fn secret(kind: &str, prompt: &str, command: &Option<String>, from_stdin: bool) -> Result<Password> {
    if let Some(command) = command {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        return words
            .map(Password::Command)
            .with_context(|| format!("--{kind}-command is empty or has an unclosed quote"));
    }
    let text = if from_stdin {
        std::io::stdin().lines().next().transpose()?.unwrap_or_default()
    } else {
        ask_secret(prompt)?.with_context(|| {
            format!("there is no terminal to ask for the {kind}; use --{kind}-command or --{kind}-stdin")
        })?
    };
    ensure!(!text.is_empty(), "the {kind} is empty");
    Ok(Password::Literal(text.into()))
}
