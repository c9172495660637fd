//! Reads devices out of a VM's OVF, which is the only place where the engine shows those of the next run.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use quick_xml::Reader;
use quick_xml::events::Event;

/// The texts of all the elements within one, by their names.
pub(super) type Record = BTreeMap<String, String>;

/// What Glebe needs of one OVF.
#[derive(Default)]
pub(crate) struct Ovf {
    items: Vec<Record>,
    snapshots: Vec<Record>,
    pub(super) has_numa_nodes: bool,
}

impl Ovf {
    /// Nothing, if `text` is not XML.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut reader = Reader::from_str(text);
        let (mut ovf, mut record, mut name) = (Self::default(), Record::new(), String::new());
        loop {
            match reader.read_event().ok()? {
                Event::Start(start) => {
                    name = start.name().0.to_owned();
                    ovf.has_numa_nodes |= name == "NumaNode";
                    if matches!(name.as_str(), "Item" | "Snapshot") {
                        record.clear();
                    }
                }
                Event::Text(text) => drop(record.insert(std::mem::take(&mut name), text.trim().to_owned())),
                Event::End(end) => match end.name().0 {
                    "Item" => ovf.items.push(std::mem::take(&mut record)),
                    "Snapshot" => ovf.snapshots.push(std::mem::take(&mut record)),
                    _ => name.clear(),
                },
                Event::Eof => return Some(ovf),
                _ => {}
            }
        }
    }

    /// This OVF and that of its next run, if it has one. Nothing, if that one cannot be read.
    pub(super) fn with_next_run(self) -> Option<(Self, Option<Self>)> {
        let Some(snapshot) = self.snapshots.iter().find(|it| says(it, "Type", "NEXT_RUN")) else {
            return Some((self, None));
        };
        let bytes = BASE64_STANDARD.decode(snapshot.get("VmConfiguration")?).ok()?;
        let next = Self::parse(&String::from_utf8_lossy(&bytes))?;
        Some((self, Some(next)))
    }

    /// The devices of this type or model.
    pub(super) fn devices<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Record> {
        self.items.iter().filter(move |item| says(item, "Type", kind) || says(item, "Device", kind))
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.devices(kind).next().is_some()
    }

    /// These properties of each such device, in order.
    pub(super) fn properties<'a, const N: usize>(
        &'a self,
        kind: &'a str,
        names: [&str; N],
    ) -> Vec<[Option<&'a str>; N]> {
        let mut found: Vec<_> =
            self.devices(kind).map(|it| names.map(|name| it.get(name).map(String::as_str))).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn says(record: &Record, name: &str, text: &str) -> bool {
    record.get(name).is_some_and(|own| own == text)
}
