//! The `glebe` binary.

fn main() {}
