//! Serves a provider to Terraform and OpenTofu over plugin protocol 6.
//!
//! Declare models with [`block!`], implement [`Provider`], [`Resource`], [`DataSource`], [`Action`] and [`List`] on
//! them, and hand those to a [`Server`]. `examples/toy.rs` is a whole provider.
//!
//! A call travels inwards through `transport` (socket and handshake), `grpc` (routing), `service` (messages,
//! panics, what state survives a failure) and `lifecycle` (typed models).
//! Nothing here knows what the resources are.

mod action;
mod attr;
pub mod codec;
mod context;
mod destroying;
mod diagnostic;
mod grpc;
mod identity;
mod lifecycle;
mod list;
#[doc(hidden)]
pub mod macro_support;
mod macros;
mod migration;
mod private;
mod proto;
mod provider;
pub mod schema;
mod server;
mod service;
mod tls;
mod transport;
mod write_only;

pub use action::{Action, Progress};
pub use attr::Attr;
pub use codec::{Block, Codec};
pub use context::{Checkpoint, Context};
pub use destroying::{client_option, is_client_skipping_refresh};
pub use diagnostic::{Diagnostic, Diagnostics, Path, Result, Severity};
pub use list::{Found, List};
pub use migration::Migration;
pub use provider::{DataSource, Foreign, Provider, Resource};
pub use server::{Server, launched_by_client};
pub use transport::ServeError;
