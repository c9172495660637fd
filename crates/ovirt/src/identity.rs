//! Tells whether two identities stand for one engine.
//!
//! An identity is the engine's address and, after a slash, the id of its installation. The engine shows that id to
//! administrators only, so it counts where both sides know it.

pub(crate) fn is_same_engine(one: &str, other: &str) -> bool {
    let address = |identity| str::split(identity, '/').next();
    if one.contains('/') && other.contains('/') { one == other } else { address(one) == address(other) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_difference_makes_another_engine() {
        let cases = [
            ("two administrators", "engine:443/1", "engine:443/1", true),
            ("two users", "engine:443", "engine:443", true),
            ("an administrator and a user", "engine:443/1", "engine:443", true),
            ("a new installation", "engine:443/1", "engine:443/2", false),
            ("a restored copy", "engine:443/1", "copy:443/1", false),
            ("a user elsewhere", "engine:443/1", "engine:4430", false),
        ];
        for (case, one, other, expected) in cases {
            assert_eq!([is_same_engine(one, other), is_same_engine(other, one)], [expected; 2], "{case}");
        }
    }
}
