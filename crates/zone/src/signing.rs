//! Signs a report with an Ed25519 key that is derived from a token, so that the token itself never meets a broker.
//!
//! Invariant: a zone keeps only the public half, so neither its store nor a message gives anything to sign with.

use aws_lc_rs::hmac;
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use glebe_core::{Error, Result};

pub(crate) struct Signer(Ed25519KeyPair);

/// What travels beside a report. Key and signature are hexadecimal.
pub(crate) struct Signature {
    pub public_key: String,
    /// In milliseconds since 1970.
    pub sent_at: i64,
    pub signature: String,
}

fn signed_text(sent_at: i64, body: &[u8]) -> Vec<u8> {
    [format!("glebe report {sent_at}\n").as_bytes(), body].concat()
}

impl Signer {
    pub fn of_token(secret: &str) -> Result<Self> {
        let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"glebe reports"), secret.as_bytes());
        Ed25519KeyPair::from_seed_unchecked(seed.as_ref()).map(Self).map_err(|_| Error::failed("cannot derive a key"))
    }

    pub fn public_key(&self) -> String {
        hex::encode(self.0.public_key())
    }

    pub fn sign(&self, sent_at: i64, body: &[u8]) -> Signature {
        let signature = hex::encode(self.0.sign(&signed_text(sent_at, body)));
        Signature { public_key: self.public_key(), sent_at, signature }
    }
}

impl Signature {
    pub fn fits(&self, body: &[u8]) -> bool {
        let (Ok(key), Ok(signature)) = (hex::decode(&self.public_key), hex::decode(&self.signature)) else {
            return false;
        };
        UnparsedPublicKey::new(&ED25519, key).verify(&signed_text(self.sent_at, body), &signature).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_covers_the_body_the_time_and_the_key() {
        let signed = || Signer::of_token("one").unwrap().sign(5, b"body");
        let public_key = Signer::of_token("another").unwrap().public_key();
        assert!(signed().fits(b"body") && !signed().fits(b"other"));
        assert!(!Signature { sent_at: 6, ..signed() }.fits(b"body"));
        assert!(!Signature { public_key, ..signed() }.fits(b"body"));
    }
}
