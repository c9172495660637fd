//! Reads an Ansible inventory into values that know their file and line.
//!
//! Invariant: a scalar keeps the text that was typed. Whoever asks for a variable knows its type and reads the text
//! accordingly, so YAML 1.1 never gets to turn a MAC address into a number. Nothing here knows what the variables mean.

mod config_file;
mod connection;
mod diagnostic;
mod excerpt;
mod file;
mod host;
mod host_range;
mod ini_inventory;
mod inventory;
mod jinja;
mod limits;
mod listing;
mod passwords;
mod pattern;
mod python_literal;
mod roster;
mod settings;
mod source;
mod value;
mod vars_folder;
mod vault;
mod yaml;
mod yaml_inventory;

pub use connection::Connection;
pub use diagnostic::Diagnostic;
pub use host::Host;
pub use inventory::{Inventory, Options};
pub use passwords::Prompt;
pub use settings::Settings;
pub use source::Origin;
pub use value::{Key, Kind, Scalar, Value};
