//! Who is making an object. It is written into the object's mark, so its spelling is a stored format.

use std::fmt;

/// The state or the zone that has begun an object, and whether it wants that protected from deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    /// A digest, because a mark is short and anybody on the platform can read it.
    digest: u32,
    /// Whether the object is to be delete-protected.
    pub protects: bool,
}

impl Owner {
    /// The owner that `identity` names in every run.
    pub fn new(identity: &str, protects: bool) -> Self {
        Self { digest: crc32fast::hash(identity.as_bytes()), protects }
    }

    /// Reads what [`fmt::Display`] wrote.
    pub fn parse(word: &str) -> Option<Self> {
        let (digest, guard) = word.split_at_checked(8)?;
        let protects = ["u", "p"].iter().position(|letter| *letter == guard)? == 1;
        Some(Self { digest: u32::from_str_radix(digest, 16).ok()?, protects })
    }

    /// Whether both are one owner, whatever each wants.
    pub fn is(self, other: Self) -> bool {
        self.digest == other.digest
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:08x}{}", self.digest, if self.protects { 'p' } else { 'u' })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_spelling_stays_as_it_is() {
        for (word, protects) in [("cbf43926p", true), ("cbf43926u", false)] {
            let owner = Owner::new("123456789", protects);
            assert_eq!((owner.to_string().as_str(), Owner::parse(word)), (word, Some(owner)));
        }
        for word in ["", "new", "cbf43926", "cbf43926x", "cbf43926pp", "cbf4392é"] {
            assert_eq!(Owner::parse(word), None, "{word}");
        }
    }
}
