//! Drives `examples/toy.rs` through real Terraform and OpenTofu.
//!
//! `cargo test` builds the example, but `cargo test --test clients` alone does not.

// Clippy's exemption for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stderr)]

mod failures;
mod lifecycle;
mod process;
mod project;

/// Makes each `fn name(&Project)` a pair of tests, `name::terraform` and `name::tofu`.
macro_rules! on_both_clients {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs Terraform"]
            fn terraform() {
                crate::project::with_client("terraform", super::$test);
            }

            #[test]
            fn tofu() {
                crate::project::with_client("tofu", super::$test);
            }
        }
    )+};
}
use on_both_clients;
