//! The networks of whichever platform the site runs, behind one spec and one observed value.

use async_trait::async_trait;
use glebe_core::Error;
use glebe_libvirt::resources::{self as libvirt, Everywhere, Wanted};
use glebe_ovirt::resources::network as ovirt;
use glebe_reconcile::{Change, Created, Failure, Lifecycle, Namesake, Outcome, Stage};
use serde::{Deserialize, Serialize};

/// A configuration as each platform would take it, and the first argument that the other lacks.
pub(crate) struct Spec {
    pub ovirt: ovirt::NetworkSpec,
    pub libvirt: Wanted<libvirt::NetworkSpec>,
    pub only_ovirt: Option<&'static str>,
    pub only_libvirt: Option<&'static str>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Observed {
    Ovirt(Box<ovirt::Network>),
    Libvirt(Everywhere<libvirt::Network>),
}

pub(super) enum Networks<'a> {
    Ovirt(Box<dyn Lifecycle<ovirt::NetworkSpec, ovirt::Network> + 'a>),
    Libvirt(Box<dyn Lifecycle<Wanted<libvirt::NetworkSpec>, Everywhere<libvirt::Network>> + 'a>),
}

impl From<ovirt::Network> for Observed {
    fn from(network: ovirt::Network) -> Self {
        Self::Ovirt(Box::new(network))
    }
}

impl From<Everywhere<libvirt::Network>> for Observed {
    fn from(network: Everywhere<libvirt::Network>) -> Self {
        Self::Libvirt(network)
    }
}

impl Observed {
    fn ovirt(&self) -> Option<&ovirt::Network> {
        if let Self::Ovirt(network) = self { Some(network) } else { None }
    }
}

impl Networks<'_> {
    fn check(&self, spec: &Spec) -> Outcome<()> {
        let (foreign, platform) =
            if matches!(self, Self::Ovirt(_)) { (spec.only_libvirt, "ovirt") } else { (spec.only_ovirt, "libvirt") };
        foreign.map_or(Ok(()), |it| {
            Err(Failure::at(it, format!("a network of `{platform}` has no `{it}`"), "Remove the argument."))
        })
    }
}

fn elsewhere() -> Failure {
    Error::failed("the state has it on another platform").into()
}

#[async_trait]
impl Lifecycle<Spec, Observed> for Networks<'_> {
    fn id_of<'a>(&self, have: &'a Observed) -> &'a str {
        match have {
            Observed::Ovirt(network) => &network.heading.named.id,
            Observed::Libvirt(network) => &network.name,
        }
    }

    async fn get(&self, id: &str, earlier: Option<&Observed>) -> Outcome<Option<Observed>> {
        match self {
            Self::Ovirt(all) => Ok(all.get(id, earlier.and_then(Observed::ovirt)).await?.map(Into::into)),
            Self::Libvirt(all) => Ok(all.get(id, None).await?.map(Into::into)),
        }
    }

    async fn look_up(&self, id_or_name: &str) -> Outcome<Observed> {
        match self {
            Self::Ovirt(all) => all.look_up(id_or_name).await.map(Into::into),
            Self::Libvirt(all) => all.look_up(id_or_name).await.map(Into::into),
        }
    }

    async fn preview_namesakes(&self, spec: &mut Spec, stage: Stage) -> Outcome<Vec<Namesake>> {
        self.check(spec)?;
        match self {
            Self::Ovirt(all) => all.preview_namesakes(&mut spec.ovirt, stage).await,
            Self::Libvirt(all) => all.preview_namesakes(&mut spec.libvirt, stage).await,
        }
    }

    async fn preview_creation(&self, spec: &Spec, leaving: &[String], stage: Stage) -> Outcome<()> {
        match self {
            Self::Ovirt(all) => all.preview_creation(&spec.ovirt, leaving, stage).await,
            Self::Libvirt(all) => all.preview_creation(&spec.libvirt, leaving, stage).await,
        }
    }

    async fn preview(&self, seen: &Observed, spec: Spec, stage: Stage) -> Outcome<Vec<Change<&'static str>>> {
        self.check(&spec)?;
        match (self, seen) {
            (Self::Ovirt(all), Observed::Ovirt(seen)) => all.preview(seen, spec.ovirt, stage).await,
            (Self::Libvirt(all), Observed::Libvirt(seen)) => all.preview(seen, spec.libvirt, stage).await,
            _ => Err(elsewhere()),
        }
    }

    async fn preview_deletion(&self, id: &str, seen: Option<&Observed>) -> Outcome<()> {
        match self {
            Self::Ovirt(all) => all.preview_deletion(id, seen.and_then(Observed::ovirt)).await,
            Self::Libvirt(all) => all.preview_deletion(id, None).await,
        }
    }

    async fn create(&self, spec: Spec, created: Created<'_>) -> Outcome<Observed> {
        match self {
            Self::Ovirt(all) => all.create(spec.ovirt, created).await.map(Into::into),
            Self::Libvirt(all) => all.create(spec.libvirt, created).await.map(Into::into),
        }
    }

    async fn update(&self, seen: &Observed, spec: Spec) -> Outcome<Observed> {
        match (self, seen) {
            (Self::Ovirt(all), Observed::Ovirt(seen)) => all.update(seen, spec.ovirt).await.map(Into::into),
            (Self::Libvirt(all), Observed::Libvirt(seen)) => all.update(seen, spec.libvirt).await.map(Into::into),
            _ => Err(elsewhere()),
        }
    }

    async fn delete(&self, id: &str, earlier: Option<&Observed>) -> Outcome<()> {
        match self {
            Self::Ovirt(all) => all.delete(id, earlier.and_then(Observed::ovirt)).await,
            Self::Libvirt(all) => all.delete(id, None).await,
        }
    }
}
