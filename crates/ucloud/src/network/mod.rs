//! VPCs, subnets, firewalls, EIPs and links between regions. Each kind plans its own edits, purely; `lifecycle` is the
//! one way in which they are made, changed and deleted.

pub mod eip;
pub mod firewall;
mod labels;
mod lifecycle;
pub mod subnet;
pub mod udpn;
pub mod vpc;

use std::fmt::Display;

use async_trait::async_trait;
use glebe_core::text::capitalised;
use glebe_core::{Error, Impact, Result};
use glebe_vm::{ChargeType, Keyword};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::labels::{Heading, Labels};
pub use self::lifecycle::Network;
use crate::api::types::{Done, Terms};
use crate::api::wire::{Operation, Recoverable};

/// The result of work on one object.
pub type Outcome<T> = std::result::Result<T, Fault>;

/// Why that work ended badly.
#[derive(Debug)]
pub struct Fault {
    /// The argument that is at fault.
    pub argument: Option<&'static str>,
    /// Completes the words "while trying to".
    pub step: Option<String>,
    /// The id of an object that is there already, and could be taken over.
    pub existing: Option<String>,
    /// The reason.
    pub cause: Error,
}

impl From<Error> for Fault {
    fn from(cause: Error) -> Self {
        Self { argument: None, step: None, existing: None, cause }
    }
}

fn refusal(argument: &'static str, message: String, hint: &str) -> Fault {
    Fault { argument: Some(argument), ..Error::refused(message).with_hint(hint).into() }
}

/// Refuses to change what cannot be. Replacing the object would take its users' addresses or traffic along.
fn fixed<T: PartialEq + Display + ?Sized>(argument: &'static str, have: &T, want: Option<&T>) -> Outcome<()> {
    let Some(want) = want.filter(|want| *want != have) else { return Ok(()) };
    let message = format!("`{argument}` is fixed at creation, and cannot change from `{have}` to `{want}`");
    Err(refusal(argument, message, "Put the argument back, or destroy this one first."))
}

/// One write, and what it means to the user.
pub struct Edit {
    /// The harm that it does.
    pub impact: Impact,
    /// What happens, in words.
    pub sentence: String,
    argument: &'static str,
    operation: Operation<Done, Recoverable>,
}

impl Edit {
    fn live(argument: &'static str, sentence: String, operation: Operation<Done, Recoverable>) -> Self {
        Self { impact: Impact::Live, sentence, argument, operation }
    }

    fn disruptive_if(self, interrupts: bool) -> Self {
        Self { impact: if interrupts { Impact::Disruptive } else { Impact::Live }, ..self }
    }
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

    /// Refuses a new one that would not fit among the others. The one with the id `leaving` does not count.
    async fn check_new(_network: Network<'_>, _spec: &Self::Spec, _leaving: Option<&str>) -> Outcome<()> {
        Ok(())
    }

    /// Refuses a change that other objects stand in the way of. The same run may yet delete those.
    async fn check_change(&self, _network: Network<'_>, _spec: &Self::Spec) -> Outcome<()> {
        Ok(())
    }

    /// Buys it, stamped if it can be, and returns its id.
    async fn make(network: Network<'_>, spec: &Self::Spec) -> Result<String>;

    /// The writes that bring it to `spec`, in order. The last removes its stamp.
    fn edits(&self, spec: &Self::Spec) -> Outcome<Vec<Edit>>;

    /// The next write towards its deletion, unless something still uses it.
    async fn removal(&self, network: Network<'_>) -> Outcome<Edit>;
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
