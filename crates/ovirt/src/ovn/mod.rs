//! The OVN provider's API as plain values. `types` and `operations` are generated from `models/ovn.yaml`.

#[expect(missing_docs, reason = "the options have the provider's own names")]
pub mod operations;
#[expect(missing_docs, reason = "the fields have the provider's own names")]
pub mod types;
mod wire;
