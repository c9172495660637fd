//! Turns `models/scenarios` into the macro `sets!`.
//!
//! Only tests depend on this crate, so a build of the product never runs this.

use std::path::Path;

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=../../models");
    let code = xtask_codegen::scenarios(Path::new("../.."))?;
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("sets.rs"), code)?)
}
