//! Pools and volumes. A pool's id is its name, a volume's is its path, and a volume's alias is its name.
//!
//! Invariant: a volume is absent only if a running pool that would hold it does not list it. libvirt stops a pool whose
//! scan fails, so only the pool at hand is scanned, and plain folders when a name is found nowhere.

pub(crate) mod disks;
mod formats;
mod holders;
mod images;
pub(crate) mod moved;

use std::sync::Arc;

use futures_util::future::try_join_all;
use glebe_core::{Error, ErrorKind, Result, Run, Size};
use glebe_vm::{Backup, Disk, DiskFormat};

pub(crate) use self::holders::Layer;
use crate::domain::disks::{Backing, file_name};
use crate::host::Host;
use crate::named;
use crate::rpc::{PoolRef, VolumeRef, flag, if_found};
use crate::shared::Age;
use crate::xml::Element;

/// These end the names of Glebe's own volumes, and are stored formats. Two are what a guest is told at its first boot.
pub(crate) const SEED_SUFFIX: &str = ".glebe-seed.iso";
pub(crate) const IGNITION_SUFFIX: &str = ".glebe-ignition";
/// An empty volume beside an image until its upload is complete, or beside a disk that is raw whatever it looks like.
const UNFINISHED_SUFFIX: &str = ".glebe-unfinished";
const RAW_SUFFIX: &str = ".glebe-raw";
/// One that exists for a moment, to see whether another host has it too.
pub(crate) const PROBE_SUFFIX: &str = ".glebe-probe";

pub(crate) const QCOW2: &str = "qcow2";
pub(crate) const RAW: &str = "raw";
pub(crate) const ISO: &str = "iso";

#[derive(Clone)]
pub(crate) struct Pool {
    pub handle: PoolRef,
    pub kind: String,
    pub folder: String,
    pub available: Size,
}

impl Pool {
    pub fn holds_files(&self) -> bool {
        matches!(self.kind.as_str(), "dir" | "fs" | "netfs")
    }

    pub fn path_of(&self, name: &str) -> String {
        format!("{}/{name}", self.folder.trim_end_matches('/'))
    }

    /// The description of a volume to make here. A file takes space only as it is written.
    pub fn new_volume(&self, name: &str, format: &str, capacity: Size) -> Element {
        let mut target = Element::new("target").containing([Element::new("format").with("type", format)]);
        if format == QCOW2 {
            // libvirt's default is the old version, which cannot grow once it has a snapshot.
            target.push(Element::new("compat").with_text("1.1"));
        }
        // With less than its capacity, LVM would make a snapshot that fills up.
        let allocation = if self.holds_files() { 0 } else { capacity.0 };
        let sizes = [Element::new("capacity").with_text(capacity.0), Element::new("allocation").with_text(allocation)];
        Element::new("volume").containing([Element::new("name").with_text(name), target]).containing(sizes)
    }

    /// The format of a new disk about which nothing is said.
    pub fn usual_format(&self) -> &'static str {
        if self.holds_files() { QCOW2 } else { RAW }
    }

    pub fn would_hold(&self, path: &str) -> bool {
        self.path_of(file_name(path)) == path
    }
}

#[derive(Clone)]
pub(crate) struct Volume {
    pub handle: VolumeRef,
    pub path: String,
    pub capacity: Size,
    pub allocation: Size,
    /// The length of its file or device.
    pub length: Size,
    /// When it was last written.
    pub modified: Box<str>,
    /// The second at which its file last changed in any way. No `cp -p` sets that back.
    pub changed: f64,
    /// The pool's guess from its first bytes. See `formats` before relying on it.
    pub format: String,
    pub is_file: bool,
    /// The path of the volume that it is a layer on.
    pub base: Option<String>,
}

impl Volume {
    fn read(handle: VolumeRef, xml: &Element) -> Self {
        Self {
            path: xml.text_at("target/path").unwrap_or(&handle.key).into(),
            capacity: bytes(xml, "capacity"),
            allocation: bytes(xml, "allocation"),
            length: bytes(xml, if xml.find("physical").is_some() { "physical" } else { "capacity" }),
            modified: xml.text_at("target/timestamps/mtime").unwrap_or_default().into(),
            changed: xml.text_at("target/timestamps/ctime").and_then(|it| it.parse().ok()).unwrap_or_default(),
            format: xml.get("target/format", "type").unwrap_or(RAW).into(),
            is_file: xml.is("type", "file"),
            base: xml.text_at("backingStore/path").map(Into::into),
            handle,
        }
    }

