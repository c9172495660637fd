//! What the generated code stands on. Requests are values as the engine's are, but scalars travel bare.

use crate::api::wire::Service;
pub(super) use crate::api::wire::{Method, Operation, Recoverable, Safe};

pub(super) const SERVICE: Service = Service::Sdn;

/// Port numbers are read back as strings, whatever was sent.
pub(super) mod scalar {
    use serde::{Serialize, Serializer};

    pub use crate::api::wire::scalar::deserialize;

    pub fn serialize<T: Serialize, S: Serializer>(value: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
        value.serialize(serializer)
    }
}
