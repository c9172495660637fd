//! Runs the target that `GLEBE_FUZZ_TARGET` names under libFuzzer. scripts/fuzz.sh builds and starts it.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| glebe_fuzz::target(&std::env::var("GLEBE_FUZZ_TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
