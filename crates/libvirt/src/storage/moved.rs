//! The name of a volume that Glebe has moved to another pool. It is a stored format.
//!
//! It is `NAME.glebe-DIGEST-N`, with the digest of the disk's id and the number of the move. So a disk that no domain
//! has can still be found by its id, and of two that an interrupted move has left, the earlier is the whole one.

use uuid::Uuid;

use super::Pool;
use crate::domain::disks::file_name;

const MARK: &str = ".glebe-";

/// Short enough for a serial number.
pub(crate) fn digest(id: &str) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, id.as_bytes()).simple().to_string()[..12].to_owned()
}

fn parts(path: &str) -> Option<(&str, &str, u32)> {
    let (name, rest) = file_name(path).rsplit_once(MARK)?;
    let (digest, number) = rest.split_once('-')?;
    Some((name, digest, number.parse().ok()?))
}

/// How often the disk with this id had been moved when it was at `path`, if it ever was there.
pub(crate) fn moves(path: &str, id: &str) -> Option<u32> {
    if path == id { Some(0) } else { parts(path).filter(|(_, its, _)| *its == digest(id)).map(|(.., number)| number) }
}

pub(crate) fn is_same_disk(path: &str, id: &str) -> bool {
    moves(path, id).is_some()
}

/// What the disk with this id, which is now at `path`, is called after its next move.
pub(crate) fn next_name(id: &str, path: &str) -> String {
    format!("{}{MARK}{}-{}", file_name(id), digest(id), moves(path, id).unwrap_or_default() + 1)
}

pub(crate) fn original_name(name: &str) -> &str {
    parts(name).map_or(name, |(original, ..)| original)
}

/// The id of the disk at `path`. If its first pool is gone, that can only be its path.
pub(crate) fn original_id(path: &str, pools: &[Pool]) -> String {
    let mut candidates = parts(path).into_iter().flat_map(|(name, ..)| pools.iter().map(|pool| pool.path_of(name)));
    candidates.find(|id| is_same_disk(path, id)).unwrap_or(path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_name_stays_as_it_is() {
        let moved = "/fast/data.glebe-eb7cc33478de-1";
        assert_eq!(format!("/fast/{}", next_name("/pool/data", "/pool/data")), moved);
        assert_eq!(next_name("/pool/data", moved), "data.glebe-eb7cc33478de-2");
        assert_eq!([moves(moved, "/pool/data"), moves(moved, "/other/data")], [Some(1), None]);
    }
}
