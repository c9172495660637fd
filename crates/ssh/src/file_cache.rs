//! Parses a file once for all targets, and again only when it has changed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

struct Parsed<T> {
    version: (SystemTime, u64),
    content: Arc<T>,
}

/// The parsed contents of files of one format.
pub(crate) struct FileCache<T> {
    parse: fn(&str) -> T,
    files: Mutex<BTreeMap<PathBuf, Parsed<T>>>,
}

impl<T> FileCache<T> {
    pub(crate) const fn new(parse: fn(&str) -> T) -> Self {
        Self { parse, files: Mutex::new(BTreeMap::new()) }
    }

    /// What the file holds, or `None` if there is no such file.
    pub(crate) fn read(&self, path: &Path) -> io::Result<Option<Arc<T>>> {
        let version = match std::fs::metadata(path) {
            Ok(metadata) => (metadata.modified()?, metadata.len()),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let mut files = self.files.lock();
        if let Some(parsed) = files.get(path).filter(|parsed| parsed.version == version) {
            return Ok(Some(parsed.content.clone()));
        }
        let content = Arc::new((self.parse)(&glebe_core::text::read(path)?));
        files.insert(path.to_owned(), Parsed { version, content: content.clone() });
        Ok(Some(content))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_parsed_again_only_after_a_change() {
        let folder = tempfile::tempdir().unwrap();
        let (path, cache) = (folder.path().join("file"), FileCache::new(str::len));
        assert!(cache.read(&path).unwrap().is_none());
        std::fs::write(&path, "one").unwrap();
        assert!(Arc::ptr_eq(&cache.read(&path).unwrap().unwrap(), &cache.read(&path).unwrap().unwrap()));
        std::fs::write(&path, "three").unwrap();
        assert_eq!(*cache.read(&path).unwrap().unwrap(), 5);
    }
}
