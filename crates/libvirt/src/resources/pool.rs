//! A pool of libvirt: a folder, an export of NFS, or a volume group of LVM.
//!
//! Invariant: Glebe formats nothing and deletes no data here. Only an empty pool is removed, and its folder stays.

use std::convert::Infallible;

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::{Failure, Outcome};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Definition, Edits, OnHost, Work, still_used};
use crate::host::Host;
use crate::rpc::if_found;
use crate::shared::Age;
use crate::storage::PROBE_SUFFIX;
use crate::xml::Element;

/// The kinds that Glebe makes, as libvirt calls them.
pub const POOL_KINDS: [&str; 3] = ["dir", "netfs", "logical"];

/// One pool. Nothing of it can change, since its volumes' ids follow from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoragePool {
    /// libvirt's word for its kind.
    pub kind: String,
    /// The folder of its volumes.
    pub path: String,
    /// `SERVER:/EXPORT`, or the volume group.
    pub source: Option<String>,
}

/// Whatever is `None` is not managed.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `StoragePool`")]
pub struct PoolSpec {
    pub kind: Option<String>,
    pub path: Option<String>,
    pub source: Option<String>,
}

impl StoragePool {
    fn read(xml: &Element) -> Self {
        let export = xml.get("source/host", "name").zip(xml.get("source/dir", "path"));
        Self {
            kind: xml.attribute("type").unwrap_or_default().into(),
            path: xml.text_at("target/path").unwrap_or_default().into(),
            source: export
                .map(|(server, path)| format!("{server}:{path}"))
                .or(xml.text_at("source/name").map(Into::into)),
        }
    }

    fn to_xml(&self, name: &str, uuid: Uuid) -> Element {
        let source = self.source.iter().flat_map(|source| match source.split_once(":/") {
            Some((server, path)) => {
                vec![Element::new("host").with("name", server), Element::new("dir").with("path", format!("/{path}"))]
            }
            None => vec![Element::new("name").with_text(source), Element::new("format").with("type", "lvm2")],
        });
        Element::new("pool").with("type", &self.kind).containing([
            Element::new("name").with_text(name),
            Element::new("uuid").with_text(uuid),
            Element::new("source").containing(source),
            Element::new("target").containing([Element::new("path").with_text(&self.path)]),
        ])
    }
}

#[async_trait]
impl Definition for StoragePool {
    const NOUN: &'static str = "pool";
    type Spec = PoolSpec;
    type Edit = Infallible;

    fn of(name: &str, PoolSpec { kind, path, source }: &PoolSpec, base: Option<&Self>) -> Outcome<Self> {
        let kind = kind.clone().or(base.map(|it| it.kind.clone())).unwrap_or("dir".into());
        let source =
            source.clone().or(base.and_then(|it| it.source.clone())).or((kind == "logical").then(|| name.into()));
        let usual = source.as_ref().filter(|_| kind == "logical").map(|group| format!("/dev/{group}"));
        let path = path
            .clone()
            .or(base.map(|it| it.path.clone()))
            .or(usual.clone())
            .unwrap_or(format!("/var/lib/libvirt/pools/{name}"));
        let fault = match (kind.as_str(), source.as_deref().map(|source| source.contains(":/"))) {
            ("dir", Some(_)) => Some(("source", "a `dir` pool has no `source`")),
            ("netfs", None | Some(false)) => {
                Some(("type", "a `netfs` pool needs a `source` such as \"nas:/export/vms\""))
            }
            ("logical", Some(true)) => {
                Some(("source", "the `source` of a `logical` pool is the name of a volume group"))
            }
            ("logical", _) if Some(&path) != usual.as_ref() => {
                Some(("path", "a `logical` pool is at /dev and its volume group"))
            }
            _ => None,
        };
        match fault.filter(|_| base.is_none()) {
            Some((argument, message)) => Err(Failure::at(argument, message, "Correct that.")),
            None => Ok(Self { kind, path, source }),
        }
    }

    fn edits(&self, wanted: &Self, _: &PoolSpec) -> Outcome<Edits<Infallible>> {
        let differing = [
            ("type", self.kind != wanted.kind),
            ("path", self.path != wanted.path),
            ("source", self.source != wanted.source),
        ];
        let Some((argument, _)) = differing.into_iter().find(|&(_, differs)| differs) else { return Ok(Vec::new()) };
        let hint = "Declare another pool, and move the disks there with `storage_domain`.";
        Err(Failure::at(
            argument,
            format!("`{argument}` is fixed when a pool is made, and a host has it otherwise"),
            hint,
        ))
    }

