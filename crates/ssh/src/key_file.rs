//! Reads a user's key from a file. A passphrase is never asked for: a key that has one is used through the agent.

use std::path::Path;
use std::sync::Arc;

use russh::keys::{PrivateKey, PublicKey};

use crate::file_cache::FileCache;

static FILES: FileCache<KeyFile> = FileCache::new(parse);

#[derive(Clone)]
pub(crate) enum KeyFile {
    Private(Arc<PrivateKey>),
    /// The public half is there if it can be had without the passphrase.
    Encrypted(Option<PublicKey>),
    /// It picks one of the agent's keys.
    Public(PublicKey),
    /// The reason, as the rest of a sentence that starts with the file.
    Unusable(String),
    Missing,
}

pub(crate) fn read(path: &Path) -> KeyFile {
    match FILES.read(path).map(|file| file.as_deref().cloned()) {
        // The PEM formats encrypt the public half too, but `ssh-keygen` leaves a copy beside them.
        Ok(Some(KeyFile::Encrypted(None))) => {
            match FILES.read(&path.with_added_extension("pub")).ok().flatten().as_deref() {
                Some(KeyFile::Public(key)) => KeyFile::Encrypted(Some(key.clone())),
                _ => KeyFile::Encrypted(None),
            }
        }
        Ok(Some(file)) => file,
        Ok(None) => KeyFile::Missing,
        Err(error) => KeyFile::Unusable(format!("cannot be read ({error})")),
    }
}

fn parse(text: &str) -> KeyFile {
    let text = text.trim();
    if text.contains("Proc-Type: 4,ENCRYPTED") || text.contains("BEGIN ENCRYPTED PRIVATE KEY") {
        return KeyFile::Encrypted(None);
    }
    if let Ok(key) = PublicKey::from_openssh(text) {
        return KeyFile::Public(key);
    }
    match russh::keys::decode_secret_key(text, None) {
        Ok(key) => KeyFile::Private(Arc::new(key)),
        Err(russh::keys::Error::KeyIsEncrypted) => {
            KeyFile::Encrypted(PrivateKey::from_openssh(text).ok().map(|key| key.public_key().clone()))
        }
        // The parser's own words could quote the file.
        Err(_) => KeyFile::Unusable("is not an Ed25519, ECDSA or RSA key in OpenSSH or PEM format".into()),
    }
}
