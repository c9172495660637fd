//! The bodies of the zone API. Their doc comments are the OpenAPI document's descriptions.
//!
//! Invariant: fields are added, never changed. A request with an unknown field is refused, since ignoring it could mean
//! ignoring a guard; a reply may have any. So a field is left out while it is unset, and `released` holds every body to
//! the last release. The nulls that remain are those that the manual promises or the command line prints.

mod access;
mod claims;
mod disks;
mod fault;
mod jobs;
mod operations;
mod quotas;
#[cfg(test)]
mod released;
mod vms;
mod watching;
mod zones;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::access::{Identity, NewToken, Role, Token};
pub use self::claims::{Claim, Demand, Selection};
pub use self::disks::{DiskQuery, DiskRequest, DiskView, ImageFacts, PieceQuery, SentFile, Storage};
pub use self::fault::{Code, Fault, Reply};
pub use self::jobs::{FailedStep, Job, JobOutcome, JobQuery, JobState};
pub use self::operations::{
    ConsoleFile, DrainCheck, Operation, OperationRequest, ReversionCheck, SnapshotCheck, SnapshotOrder, SnapshotQuery,
    SnapshotRequest, SnapshotView,
};
pub use self::quotas::{Amounts, Quota, QuotaView};
pub use self::vms::{
    Action, ActionRequest, Adopted, AdoptionRequest, DeletionCheck, Handover, Holding, Listed, MissingZone,
    PlanRequest, VmPage, VmQuery, VmRequest, VmView,
};
pub use self::watching::{Host, MetricsQuery};
pub use self::zones::{Child, ChildSettings, Info, Receipt, Report, Rolled};

/// The project of whatever is made without naming one.
pub const DEFAULT_PROJECT: &str = "default";
/// The largest body of a request, in bytes.
pub const LARGEST_BODY: usize = 1 << 20;
/// The most entries on a page.
pub const LARGEST_PAGE: usize = 1000;
/// The ids of the zones that a request has passed, parted by commas.
pub(crate) const VIA_HEADER: &str = "glebe-via";
/// The ids of the zones with children that have refused it already, likewise.
pub(crate) const TRIED_HEADER: &str = "glebe-tried";
/// The state that asks for a new VM. It is a header because an older zone refuses an unknown field or parameter.
pub(crate) const OWNER_HEADER: &str = "glebe-owner";
/// Says that the token at the start of the way is limited to a project, and so may learn nothing of others.
pub(crate) const LIMITED_HEADER: &str = "glebe-limited";
/// Begins the `after` of a page of VMs that the zone does not manage. It sorts behind every id.
pub(crate) const UNMANAGED: &str = "~";
/// The id of the zone that a parent means to reach.
pub(crate) const ZONE_HEADER: &str = "glebe-zone";
const LONGEST_WORD: usize = 128;

/// Refuses an id or a name that could not stand in a path, a header or a platform's name.
pub fn check_word(what: &str, word: &str) -> Reply<()> {
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain && (1..=LONGEST_WORD).contains(&word.len()) && !word.starts_with('.') {
        return Ok(());
    }
    Err(Fault::invalid(format!(
        "{what} must be 1 to {LONGEST_WORD} letters, digits or characters of `._-`, and not begin with a dot"
    )))
}

/// A part of a listing.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// Its entries.
    pub items: Vec<T>,
    /// The value of `after` for the next page. Null on the last.
    pub next: Option<String>,
}

/// Which part of a listing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// The most entries.
    #[param(minimum = 1, maximum = 1000, default = 1000)]
    pub limit: Option<usize>,
}

impl Paging {
    /// Where the page starts, and how long it is.
    pub(crate) fn bounds(&self) -> Reply<(&str, usize)> {
        match self.limit.unwrap_or(LARGEST_PAGE) {
            limit @ 1..=LARGEST_PAGE => Ok((self.after.as_deref().unwrap_or_default(), limit)),
            _ => Err(Fault::invalid(format!("`limit` must be from 1 to {LARGEST_PAGE}"))),
        }
    }

    /// The page of `all`, which must reach beyond it if there is another.
    pub(crate) fn cut<T>(&self, mut all: Vec<T>, key: fn(&T) -> &str) -> Reply<Page<T>> {
        let (after, limit) = self.bounds()?;
        all.retain(|item| key(item) > after);
        all.sort_by(|a, b| key(a).cmp(key(b)));
        let has_more = all.len() > limit;
        all.truncate(limit);
        Ok(Page { next: all.last().filter(|_| has_more).map(|last| key(last).into()), items: all })
    }
}

/// A reply that names zones by the way to them. Inside a zone, the way to itself is empty.
pub(crate) trait Located {
    fn ways(&mut self) -> Vec<&mut String>;

    /// The same reply, as the parent that calls this zone `link` gives it.
    fn below(mut self, link: &str) -> Self
    where
        Self: Sized,
    {
        for way in self.ways() {
            *way = if way.is_empty() { link.into() } else { format!("{link}/{way}") };
        }
        self
    }
}

impl<T: Located> Located for Reply<T> {
    fn ways(&mut self) -> Vec<&mut String> {
        match self {
            Ok(reply) => reply.ways(),
            Err(fault) => fault.ways(),
        }
    }
}

impl<T: Located> Located for Page<T> {
    fn ways(&mut self) -> Vec<&mut String> {
        self.items.iter_mut().flat_map(T::ways).collect()
    }
}

impl Located for glebe_vm::Vm {
    fn ways(&mut self) -> Vec<&mut String> {
        self.location.iter_mut().map(|location| &mut location.zone).collect()
    }
}
