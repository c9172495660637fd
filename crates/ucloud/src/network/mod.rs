//! VPCs, subnets, firewalls, EIPs and links between regions. Each [`Object`] plans its own writes, purely; [`Objects`]
//! makes a kind for the shared life cycle of it.

pub mod eip;
pub mod firewall;
mod kind;
mod labels;
pub mod subnet;
pub mod udpn;
pub mod vpc;

use std::fmt::Display;

use async_trait::async_trait;
use glebe_core::Result;
use glebe_core::text::{capitalised, quoted_list};
use glebe_reconcile::{Failure, Outcome, Problem};
use glebe_vm::{ChargeType, Keyword};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::kind::{Network, Objects};
pub use self::labels::{Heading, Labels};
use crate::api::types::{Done, Terms};
use crate::api::wire::{Operation, Recoverable};

/// A request that changes an object.
pub type Write = Operation<Done, Recoverable>;
/// One write, and what it means to the user.
pub type Step = glebe_reconcile::Step<Write, &'static str>;

/// Refuses to change what cannot be. Replacing the object would take its users' addresses or traffic along.
fn fixed<T: PartialEq + Display + ?Sized>(argument: &'static str, have: &T, want: Option<&T>) -> Outcome<()> {
    if want.is_some_and(|want| want != have) {
        Err(Problem::fixed(argument, &format!("`{have}`")).into())
    } else {
        Ok(())
    }
}

/// Refuses a deletion while there are such `users`.
fn unused(noun: &str, users: Vec<String>) -> Outcome<()> {
    let message = format!("it still has the {noun} {}", quoted_list(&users));
    if users.is_empty() { Ok(()) } else { Err(Failure::at("name", message, "Delete them first.")) }
}

/// One kind of object.
#[async_trait]
pub trait Object: Clone + Send + Sync + Serialize + DeserializeOwned + 'static {
    /// What a user asks of it. Whatever is `None` is not managed, or not known yet.
    type Spec: Send + Sync;
    /// What users call it.
    const KIND: &'static str;
    /// The argument that tells it from others of its kind.
    const KEY: &'static str = "name";

    /// Its id and labels.
    fn heading(&self) -> &Heading;

    /// All of them, or only the one with this id.
    async fn list(network: Network<'_>, id: Option<&str>) -> Result<Vec<Self>>;

    /// Whether making `spec` would make a second one of this.
    fn is_meant(&self, spec: &Self::Spec) -> bool;

    /// Refuses a new one that would not fit among the others. Those with the ids `leaving` do not count.
    async fn check_new(_network: Network<'_>, _spec: &Self::Spec, _leaving: &[String]) -> Outcome<()> {
        Ok(())
    }

    /// Refuses a change that other objects stand in the way of. The same run may yet delete those.
    async fn check_change(&self, _network: Network<'_>, _spec: &Self::Spec) -> Outcome<()> {
        Ok(())
    }

    /// Buys it, stamped if it can be, and returns its id.
    async fn make(network: Network<'_>, spec: &Self::Spec) -> Result<String>;

    /// The writes that bring it to `spec`, in order. The last removes its stamp.
    fn steps(&self, spec: &Self::Spec) -> Outcome<Vec<Step>>;

    /// The write that deletes it, once nothing uses it.
    async fn removal(&self, network: Network<'_>) -> Outcome<Write>;
}

/// UCloud's own default is a month in advance, so the way of paying is always sent.
pub(crate) fn terms(charge_type: ChargeType, duration: Option<u32>) -> Terms {
    let is_prepaid = matches!(charge_type, ChargeType::Month | ChargeType::Year);
    Terms {
        charge_type: Some(capitalised(charge_type.word())),
        quantity: is_prepaid.then(|| duration.unwrap_or(1).into()),
    }
}

/// What is wrong with paying for `duration` months or years in this way, if anything.
pub fn check_duration(charge_type: Option<ChargeType>, duration: Option<u32>) -> Option<String> {
    match (charge_type, duration?) {
        (Some(ChargeType::Month), 0..=9) | (Some(ChargeType::Year), 1..=9) => None,
        (Some(ChargeType::Month | ChargeType::Year), duration) => {
            Some(format!("a `duration` of {duration} is not from 1 to 9"))
        }
        _ => Some("`duration` counts months or years, and this is paid by the hour".into()),
    }
}
