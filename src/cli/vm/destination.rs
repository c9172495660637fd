//! The file that takes a new configuration, and the module that it joins.
//!
//! Invariant: a file appears whole or not at all, and replaces another only with `--force`.

use std::fmt;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glebe_core::Error;

use super::state_file;
use crate::adopt::neighbours::Module;
use crate::adopt::{Adoption, Preamble, requirement_override};
use crate::cli::terminal::{print, say};

const PROVIDER: &str = "glebe";
const OVERRIDE_FILE: &str = "glebe_override.tf";

#[derive(clap::Args)]
pub struct Output {
    /// The file to write, such as vms.tf; - is standard output
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Overwrite the file if it is there
    #[arg(long)]
    force: bool,
}

pub struct Destination<'a> {
    /// Missing for standard output.
    file: Option<&'a Path>,
    force: bool,
    folder: &'a Path,
    /// What the folder's other files declare.
    module: Module,
}

impl<'a> Destination<'a> {
    /// Refuses at once what writing would refuse only after all the reading.
    pub fn open(Output { out, force }: &'a Output) -> Result<Self> {
        let file = Some(out.as_path()).filter(|path| *path != "-");
        let folder = out.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
        if let Some(Ok(present)) = file.map(fs::metadata) {
            ensure!(present.is_file(), "{} is not a file", out.display());
            if !force {
                let error = Error::invalid(format!("{} exists already", out.display()));
                return Err(error.with_hint("Choose another name, or pass --force to overwrite it.").into());
            }
        }
        let module =
            read_module(folder, out).with_context(|| format!("cannot read the folder {}", folder.display()))?;
        Ok(Self { file, force: *force, folder, module })
    }

    /// The name of the file beside this one that declares a resource.
    pub fn file_of(&self, address: &str) -> Option<&str> {
        self.module.resources.get(address).map(String::as_str)
    }

    /// `profile` is the one that the user named for this command alone, which the provider would not know of.
    pub fn write(&self, adoption: &Adoption, profile: Option<&str>) -> Result<()> {
        let has_provider = self.module.providers.iter().any(|name| name == PROVIDER);
        let required = self.module.required_providers.as_ref();
        let text = adoption.text(&Preamble {
            requirement: required.is_none(),
            profile: profile.filter(|_| !has_provider).map(str::to_owned),
        });
        let lacks_entry = required.is_some_and(|names| !names.iter().any(|name| name == PROVIDER));
        self.warn_of_rivals(adoption);
        let Some(file) = self.file else {
            if lacks_entry {
                say(&format!(
                    "Add `{PROVIDER} = {{ source = {:?} }}` to `required_providers`.",
                    glebe_provider::SOURCE
                ));
            }
            return print(text.trim_end());
        };
        if lacks_entry {
            let beside = self.folder.join(OVERRIDE_FILE);
            write_whole(&beside, &requirement_override(), false)?;
            say(&format!("Wrote {}, which adds Glebe to the folder's `required_providers`.", beside.display()));
        }
        write_whole(file, &text, self.force)?;
        if file.extension().is_none_or(|extension| extension != "tf" && extension != "tofu") {
            say(&format!("warning: the clients will ignore {self} until its name ends in .tf"));
        }
        Ok(())
    }

    fn warn_of_rivals(&self, adoption: &Adoption) {
        // Only a local state can be seen from here, and a folder need not have one.
        let stored = state_file::read(&self.folder.join("terraform.tfstate")).unwrap_or_default();
        for (address, id) in &adoption.imports {
            let mut holders = stored.iter().filter(|it| it.kind.starts_with("glebe_") && it.text("id") == Some(id));
            if let Some(file) = self.file_of(address) {
                say(&format!("warning: {file} declares {address} too; remove or rename one of them"));
            } else if let Some(holder) = holders.find(|holder| holder.address() != *address) {
                say(&format!("warning: {address} is managed already, as {}; remove one of them", holder.address()));
            }
        }
    }
}

impl fmt::Display for Destination<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            Some(path) => path.display().fmt(f),
            None => f.write_str("standard output"),
        }
    }
}

/// What the files of `folder` declare, apart from the one that is about to be written.
fn read_module(folder: &Path, own: &Path) -> Result<Module> {
    let mut module = Module::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !Module::reads(&name) || own.file_name() == Some(&entry.file_name()) {
            continue;
        }
        let text = glebe_core::text::read(&entry.path()).map_err(Into::into);
        if let Err(error) = text.and_then(|text| module.add_file(&name, &text)) {
            say(&format!("warning: cannot read {name}, so the new file may repeat what it declares: {error}"));
        }
    }
    Ok(module)
}

fn write_whole(path: &Path, text: &str, overwrite: bool) -> Result<()> {
    let write = || {
        // A link keeps pointing at its file.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        let outcome = if overwrite { draft.persist(&path) } else { draft.persist_noclobber(&path) };
        outcome.map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
