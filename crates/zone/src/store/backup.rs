//! Writes a store, as it is at one moment, to one SQLite file. The zone may be running.

use std::io::Read;
use std::path::Path;

use glebe_core::{Error, Result};

use super::connecting::Source;
use super::copying::copy;
use super::folder::{Folder, SQLITE_FILE, sync, unusable};
use super::pool::Pool;
use super::{Refusal, pool_of, schema};
use crate::settings::Database;

const SQLITE_MAGIC: &[u8; 16] = b"SQLite format 3\0";

/// Backs up the store of the zone in `folder`, and returns the zone's id. An older backup at `file` is replaced.
pub async fn back_up(database: &Database, folder: &Path, file: &Path) -> Result<String> {
    let place = folder.display();
    let no_zone = || {
        Error::invalid(format!("the store of {place} has no zone"))
            .with_hint("Run this on the zone's machine, with its --config, or its --dir and --database.")
    };
    let folder = Folder::at(folder);
    if matches!(database, Database::Sqlite) && !folder.has_sqlite_store() {
        return Err(no_zone());
    }
    check_target(file)?;
    let pool = pool_of(database, &folder)?;
    let copied = async {
        let (id, version) = schema::peek(&pool).await?.ok_or_else(no_zone)?;
        folder.admit(Some(&id))?;
        if version != schema::VERSION {
            let message = format!("the store has version {version}, and this Glebe has {}", schema::VERSION);
            return Err(Error::invalid(message).with_hint("Use the Glebe that runs the zone."));
        }
        write(&pool, file).await.map(|()| id)
    };
    let outcome = copied.await;
    pool.close().await;
    outcome
}

/// A slip of the hand must not cost the store, its key or any other file.
fn check_target(file: &Path) -> Result<()> {
    let Ok(size) = file.metadata().map(|found| found.len()) else { return Ok(()) };
    let mut start = [0; SQLITE_MAGIC.len() + 3];
    let is_read = file.is_file() && std::fs::File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok();
    // After the size of a page comes 1 for a plain journal, and 2 for the log of a store in use.
    if (file.is_file() && size == 0) || (is_read && start.starts_with(SQLITE_MAGIC) && start.ends_with(&[1])) {
        return Ok(());
    }
    Err(Error::invalid(format!("{} exists, and is no backup", file.display())).with_hint("Choose another file."))
}

/// The file appears only when it is whole.
pub(super) async fn write(store: &Pool, file: &Path) -> Result<()> {
    let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let scratch = tempfile::tempdir_in(parent).map_err(unusable(parent))?;
    let draft = Folder::at(scratch.path());
    draft.touch(SQLITE_FILE)?;
    let copy_of_it = Pool::new(Source::Sqlite(draft.file(SQLITE_FILE)));
    schema::migrate(&copy_of_it).await?;
    copy(store, &copy_of_it).await?;
    make_one_file(&copy_of_it).await?;
    std::fs::rename(draft.file(SQLITE_FILE), file).map_err(unusable(file))?;
    sync(parent)
}

/// Closes a SQLite store. Merely closing it would not tell if its log could not be folded in.
pub(super) async fn make_one_file(sqlite: &Pool) -> Result<()> {
    sqlite.maintain("PRAGMA journal_mode = DELETE").await.map_err(Refusal::from)?;
    sqlite.close().await;
    Ok(())
}
