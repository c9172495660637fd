//! `import`: reads running switches or saved files, and writes an inventory that describes them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use glebe_core::Error;
use glebe_core::text::quoted_list;
use glebe_fabric::import::{Snapshot, hosts_file, import, observed_in_files};
use glebe_fabric::intent::Release;
use glebe_fabric::observed::Observed;
use glebe_fabric::survey;
use glebe_inventory::{Diagnostic, Host};

use super::offline::is_folder_name;
use super::{Source, VaultArgs, count, refuse};
use crate::cli::terminal;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The folder for hosts.yml and host_vars
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Overwrite files that are there
    #[arg(long)]
    force: bool,
    /// The group of the switches, in the inventory that is read and in the new one
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// The switches' image, where they do not say; guessed if left out
    #[arg(long, value_parser = PossibleValuesParser::new(Release::ALL.iter().map(|(name, _)| *name)).try_map(release))]
    release: Option<Release>,
    /// Leave BGP that is in Config DB's BGP_GLOBALS there, as raw rows, so that the plan is empty
    #[arg(long)]
    leave_bgp: bool,
    // Not clap's `env`, with which a variable that is always set would rule out --config-db.
    /// The inventory that says how to reach the switches [env: ANSIBLE_INVENTORY]
    #[arg(short, long, value_name = "PATH", conflicts_with = "config_db", help_heading = "From running switches")]
    inventory: Vec<PathBuf>,
    /// Only the switches that match this Ansible pattern
    #[arg(short, long, value_name = "PATTERN", conflicts_with = "config_db", help_heading = "From running switches")]
    limit: Option<String>,
    /// A switch's config_db.json
    #[arg(long, value_name = "FILE", help_heading = "From files")]
    config_db: Option<PathBuf>,
    /// What its FRR prints for `show running-config`
    #[arg(
        long,
        value_name = "FILE",
        requires = "config_db",
        conflicts_with = "inventory",
        help_heading = "From files"
    )]
    frr: Option<PathBuf>,
    /// Its iptables.json
    #[arg(
        long,
        value_name = "FILE",
        requires = "config_db",
        conflicts_with = "inventory",
        help_heading = "From files"
    )]
    iptables: Option<PathBuf>,
    /// Its name in the inventory; its host name if left out
    #[arg(
        long,
        value_name = "HOST",
        requires = "config_db",
        conflicts_with = "inventory",
        help_heading = "From files"
    )]
    name: Option<String>,
    #[command(flatten, next_help_heading = "From running switches")]
    vault: VaultArgs,
}

fn release(name: String) -> Result<Release, &'static str> {
    Release::ALL.iter().find(|(known, _)| *known == name).map(|(_, release)| *release).ok_or("it is not a release")
}

/// A switch whose state is known.
struct Reading<'a> {
    name: &'a str,
    host: Option<Host<'a>>,
    observed: Observed,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match &args.config_db {
        Some(config_db) => from_files(&args, config_db),
        None => from_switches(&args).await,
    }
}

