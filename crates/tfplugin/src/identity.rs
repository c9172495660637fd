//! Resource identity: an object's `id`, which the client keeps beside its state.
//!
//! It is derived from each state that is answered with, never carried along. So the two cannot disagree, and a state
//! that was stored without an identity gains one at its next refresh.

use crate::codec::{self, Target, from_msgpack, to_msgpack};
use crate::macro_support::Members;
use crate::proto::{DynamicValue, IdentityAttribute, IdentityData, IdentitySchema};
use crate::schema::Type;
use crate::{Diagnostic, Result};

crate::object! {
    struct Identity {
        id: String,
    }
}

pub fn schema() -> IdentitySchema {
    let id = IdentityAttribute {
        name: "id".into(),
        type_json: Type::String.to_json().to_string().into_bytes(),
        required_for_import: true,
        description: "The object's `id`.".into(),
    };
    IdentitySchema { attributes: vec![id] }
}

/// The identity of a state or a plan, once its `id` is known.
pub fn of(state: &DynamicValue) -> Option<IdentityData> {
    let state = codec::parse(&state.msgpack).ok()?;
    let id = codec::text(Members::of(&state).ok()?.get("id"))?;
    Some(IdentityData { data: to_msgpack(&Identity { id: id.into() }, Target::State).into() })
}

/// The id that an `import` block gives as an identity.
pub fn id_in(identity: &IdentityData) -> Result<String> {
    let id = from_msgpack::<Identity>(&identity.data.msgpack)?.id.into_known().filter(|id| !id.trim().is_empty());
    id.ok_or_else(|| Diagnostic::error("The identity has no `id`", "Write it as `identity = { id = \"…\" }`.").into())
}
