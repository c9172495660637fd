//! The zone's key, which seals secrets with AES-256-GCM before they go to the store.
//!
//! Invariant: the store has only its fingerprint.

use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, SecretString};
use parking_lot::Mutex;

use super::{Ailment, Refusal, Stored};

const SHORTEST_KEY: usize = 32;

pub(super) struct Key {
    /// As its file has it.
    pub text: SecretString,
    pub fingerprint: String,
    cipher: LessSafeKey,
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Error::failed("the system gives no random numbers"))?;
    Ok(bytes)
}

impl Key {
    pub fn generate() -> Result<Self> {
        Self::of(&hex::encode(random::<32>()?))
    }

    pub fn of(text: &str) -> Result<Self> {
        let derive = |use_: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, use_), text.as_bytes());
        let cipher = UnboundKey::new(&AES_256_GCM, derive(b"glebe sealing").as_ref());
        let cipher = LessSafeKey::new(cipher.map_err(|_| Error::failed("cannot set up AES"))?);
        Ok(Self { text: text.into(), fingerprint: hex::encode(&derive(b"glebe fingerprint").as_ref()[..16]), cipher })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::invalid(format!("cannot read the key {}", path.display())).caused_by(error);
        let text = glebe_core::text::read(path).map_err(unreadable)?;
        if text.trim().len() < SHORTEST_KEY {
            return Err(Error::invalid(format!("{} holds no key", path.display()))
                .with_hint("A key is at least 32 random characters, as from `openssl rand -hex 32`."));
        }
        Self::of(text.trim())
    }

    /// Only the same `context` opens it again, so that whoever can edit the store cannot move a secret elsewhere.
    pub fn seal(&self, secret: &str, context: &str) -> Stored<String> {
        let (nonce, mut bytes) = (random::<NONCE_LEN>().map_err(Refusal::Broken)?, secret.as_bytes().to_vec());
        let sealed =
            self.cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut bytes);
        sealed.map_err(|_| Refusal::Broken(Error::failed("cannot seal a secret")))?;
        Ok(STANDARD.encode([&nonce[..], &bytes].concat()))
    }

    pub fn open(&self, sealed: &str, context: &str) -> Option<String> {
        let mut bytes = STANDARD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let clear = self.cipher.open_in_place(Nonce::try_assume_unique_for_key(nonce).ok()?, Aad::from(context), rest);
        String::from_utf8(clear.ok()?.to_vec()).ok()
    }

    /// This key, for the holder of `other`.
    pub fn sealed_with(&self, other: &Self, context: &str) -> Stored<String> {
        other.seal(self.text.expose_secret(), context)
    }
}

/// The key of an open store. A replica drops it on finding that the store has another.
#[derive(Default)]
pub(super) struct HeldKey(Mutex<Option<Arc<Key>>>);

impl HeldKey {
    pub fn get(&self) -> Stored<Arc<Key>> {
        let replaced = || Refusal::Broken(Error::new(ErrorKind::Unanswered, Ailment::KeyReplaced.words()));
        self.0.lock().clone().ok_or_else(replaced)
    }

    pub fn set(&self, key: Option<Key>) {
        *self.0.lock() = key.map(Arc::new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_key_and_context_open_a_secret() {
        let (key, other) = (Key::generate().unwrap(), Key::generate().unwrap());
        let sealed = key.seal("s3cret", "here").unwrap();
        assert_ne!(sealed, key.seal("s3cret", "here").unwrap());
        assert_eq!(key.open(&sealed, "here").as_deref(), Some("s3cret"));
        for (key, sealed, context) in [(&other, &*sealed, "here"), (&key, &sealed, "there"), (&key, "AAAA", "here")] {
            assert_eq!(key.open(sealed, context), None);
        }
    }
}