    /// How QEMU must read it.
    pub fn backing(&self) -> Backing<'_> {
        let format = if self.is_file && self.format != ISO { &self.format } else { RAW };
        Backing { path: &self.path, is_file: self.is_file, format }
    }

    pub fn to_disk(&self) -> Disk {
        self.to_disk_with_id(&self.path)
    }

    /// As the present volume of the disk with this id.
    pub fn to_disk_with_id(&self, id: &str) -> Disk {
        Disk {
            standalone: true,
            size: Some(self.capacity),
            storage: vec![named(&self.handle.pool)],
            format: disk_format(self.backing().format),
            ..bare_disk(id)
        }
    }
}

/// What is known of a disk from its path alone.
pub(crate) fn bare_disk(path: &str) -> Disk {
    Disk {
        id: path.into(),
        alias: file_name(path).into(),
        description: String::new(),
        mark: None,
        owner: None,
        standalone: false,
        size: None,
        storage: Vec::new(),
        format: None,
        sparse: None,
        shareable: false,
        backup: Backup::None,
    }
}

pub(crate) fn disk_format(word: &str) -> Option<DiskFormat> {
    [(QCOW2, DiskFormat::Cow), (RAW, DiskFormat::Raw)].into_iter().find(|known| known.0 == word).map(|known| known.1)
}

pub(crate) fn is_glebes_own(name: &str) -> bool {
    [SEED_SUFFIX, IGNITION_SUFFIX, UNFINISHED_SUFFIX, RAW_SUFFIX, PROBE_SUFFIX]
        .iter()
        .any(|suffix| name.ends_with(suffix))
}

/// Whether it ends in a random suffix, as the disks do that Glebe makes for a VM (`VM-ALIAS-SUFFIX.FORMAT`) or for a project.
pub(crate) fn was_made_for_a_guest(name: &str) -> bool {
    let name = moved::original_name(name);
    let bare = name.rsplit_once('.').filter(|(_, format)| [QCOW2, RAW].contains(format)).map_or(name, |(bare, _)| bare);
    let Some((stem, suffix)) = bare.rsplit_once('-') else { return false };
    // A published image often ends in its date.
    let is_date = suffix.starts_with("20") && suffix.bytes().all(|byte| byte.is_ascii_digit());
    let is_random = suffix.len() == 8 && suffix.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    is_random && !is_date && (bare == name || stem.contains('-'))
}

fn bytes(xml: &Element, name: &str) -> Size {
    Size(xml.text_at(name).and_then(|text| text.parse().ok()).unwrap_or_default())
}

