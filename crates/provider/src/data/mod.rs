//! The data sources.

mod catalog;
mod listings;
mod vm;

use glebe_core::text::capitalised;
use glebe_tfplugin::{Attr, Diagnostic, Diagnostics, Path, Server};
use glebe_vm::{Failure, Reference};

use self::catalog::{ClusterSource, StorageDomainSource, TemplateSource, VnicProfileSource};
use self::listings::{HostsSource, VmsSource};
use self::vm::VmSource;
use crate::provider::Glebe;

pub(crate) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
        .data_source(ClusterSource)
        .data_source(HostsSource)
        .data_source(StorageDomainSource)
        .data_source(TemplateSource)
        .data_source(VmSource)
        .data_source(VmsSource)
        .data_source(VnicProfileSource)
}

/// Which object a data source asks for.
pub(crate) fn wanted(name: &Attr<String>, id: &Attr<String>) -> glebe_tfplugin::Result<Reference> {
    let reference = Reference { name: name.known().cloned(), id: id.known().cloned() };
    if reference == Reference::default() {
        return Err(Diagnostic::error("Nothing to look up", "Set `name` or `id`.").into());
    }
    Ok(reference)
}

fn report(kind: &str, reference: &Reference, failure: &Failure) -> Diagnostics {
    let path = Path::root(if reference.name.is_some() { "name" } else { "id" });
    let faults = failure.explain(&format!("look up {kind} `{reference}`")).into_iter();
    faults.map(|(_, what, hint)| Diagnostic::error(capitalised(&what), hint).at(path.clone())).collect()
}

fn number(value: Option<u64>) -> Attr<i64> {
    value.and_then(|value| i64::try_from(value).ok()).into()
}
