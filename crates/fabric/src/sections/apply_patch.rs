//! `apply_patch`: how Config DB is validated.

use crate::intent::{Pointer, section};

section! {
    /// How Config DB is validated.
    ApplyPatch {
        /// Parts of Config DB to leave unvalidated, for an image whose models refuse its own settings.
        ignore_paths: Vec<Pointer>,
        /// Whether tables that have no model may change; `true` if left out.
        allow_unmodelled_tables: Option<bool>,
    }
}
