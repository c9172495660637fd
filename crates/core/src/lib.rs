//! What every part of Glebe shares: impacts, errors, sizes, the retry loop, the waiter, shared reads and profiles.
//!
//! Nothing here knows a platform.

pub mod batch;
mod error;
mod impact;
mod owner;
pub mod profile;
pub mod retry;
mod run;
mod size;
pub mod text;
mod wait;

pub use error::{Error, ErrorKind, Result};
pub use impact::Impact;
pub use owner::Owner;
pub use run::{Progress, Run};
pub use secrecy::{ExposeSecret, SecretString};
pub use size::{Size, SizeError};
pub use tokio_util::sync::CancellationToken;
pub use wait::{Crowd, Poll, wait};
