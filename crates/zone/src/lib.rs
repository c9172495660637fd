//! A zone: one API over some sites and some child zones, which places each VM where it fits.
//!
//! [`api`] holds what travels. `server` checks who calls and hands over to `service`, which decides, keeps its truth in
//! `store`, and reaches children through the same [`Client`] that users have. A [`RemoteSite`] makes a zone look like
//! any other site. Nothing here knows which platform a site runs.

pub mod amqp;
pub mod api;
mod client;
pub mod profile;
mod remote;
mod server;
mod service;
mod settings;
mod signing;
mod store;

pub use client::Client;
pub use remote::{RULES, RemoteSite};
pub use server::{Server, openapi};
pub use settings::{Connect, Database, Keying, Kind, Mapping, Ratios, Settings, SiteSource, Tls};
pub use store::{Restore, Restored, back_up};
