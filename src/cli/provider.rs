//! `glebe provider`: puts this binary where Terraform and OpenTofu look for providers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use glebe_provider::SOURCE;

use super::terminal::{print, say};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install this binary as the provider, for both clients
    Install {
        /// A filesystem mirror to install into [default: ~/.terraform.d/plugins]
        #[arg(long)]
        dir: Option<PathBuf>,
    },
}

pub fn run(Command::Install { dir }: Command) -> Result<()> {
    let mirror = match &dir {
        Some(dir) => std::path::absolute(dir)?,
        None => std::env::home_dir()
            .context("there is no home folder; name another with --dir")?
            .join(".terraform.d/plugins"),
    };
    let folder = mirror.join(SOURCE).join(VERSION).join(go_platform());
    let target = folder.join(format!("terraform-provider-glebe_v{VERSION}"));
    let replaces_another =
        install(&folder, &target).with_context(|| format!("cannot install into {}", folder.display()))?;
    print(&target.display().to_string())?;

    say(&format!(
        "Installed. Every module that uses it needs:\n\n  terraform {{\n    required_providers {{\n      glebe = {{ source = \"{SOURCE}\" }}\n    }}\n  }}\n"
    ));
    if dir.is_some() {
        say(&format!(
            "Run `init` with `-plugin-dir={}`, or name that folder as a `filesystem_mirror`.",
            mirror.display()
        ));
    }
    if replaces_another {
        say(
            "It replaces another build of this version, so remove its entry from .terraform.lock.hcl and run `init` again.",
        );
    }
    Ok(())
}

/// Copies and renames, so that a running provider is not disturbed. Returns whether different bytes were there.
fn install(folder: &Path, target: &Path) -> std::io::Result<bool> {
    let binary = std::env::current_exe()?;
    let old = std::fs::read(target).ok();
    std::fs::create_dir_all(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    std::fs::copy(&binary, &copy)?;
    copy.persist(target)?;
    Ok(old.is_some() && old != Some(std::fs::read(binary)?))
}

/// The clients name platforms as Go does.
fn go_platform() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    let arch = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}