impl Host<'_> {
    async fn describe_pool(self, run: &Run, handle: PoolRef) -> Result<Pool> {
        let xml = Element::parse(&self.client.pool_xml(run, &handle).await?)?;
        Ok(Pool {
            handle,
            kind: xml.attribute("type").unwrap_or_default().into(),
            folder: xml.text_at("target/path").unwrap_or_default().into(),
            available: bytes(&xml, "available"),
        })
    }

    pub(crate) async fn pools(self, run: &Run, which: u32) -> Result<Vec<Pool>> {
        let handles = self.client.list_pools(run, true, which).await?;
        try_join_all(handles.into_iter().map(|handle| self.describe_pool(run, handle))).await
    }

    pub(crate) async fn running_pools(self, run: &Run, age: Age) -> Result<Arc<Vec<Pool>>> {
        self.readings.pools.get(age, Box::pin(self.pools(run, flag::ONLY_ACTIVE_POOLS))).await
    }

    pub(crate) async fn running_pool_around(self, run: &Run, path: &str) -> Result<Option<Pool>> {
        let pools = self.running_pools(run, Age::Fresh).await?;
        Ok(pools.iter().find(|pool| pool.would_hold(path)).cloned())
    }

    /// The pool of this name, which must have room for `needed` in a new volume.
    pub(crate) async fn pool_with_room(self, run: &Run, name: &str, needed: Size) -> Result<Pool> {
        // Even an empty disk has tables.
        let needed = needed.max(Size::mib(1));
        let mut pool = self.describe_pool(run, self.client.pool_by_name(run, name).await?).await?;
        if !pool.holds_files() && pool.kind != "logical" {
            let message = format!("pool `{name}` is of the type `{}`, in which Glebe makes no volumes", pool.kind);
            return Err(Error::refused(message).with_hint("Choose a `dir`, `fs`, `netfs` or `logical` pool."));
        }
        // The figure of its free space is only as fresh as its last scan.
        for age in [Age::Recent, Age::Fresh] {
            self.rescan(run, &pool, age).await?;
            pool = self.describe_pool(run, pool.handle).await?;
            if pool.available >= needed {
                return Ok(pool);
            }
        }
        let [has, needs] = [pool.available.0 >> 20, needed.0.div_ceil(1 << 20)];
        let message = format!("pool `{name}` is full: it has {has}MiB free, and this needs {needs}MiB");
        Err(Error::refused(message).with_hint("Free some space, or choose another `storage_domain`."))
    }

    /// What a copy of it takes. That is flat, so it has what lies beneath too.
    pub(crate) async fn space_for_copy(self, run: &Run, volume: &Volume) -> Result<Size> {
        let Some(base) = &volume.base else { return Ok(volume.allocation) };
        let beneath = self.listed_volume(run, base).await?.filter(|base| base.base.is_none());
        Ok(beneath.map_or(volume.capacity, |base| Size(volume.allocation.0.saturating_add(base.allocation.0))))
    }

    /// Has a pool look for volumes that a person or another host has made, unless it is busy with a copy.
    pub(crate) async fn rescan(self, run: &Run, pool: &Pool, age: Age) -> Result<()> {
        if !pool.holds_files() && pool.kind != "logical" {
            return Ok(());
        }
        let scan = async {
            match self.client.rescan_pool(run, &pool.handle).await {
                // libvirt stops a pool whose scan fails, so one that still runs was only busy.
                Err(error)
                    if error.kind() == ErrorKind::Failed && self.client.is_pool_active(run, &pool.handle).await? =>
                {
                    Ok(())
                }
                other => other,
            }
        };
        let scans = Arc::clone(self.readings.scans.lock().entry(pool.handle.name.clone()).or_default());
        scans.get(age, Box::pin(scan)).await.map(drop)
    }

    /// Scans the running pool that would hold this path, and tells whether there is one.
    pub(crate) async fn rescan_around(self, run: &Run, path: &str, age: Age) -> Result<bool> {
        let Some(pool) = self.running_pool_around(run, path).await? else { return Ok(false) };
        self.rescan(run, &pool, age).await.map(|()| true)
    }

    async fn describe_volume(self, run: &Run, handle: VolumeRef) -> Result<Option<Volume>> {
        let xml = match self.client.volume_xml(run, &handle).await {
            // The pool still lists a file that a person or another host has deleted.
            Err(error) if error.kind() == ErrorKind::Failed => {
                let pool = self.describe_pool(run, self.client.pool_by_name(run, &handle.pool).await?).await?;
                self.rescan(run, &pool, Age::Fresh).await?;
                self.client.volume_xml(run, &handle).await
            }
            other => other,
        };
        let Some(xml) = if_found(xml)? else { return Ok(None) };
        Ok(Some(Volume::read(handle, &Element::parse(&xml)?)))
    }

    /// The volume at this path, if a running pool lists it.
    pub(crate) async fn listed_volume(self, run: &Run, path: &str) -> Result<Option<Volume>> {
        let Some(handle) = if_found(self.client.volume_by_path(run, path).await)? else { return Ok(None) };
        self.describe_volume(run, handle).await
    }

    pub(crate) async fn volume_named(self, run: &Run, pool: &str, name: &str) -> Result<Option<Volume>> {
        let pool = self.client.pool_by_name(run, pool).await?;
        let Some(handle) = if_found(self.client.volume_by_name(run, &pool, name).await)? else { return Ok(None) };
        self.describe_volume(run, handle).await
    }

    /// What the pools say of a path.
    pub(crate) async fn look_for(self, run: &Run, path: &str) -> Result<Presence> {
        if !path.starts_with('/') {
            return Ok(Presence::OutsidePools);
        }
        if let Some(volume) = self.listed_volume(run, path).await? {
            return Ok(Presence::Found(volume));
        }
        if self.rescan_around(run, path, Age::Fresh).await? {
            return Ok(self.listed_volume(run, path).await?.map_or(Presence::Absent, Presence::Found));
        }
        match self.pools(run, flag::ONLY_INACTIVE_POOLS).await?.iter().find(|pool| pool.would_hold(path)) {
            None => Ok(Presence::OutsidePools),
            Some(Pool { handle: PoolRef { name, .. }, .. }) => {
                let error = Error::failed(format!("pool `{name}`, which holds {path}, is not running"));
                Err(error.with_hint(format!("Start it with `virsh pool-start {name}`.")))
            }
        }
    }

    /// The volume at this path. `None` means that it certainly does not exist.
    pub(crate) async fn volume(self, run: &Run, path: &str) -> Result<Option<Volume>> {
        match self.look_for(run, path).await? {
            Presence::Found(volume) => Ok(Some(volume)),
            // A pool need not be on every host.
            Presence::OutsidePools if path.starts_with('/') && self.site.daemons.len() == 1 => Err(Error::failed(
                format!("no pool holds {path}"),
            )
            .with_hint("Check the path, or make its folder a pool with `virsh pool-define-as NAME dir --target`.")),
            Presence::Absent | Presence::OutsidePools => Ok(None),
        }
    }

    pub(crate) async fn existing_volume(self, run: &Run, path: &str) -> Result<Volume> {
        self.volume(run, path).await?.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{path} does not exist")))
    }

    /// Every volume of every running pool, Glebe's own included.
    pub(crate) async fn volume_handles(self, run: &Run, age: Age) -> Result<Arc<Vec<VolumeRef>>> {
        self.readings.volumes.get(age, Box::pin(self.list_volumes(run))).await
    }

    async fn list_volumes(self, run: &Run) -> Result<Vec<VolumeRef>> {
        if std::mem::take(&mut *self.readings.must_rescan.lock()) {
            let may_have_changed = |pool: &&Pool| pool.kind == "dir" || self.site.is_cluster;
            for pool in self.running_pools(run, Age::Fresh).await?.iter().filter(may_have_changed) {
                // A pool that has lost its folder holds nothing that is looked for.
                self.rescan(run, pool, Age::Fresh).await.or_else(|_| run.check_cancelled())?;
            }
        }
        let pools = self.client.list_pools(run, true, flag::ONLY_ACTIVE_POOLS).await?;
        let listings = pools.iter().map(|pool| self.client.volumes(run, pool));
        let mut all: Vec<_> = try_join_all(listings).await?.into_iter().flatten().collect();
        all.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(all)
    }

    /// The users' volumes whose name is `wanted`.
    pub(crate) async fn volumes(self, run: &Run, wanted: impl Fn(&str) -> bool) -> Result<Vec<Volume>> {
        let mut handles = self.volume_handles(run, Age::Fresh).await?.to_vec();
        handles.retain(|handle| !is_glebes_own(&handle.name) && wanted(&handle.name));
        let described = try_join_all(handles.into_iter().map(|handle| self.describe_volume(run, handle))).await?;
        Ok(described
            .into_iter()
            .flatten()
            .filter(|volume| volume.path.starts_with('/') && volume.format != "dir")
            .collect())
    }

    /// Deletes the volume at this path, once the daemon has ended any work on it. One that is gone is no error.
    pub(crate) async fn delete_volume(self, run: &Run, path: &str) -> Result<()> {
        let Some(volume) = self.volume(run, path).await? else { return Ok(()) };
        if_found(self.client.delete_volume(run, &volume.handle).await)?;
        self.readings.bases.lock().remove(&volume.handle.key);
        match self.listed_volume(run, path).await? {
            None => Ok(()),
            Some(_) => Err(Error::failed(format!("libvirt reported success, but {path} is still there"))),
        }
    }
}

pub(crate) enum Presence {
    Found(Volume),
    Absent,
    /// libvirt cannot tell.
    OutsidePools,
}
