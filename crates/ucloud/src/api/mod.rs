//! UCloud's API as plain values. `types` and `operations` are generated from `models/ucloud.yaml`.

pub mod operations;
pub mod types;
pub mod wire;
