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
pub use self::site::connect;
pub use self::zone::{Api, Zone, eventually};

/// Declares tests that each run under Terraform and under OpenTofu, on a fresh lab.
macro_rules! with_both_clients {
    ($($(#[doc = $doc:expr])* fn $name:ident($project:ident) $body:block)+) => {$(
        $(#[doc = $doc])*
        fn $name($project: &crate::support::Project) $body

        mod $name {
            use crate::support::{Client, Project};

            #[test]
            fn terraform() {
                Project::new(Client::Terraform).inspect(super::$name);
            }

            #[test]
            fn tofu() {
                Project::new(Client::Tofu).inspect(super::$name);
            }
        }
    )+};
}

/// The path in the environment variable `name`. Without it the test is skipped, unless `required_by` is set.
pub fn path_from(name: &str, required_by: &str) -> Option<PathBuf> {
    let path = std::env::var_os(name).map(PathBuf::from);
    if path.is_none() {
        assert!(std::env::var_os(required_by).is_none(), "{required_by} is set, but {name} is not");
        eprintln!("skipped: {name} is not set; `make test` sets what it can");
    }
    path
}

/// Whether a package's file is there. Without it the test is skipped, unless `make test` runs it.
pub fn is_installed(path: &str) -> bool {
    let is_there = std::path::Path::new(path).exists();
    if !is_there {
        assert!(std::env::var_os("GLEBE_REQUIRE_TEST_TOOLS").is_none(), "{path} is not installed");
        eprintln!("skipped: {path} is not installed; `make test` installs it");
    }
    is_there
}

/// Whether the lab's switches can run here. If not, the test is skipped, unless `make test` runs it.
pub fn has_switches() -> bool {
    let Err(error) = glebe_lab::fabric::check_machine() else { return true };
    assert!(std::env::var_os("GLEBE_REQUIRE_TEST_TOOLS").is_none(), "{error}");
    eprintln!("skipped: {error}");
    false
}
