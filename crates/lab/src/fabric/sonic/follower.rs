//! The daemons that follow Config DB by themselves: the link managers, caclmgrd, lldpmgrd and hostcfgd.
//!
//! As on a real switch they lag behind, so a command that has written returns before its change takes effect.

use std::iter;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::config::Config;
use super::links::{self, Links};
use super::published::{self, Published};
use super::store::{Event, Store};
use super::{Device, accepted, cacl, kernel, lldp, logins, management, syslog};

/// How long the daemons take to notice a change.
const LAG: Duration = Duration::from_millis(25);
/// While this exists, they take nothing.
pub const STOPPED: &str = "/run/swss.stopped";
/// caclmgrd waits until the ACLs have not changed for this long.
const ACL_QUIET: Duration = Duration::from_millis(500);

pub struct Follower {
    device: Device,
    store: Store,
    events: Receiver<Event>,
    /// Config DB without the changes that the daemons have ignored.
    accepted: Config,
    links: Links,
    published: Published,
}

impl Follower {
    /// Subscribes to changes, and makes the links of the present configuration.
    pub fn start(device: Device) -> Result<Self> {
        let (watched, mut store) = (Store::open()?, Store::open()?);
        let ((notify, events), (subscribe, subscribed)) = (mpsc::channel(), mpsc::channel::<()>());
        thread::spawn(move || watched.watch(|| drop(subscribe), |event| drop(notify.send(event))));
        // Nothing is sent: the wait ends when the other side is dropped.
        let _ = subscribed.recv();
        let accepted = store.dump()?;
        let links = links::plan(device, &accepted);
        kernel::converge(&Links::new(), &links)?;
        let published = published::of(&accepted);
        store.publish(&Published::new(), &published)?;
        Ok(Self { device, store, events, accepted, links, published })
    }

    /// Returns only when Redis has gone.
    pub fn run(mut self) -> Result<u8> {
        let acl_changes = start_caclmgrd(self.device);
        loop {
            let first = self.events.recv().context("Redis has gone")?;
            thread::sleep(LAG);
            while std::fs::exists(STOPPED)? {
                thread::sleep(LAG);
            }
            let mut events: Vec<_> = iter::once(first).chain(self.events.try_iter()).collect();
            // Each table has a reader of its own, so the order of writes holds only within one.
            events.sort_by(|a, b| a.table.cmp(&b.table));
            let touches = |tables: &[&str]| events.iter().any(|event| tables.contains(&event.table.as_str()));
            events.iter().for_each(|event| log_failure("swss", self.accept(event)));

            let links = links::plan(self.device, &self.accepted);
            log_failure("swss", kernel::converge(&self.links, &links));
            self.links = links;
            let published = published::of(&self.accepted);
            self.store.publish(&self.published, &published)?;
            self.published = published;
            if touches(&cacl::TABLES) {
                acl_changes.send(())?;
            }
            if touches(&logins::TABLES) {
                log_failure("hostcfgd", logins::follow(&self.accepted));
            }
            if touches(&lldp::TABLES) {
                log_failure("lldpmgrd", lldp::follow(self.device, &self.accepted));
            }
            if touches(&management::TABLES) && !self.device.facts.image.is_202111() {
                log_failure("hostcfgd", management::restart(&self.accepted));
            }
        }
    }

    fn accept(&mut self, Event { table, key, deleted }: &Event) -> Result<()> {
        if *deleted {
            self.accepted.set(table, key, None);
        } else if let Some(entry) = self.store.get(table, key)? {
            match accepted::refusal(&self.accepted, table, key, &entry) {
                Some(reason) => syslog("swss", reason),
                None => {
                    let taken = accepted::taken(self.accepted.get(table, key), table, entry);
                    self.accepted.set(table, key, Some(taken));
                }
            }
        }
        Ok(())
    }
}

fn start_caclmgrd(device: Device) -> Sender<()> {
    let (notify, changes) = mpsc::channel();
    thread::spawn(move || {
        while changes.recv().is_ok() {
            while changes.recv_timeout(ACL_QUIET).is_ok() {}
            log_failure(
                "caclmgrd",
                Store::open().and_then(|mut store| cacl::rebuild(device.facts.image, &store.dump()?)),
            );
        }
    });
    notify
}

fn log_failure(daemon: &str, outcome: Result<()>) {
    if let Err(error) = outcome {
        syslog(daemon, format!("{error:#}"));
    }
}
