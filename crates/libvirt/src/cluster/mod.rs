//! The hosts of a site as a whole. One host alone is a cluster too.
//!
//! Invariant: a host that does not answer may have any VM or volume, so nothing is absent until every host has said so.

mod catalog;
mod disks;
mod images;
mod leftovers;
mod locate;
mod migration;
mod placement;
mod sharing;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::{join_all, select_ok};
use glebe_core::{Error, Result, Run, Size};
use uuid::Uuid;

pub(crate) use self::placement::{DRAINED, as_obstacle};
use crate::Libvirt;
use crate::host::Host;

/// What this session has found out or done.
#[derive(Default)]
pub(crate) struct Notes {
    /// The host on which each VM was last seen.
    whereabouts: HashMap<Uuid, String>,
    /// The VMs that were given a host lately, and may not show there yet.
    arrivals: Vec<Arrival>,
    /// By VM, the right to move one of its disks.
    turns: HashMap<Uuid, Arc<tokio::sync::Mutex<()>>>,
}

struct Arrival {
    uuid: Uuid,
    host: String,
    memory: Size,
    at: tokio::time::Instant,
}

/// What each host has said.
pub(crate) struct Answers<'a, T> {
    pub given: Vec<(Host<'a>, T)>,
    pub silent: Vec<(Host<'a>, Error)>,
}

impl<'a, T> Answers<'a, T> {
    /// Fails unless every host has answered.
    pub fn all(mut self) -> Result<Vec<(Host<'a>, T)>> {
        self.silent.pop().map_or(Ok(self.given), |(_, error)| Err(error))
    }
}

impl<'a, T> Answers<'a, Option<T>> {
    /// The hosts that have it. That there is none takes an answer from all.
    pub fn found(self) -> Result<Vec<(Host<'a>, T)>> {
        let given = if self.given.iter().any(|(_, it)| it.is_some()) { self.given } else { self.all()? };
        Ok(given.into_iter().filter_map(|(host, it)| Some((host, it?))).collect())
    }
}

impl Libvirt {
    pub(crate) fn each_host(&self) -> impl Iterator<Item = Host<'_>> {
        self.daemons.iter().map(|daemon| Host { site: self, daemon })
    }

    pub(crate) fn host_named(&self, name: &str) -> Result<Host<'_>> {
        let missing = || Error::refused(format!("the profile has no host `{name}`"));
        self.each_host().find(|host| host.name() == name).ok_or_else(missing)
    }

    pub(crate) async fn check_any_answers(&self, run: &Run) -> Result<()> {
        select_ok(self.each_host().map(|host| Box::pin(host.check_answers(run)))).await.map(drop)
    }

    /// Asks every host at once. It fails if none answers, or if one answers with an error.
    pub(crate) async fn ask<'a, T, Answer: Future<Output = Result<T>>>(
        &'a self,
        run: &Run,
        question: impl Fn(Host<'a>) -> Answer,
    ) -> Result<Answers<'a, T>> {
        let asked: Vec<_> = self.each_host().map(|host| host.ask(run, question(host))).collect();
        let mut answers = Answers { given: Vec::new(), silent: Vec::new() };
        for (host, answer) in self.each_host().zip(join_all(asked).await) {
            match answer {
                Ok(value) => answers.given.push((host, value)),
                Err(error) if error.kind().is_transport() => answers.silent.push((host, error)),
                Err(error) => return Err(error),
            }
        }
        if answers.given.is_empty() {
            answers.all().map(|given| Answers { given, silent: Vec::new() })
        } else {
            Ok(answers)
        }
    }
}

impl Host<'_> {
    async fn ask<T>(self, run: &Run, question: impl Future<Output = Result<T>>) -> Result<T> {
        self.check_answers(run).await?;
        question.await.map_err(|error| self.blame(error))
    }
}
