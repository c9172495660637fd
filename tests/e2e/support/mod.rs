//! What the tests share: a lab, a Terraform project on it, and what their commands print.

mod browser;
mod cloud;
mod kvm;
mod lab;
pub mod old_provider;
mod output;
mod project;
mod proxy;
mod relay;
mod sandbox;
mod scenario;
mod site;
mod zone;

use std::path::PathBuf;

pub use self::browser::Browser;
pub use self::cloud::{Account, WRITES};
pub use self::kvm::{Kvm, TEMPLATE};
pub use self::lab::{GIB, Lab};
pub use self::output::{Output, Plan};
pub use self::project::{Client, Project, vm};
pub use self::proxy::{Proxy, Trap};
pub use self::relay::Relay;
pub use self::sandbox::Sandbox;
pub use self::scenario::Scenario;
pub use self::site::{apply, connect, preview};
pub use self::zone::{Api, Zone, eventually};

/// Declares tests that each run under OpenTofu, and in `make test-all` under Terraform too, on a fresh lab.
macro_rules! with_both_clients {
    ($($(#[doc = $doc:expr])* $(#[ignore = $why:literal])? fn $name:ident($project:ident) $body:block)+) => {$(
        $(#[doc = $doc])*
        fn $name($project: &crate::support::Project) $body

        mod $name {
            use crate::support::{Client, Project};

            #[test]
            #[ignore = "needs Terraform"]
            fn terraform() {
                super::$name(&Project::new(Client::Terraform));
            }

            #[test]
            $(#[ignore = $why])?
            fn tofu() {
                super::$name(&Project::new(Client::Tofu));
            }
        }
    )+};
}

/// The path in this environment variable.
#[track_caller]
pub fn path_from(variable: &str) -> PathBuf {
    let path = std::env::var_os(variable);
    path.unwrap_or_else(|| panic!("{variable} is not set; `make test` and `make test-all` set what they need")).into()
}

/// Requires a package's file. It also fails in `make test`, so that no test there comes to rely on a package.
#[track_caller]
pub fn require(path: &str) {
    assert!(
        std::env::var_os("GLEBE_TEST_PACKAGES").is_some(),
        "this needs {path}; mark it `#[ignore]`, for `make test-all`"
    );
    assert!(std::path::Path::new(path).exists(), "{path} is not installed");
}

/// Requires what the lab's switches need.
#[track_caller]
pub fn require_switches() {
    require("/usr/lib/frr");
    glebe_lab::fabric::check_machine().unwrap();
}
