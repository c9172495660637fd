//! The oVirt platform.
