//! What every part of Glebe shares.
