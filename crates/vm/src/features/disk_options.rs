//! How a VM uses one of its disks: caching, discarding, writing and sharing.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Settings;
use crate::{Argument, DiskCache};

/// In a spec, what is `None` is not managed. In an observed disk, the platform lacks it or leaves it to its default.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiskOptions {
    /// How the host caches its data.
    pub cache: Option<DiskCache>,
    /// Whether space that the guest frees goes back to the storage.
    pub discard: Option<bool>,
    /// Whether the guest may only read it.
    pub read_only: Option<bool>,
    /// Whether other VMs may write to it at the same time.
    pub shareable: Option<bool>,
}

impl DiskOptions {
    /// Whether nothing is set.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn settings(&mut self) -> Settings<'_> {
        let Self { cache, discard, read_only, shareable } = self;
        vec![
            (Argument::DiskCache, cache),
            (Argument::DiskDiscard, discard),
            (Argument::DiskReadOnly, read_only),
            (Argument::DiskShareable, shareable),
        ]
    }

    /// Each option that is set here and differs in `have`, with words such as `discard from true to false`.
    pub(crate) fn differences(self, have: Self) -> impl Iterator<Item = (Argument, String)> {
        have.words().into_iter().zip(self.words()).filter_map(|((argument, from), (_, to))| {
            let to = to.filter(|to| Some(to) != from.as_ref())?;
            Some((argument, format!("{} from {} to {to}", argument.name(), from.as_deref().unwrap_or("the default"))))
        })
    }

    fn words(self) -> [(Argument, Option<String>); 4] {
        let flag = |flag: Option<bool>| flag.map(|flag| flag.to_string());
        [
            (Argument::DiskCache, self.cache.map(|cache| cache.to_string())),
            (Argument::DiskDiscard, flag(self.discard)),
            (Argument::DiskReadOnly, flag(self.read_only)),
            (Argument::DiskShareable, flag(self.shareable)),
        ]
    }
}
