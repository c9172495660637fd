//! Emulators to try and test Glebe against.