    async fn read(host: Host<'_>, run: &Run, name: &str) -> Result<Option<OnHost<Self>>> {
        let Some(pool) = if_found(host.client.pool_by_name(run, name).await)? else { return Ok(None) };
        Ok(Some(OnHost {
            uuid: pool.uuid.to_string(),
            is_running: host.client.is_pool_active(run, &pool).await?,
            autostarts: host.client.pool_autostarts(run, &pool).await?,
            settings: Self::read(&Element::parse(&host.client.pool_xml(run, &pool).await?)?),
        }))
    }

    async fn check(host: Host<'_>, run: &Run, name: &str, work: &Work<Self, Infallible>) -> Result<()> {
        let Work::Define(pool) = work else { return Ok(()) };
        match host.pools(run, 0).await?.iter().find(|other| other.folder == pool.path && other.handle.name != name) {
            Some(other) => {
                Err(Error::refused(format!("The pool `{}` is at {} already.", other.handle.name, pool.path)))
            }
            None => Ok(()),
        }
    }

    async fn perform(host: Host<'_>, run: &Run, name: &str, uuid: Uuid, work: &Work<Self, Infallible>) -> Result<()> {
        let client = &host.client;
        if let Work::Define(pool) = work {
            return client.define_pool(run, &pool.to_xml(name, uuid).to_string()).await.map(drop);
        }
        let pool = client.pool_by_name(run, name).await?;
        let xml = client.pool_xml(run, &pool).await?;
        if *work == Work::Autostart {
            // A transient one is made persistent first.
            client.define_pool(run, &xml).await?;
            return client.set_pool_autostart(run, &pool).await;
        }
        if ["dir", "netfs"].contains(&&*Self::read(&Element::parse(&xml)?).kind) {
            client.build_pool(run, &pool).await?;
        }
        client.start_pool(run, &pool).await
    }

    async fn check_unused(host: Host<'_>, run: &Run, name: &str) -> Result<()> {
        let Some(pool) = host.pools(run, 0).await?.into_iter().find(|pool| pool.handle.name == name) else {
            return Ok(());
        };
        let domains = host.domains(run, Age::Fresh).await?;
        still_used(
            domains.iter().filter(|it| it.sources().any(|path| pool.would_hold(&path))).map(|it| it.name()).collect(),
        )?;
        if !host.rescan_around(run, &pool.path_of("any"), Age::Fresh).await? {
            return Ok(());
        }
        let volumes = host.client.volumes(run, &pool.handle).await?;
        match volumes.iter().find(|it| !it.name.ends_with(PROBE_SUFFIX) && it.name != "lost+found") {
            Some(volume) => {
                Err(Error::refused(format!("It still holds `{}`, and only an empty pool is removed.", volume.name)))
            }
            None => Ok(()),
        }
    }

    async fn remove(host: Host<'_>, run: &Run, name: &str, is_running: bool) -> Result<()> {
        let pool = host.client.pool_by_name(run, name).await?;
        if is_running {
            host.client.stop_pool(run, &pool).await?;
        }
        if_found(host.client.undefine_pool(run, &pool).await).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_completed_and_read_back_or_refused() {
        let cases = [
            (None, None, "/var/lib/libvirt/pools/p"),
            (Some("netfs"), Some("nas:/export/vms"), "/var/lib/libvirt/pools/p"),
            (Some("logical"), None, "/dev/p"),
            (Some("logical"), Some("vg0"), "/dev/vg0"),
            (Some("netfs"), None, "a `netfs` pool needs a `source` such as \"nas:/export/vms\""),
            (None, Some("vg0"), "a `dir` pool has no `source`"),
        ];
        for (kind, source, expected) in cases {
            let spec = PoolSpec { kind: kind.map(Into::into), path: None, source: source.map(Into::into) };
            let pool = StoragePool::of("p", &spec, None)
                .inspect(|it| assert_eq!(&StoragePool::read(&it.to_xml("p", Uuid::nil())), it));
            assert_eq!(pool.map_or_else(|failure| failure.reason(), |pool| pool.path), expected);
        }
    }
}
