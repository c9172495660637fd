//! The engine's REST API as plain values. `types` and `operations` are generated from `models/ovirt.yaml`.

#[expect(missing_docs, reason = "the options have the engine's own names")]
pub mod operations;
#[expect(missing_docs, reason = "the fields have the engine's own names")]
pub mod types;
pub mod wire;