async fn from_switches(args: &Args) -> Result<ExitCode> {
    let source = Source {
        inventory: args.inventory.clone(),
        group: args.group.clone(),
        limit: args.limit.clone(),
        vault: args.vault.clone(),
    };
    if source.paths().is_empty() {
        bail!(Error::invalid("there is nothing to import from").with_hint("Pass -i INVENTORY, or --config-db FILE."));
    }
    let inventory = source.load()?;
    let (group, hosts) = source.selection().hosts(&inventory).map_err(|problem| refuse(&[problem]))?;
    let folder = Folder::claim(args, hosts.iter().map(Host::name), &source.paths())?;

    let results = survey::each(&hosts, async |host: &Host<'_>| survey::read(*host).await.map(|(_, it)| it)).await;
    let (mut readings, mut failed) = (Vec::new(), Vec::new());
    for (host, result) in hosts.iter().zip(results) {
        match result {
            Ok(observed) => {
                readings.push(Reading { name: host.name(), host: Some(*host), observed: observed.without_records() })
            }
            Err(trouble) => {
                report(host.name(), trouble.problems());
                failed.push(host.name());
            }
        }
    }
    convert(args, &folder, Some(&group), &readings, failed)
}

fn from_files(args: &Args, config_db: &Path) -> Result<ExitCode> {
    let [frr, iptables] = [&args.frr, &args.iptables].map(|path| path.as_deref().map(read_text).transpose());
    let observed = observed_in_files(&read_text(config_db)?, frr?.as_deref(), iptables?.as_deref())
        .with_context(|| format!("cannot import {}", config_db.display()))?;
    let own_name = observed.db.get("DEVICE_METADATA", "localhost", "hostname").map(str::to_owned);
    let is_plain = |name: &String| name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    let Some(name) = args.name.clone().or(own_name).filter(is_plain) else {
        let hint = "Pass --name HOST, made of letters, digits and `._-`.";
        bail!(Error::invalid("the switch has no name that an inventory can use").with_hint(hint));
    };
    let folder = Folder::claim(args, [name.as_str()], &[])?;
    let code =
        convert(args, &folder, args.group.as_deref(), &[Reading { name: &name, host: None, observed }], Vec::new())?;
    terminal::say("Before a plan, add `ansible_host` and the login to hosts.yml.");
    Ok(code)
}

fn read_text(path: &Path) -> Result<String> {
    let text = glebe_core::text::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!text.trim().is_empty(), "{} is empty", path.display());
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn report(name: &str, problems: &[Diagnostic]) {
    problems.iter().for_each(|problem| terminal::say_problem(Some(name), problem));
}

/// Writes every switch that can be imported, and then fails if any could not.
fn convert<'a>(
    args: &Args,
    folder: &Folder<'_>,
    group: Option<&str>,
    readings: &[Reading<'a>],
    mut failed: Vec<&'a str>,
) -> Result<ExitCode> {
    let (release, leaves_bgp) = (args.release, args.leave_bgp);
    let snapshots: Vec<_> =
        readings.iter().map(|it| Snapshot { name: it.name, observed: &it.observed, release, leaves_bgp }).collect();
    let mut written = Vec::new();
    for (reading, result) in readings.iter().zip(import(&snapshots)) {
        match result {
            Ok(imported) => {
                report(reading.name, &imported.warnings);
                folder.write(&folder.host_vars(reading.name), &imported.text)?;
                written.push((reading.name, reading.host));
            }
            Err(problems) => {
                report(reading.name, &problems);
                failed.push(reading.name);
            }
        }
    }
    if let Some(path) = folder.hosts.as_ref().filter(|_| !written.is_empty()) {
        let hosts = hosts_file(group, &written);
        folder.write(path, &hosts.text)?;
        if !hosts.withheld.is_empty() {
            let warning =
                format!("hosts.yml lacks {}, since secrets are not written in clear", quoted_list(hosts.withheld));
            let hint = "Supply them in group_vars/all.yml, for example from `ansible-vault encrypt_string`.";
            terminal::say_problem(None, &Diagnostic::warning(warning).with_hint(hint));
        }
    }
    if !written.is_empty() {
        terminal::say(&format!("Imported {} into {}.", count(written.len(), "switch"), args.out.display()));
    }
    ensure!(failed.is_empty(), "{} could not be imported", quoted_list(failed));
    Ok(ExitCode::SUCCESS)
}

/// Where the files go.
struct Folder<'a> {
    path: &'a Path,
    force: bool,
    /// Nothing if that file is the inventory being read, whose groups and passwords a new one would lose.
    hosts: Option<PathBuf>,
}

impl<'a> Folder<'a> {
    /// Refuses, before anything is read or written, if a file is in the way.
    fn claim<'n>(args: &'a Args, names: impl IntoIterator<Item = &'n str>, sources: &[PathBuf]) -> Result<Self> {
        let hosts = args.out.join("hosts.yml");
        let sources: Vec<_> = sources.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_source = |path: &Path| path.canonicalize().is_ok_and(|path| sources.contains(&path));
        let is_read = is_source(&hosts) || is_source(&args.out);
        let folder = Self { path: &args.out, force: args.force, hosts: (!is_read).then_some(hosts) };

        let mut files: Vec<_> = folder.hosts.iter().cloned().collect();
        for name in names {
            ensure!(is_folder_name(name), "the host name `{name}` cannot be a file's name");
            let rival = args.out.join("host_vars").join(name);
            ensure!(!rival.exists(), "{} would hide the imported variables; move it away", rival.display());
            files.push(folder.host_vars(name));
        }
        if let Some(file) = files.iter().find(|file| !args.force && file.symlink_metadata().is_ok()) {
            let refusal = Error::refused(format!("{} exists already", file.display()));
            bail!(refusal.with_hint("Pass --force to overwrite it, or choose another --out."));
        }
        Ok(folder)
    }

    fn host_vars(&self, name: &str) -> PathBuf {
        self.path.join("host_vars").join(format!("{name}.yml"))
    }

    /// The file appears whole, and only its owner can ever read it.
    fn write(&self, path: &Path, text: &str) -> Result<()> {
        let write = || -> std::io::Result<fs::File> {
            let parent = path.parent().unwrap_or(self.path);
            fs::create_dir_all(parent)?;
            let mut file = tempfile::NamedTempFile::new_in(parent)?;
            file.write_all(text.as_bytes())?;
            Ok(if self.force { file.persist(path) } else { file.persist_noclobber(path) }?)
        };
        write().map(drop).with_context(|| format!("cannot write {}", path.display()))
    }
}
