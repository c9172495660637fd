//! The format of `models/scenarios/<platform>/<set>.yaml`, which docs/testing.md describes.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

/// A path or a value, a comparator, and what is expected.
pub type Check = (String, String, Value);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Set {
    pub about: String,
    /// What differs from site to site, with its value on the lab.
    #[serde(default)]
    pub inputs: IndexMap<String, String>,
    #[serde(default)]
    pub variables: IndexMap<String, Spanned<String>>,
    pub steps: Vec<Step>,
    #[serde(default)]
    pub cleanup: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// An operation of the platform's own model, or `model.operation`.
    pub call: Spanned<String>,
    #[serde(default)]
    pub with: IndexMap<String, Value>,
    pub body: Option<Value>,
    pub only_if: Option<Check>,
    /// Narrows the reply to one element: the path of a list, a path within its elements, and the value there.
    pub find: Option<Check>,
    #[serde(default)]
    pub check: Vec<Check>,
    pub until: Option<Vec<Check>>,
    #[serde(default)]
    pub until_gone: bool,
    /// A part of the error that is expected.
    pub refused: Option<String>,
    #[serde(default)]
    pub extract: IndexMap<String, String>,
}
