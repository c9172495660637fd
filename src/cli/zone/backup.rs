//! `glebe zone backup` and `restore`. They work on the store itself, so they need its settings and no token.

use std::path::PathBuf;

use anyhow::{Context, Result};
use glebe_core::text::quoted_list;
use glebe_zone::{Keying, Restored};

use super::settings::StoreOptions;
use crate::cli::count;
use crate::cli::terminal::say;

#[derive(clap::Args)]
pub struct Backup {
    /// The file to write; an older backup there is replaced
    file: PathBuf,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A file that `glebe zone backup` wrote
    file: PathBuf,
    #[command(flatten)]
    store: StoreOptions,
    /// The zone's key [default: zone.key, in its folder]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// If that key is lost, give up the children's tokens
    #[arg(long)]
    forget_secrets: bool,
    /// Revoke every token; needed if the folder or the database is itself an old copy
    #[arg(long)]
    revoke_tokens: bool,
}

pub async fn back_up(args: Backup) -> Result<()> {
    let ((folder, database, keying), file) = (args.store.read()?, args.file.display());
    let backed_up = glebe_zone::back_up(&database, &folder, &args.file).await;
    let id = backed_up.with_context(|| format!("cannot back the zone up to {file}"))?;
    let key = keying.file.unwrap_or_else(|| folder.join("zone.key"));
    say(&format!("Backed zone {id} up to {file}. Its key is not in there: keep {} elsewhere.", key.display()));
    Ok(())
}

pub async fn restore(args: Restore) -> Result<()> {
    let ((folder, database, keying), file) = (args.store.read()?, &args.file);
    let keying = &Keying { file: args.key_file.or(keying.file), may_forget_secrets: args.forget_secrets };
    let restore = glebe_zone::Restore {
        file,
        database: &database,
        folder: &folder,
        keying,
        revokes_all_tokens: args.revoke_tokens,
    };
    let Restored { zone_id, failed_jobs, kept_tokens, revoked_tokens, replaced } =
        restore.run().await.with_context(|| format!("cannot restore {}", file.display()))?;
    say(&format!("Restored zone {zone_id}, with {}.", count(kept_tokens, "valid token")));
    if let Some(path) = replaced {
        say(&format!("The store that was there is kept as {}.", path.display()));
    }
    if failed_jobs > 0 {
        say(&format!("Ended as failed, and not repeated: {}.", count(failed_jobs as usize, "running job")));
    }
    if !revoked_tokens.is_empty() {
        say(&format!("Revoked, since nothing shows that they are still valid: {}.", quoted_list(&revoked_tokens)));
    }
    say("Start the zone. `glebe zone adopt` then takes in the VMs that were made since the backup.");
    Ok(())
}
