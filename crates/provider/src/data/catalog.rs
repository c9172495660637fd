//! Data sources for what a VM refers to.

use glebe_core::text::quoted_list;
use glebe_tfplugin::{Attr, Context, DataSource, Result, block, object};
use glebe_vm::catalog::{Entry, newest_versions, pick};
use glebe_vm::{Argument, Failure, Named, Problem, Reference};

use super::{number, report, wanted};
use crate::provider::{Glebe, reading};
use crate::values::{name_and_id, shown};

block! {
    /// A cluster, by name or id.
    pub struct ClusterModel {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its data center. Set it to choose among namesakes.
        optional_computed data_center: String,
    }

    /// One version of a template: the newest, unless a version or an id is given.
    pub struct TemplateModel {
        /// The name that all its versions share.
        optional_computed name: String,
        /// The id of this version.
        optional_computed id: String,
        /// The number of this version.
        optional_computed version: i64,
        /// The name of this version.
        optional_computed version_name: String,
        /// The name of its data center. Set it to choose among namesakes.
        optional_computed data_center: String,
        /// The disks that a VM made from it has.
        computed disks: Vec<TemplateDisk>,
        /// The names of the NICs that a VM made from it has.
        computed nics: Vec<String>,
    }

    /// A place that holds disks, by name or id.
    pub struct StorageDomainModel {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its data center. Set it to choose among namesakes.
        optional_computed data_center: String,
        /// What backs it, such as `nfs` or `iscsi`.
        computed backing: String,
        /// Its free space, in bytes.
        computed available: i64,
    }

    /// What a NIC connects to, by name or id.
    pub struct VnicProfileModel {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its network. Set it to choose among namesakes.
        optional_computed network: String,
        /// The name of its data center. Set it to choose among namesakes.
        optional_computed data_center: String,
        /// The id of its network.
        computed network_id: String,
        /// Its network's VLAN, if any.
        computed vlan: i64,
        /// Whether its network is software-defined.
        computed sdn: bool,
    }
}

object! {
    /// A disk of a template.
    pub struct TemplateDisk {
        /// The alias that a `disk_attachment` block can name.
        alias: String,
        /// Its size.
        size: String,
    }
}

/// Whether an argument that narrows the choice lets this object through.
fn admits(argument: &Attr<String>, object: Option<&Named>) -> bool {
    argument.known().is_none_or(|name| object.is_some_and(|object| object.name == *name))
}

/// The one entry that is wanted, among those that the `narrowing` arguments let through.
fn choose<T: Entry>(
    listed: glebe_core::Result<Vec<T>>,
    reference: &Reference,
    narrowing: &[(&str, &Attr<String>)],
    narrow: impl FnOnce(Vec<T>) -> std::result::Result<Vec<T>, Problem>,
) -> Result<T> {
    let scope: String =
        narrowing.iter().filter_map(|(words, value)| Some(format!(" {words} `{}`", value.known()?))).collect();
    let chosen = listed
        .map_err(Failure::during("listing them"))
        .and_then(|listed| Ok(pick(&narrow(listed)?, reference, &scope, &Argument::Name.into())?));
    chosen.map_err(|failure| report(T::KIND, reference, &failure))
}

fn keeping<T>(keep: impl Fn(&T) -> bool) -> impl FnOnce(Vec<T>) -> std::result::Result<Vec<T>, Problem> {
    move |listed| Ok(listed.into_iter().filter(keep).collect())
}

pub(crate) struct ClusterSource;

impl DataSource<Glebe> for ClusterSource {
    const NAME: &'static str = "glebe_cluster";
    type Model = ClusterModel;

    async fn read(&self, cx: &Context<Glebe>, config: ClusterModel) -> Result<ClusterModel> {
        let reference = wanted(&config.name, &config.id)?;
        let listed = cx.provider().catalog()?.clusters(&reading(cx)).await;
        let narrow =
            keeping(|cluster: &glebe_vm::catalog::Cluster| admits(&config.data_center, Some(&cluster.data_center)));
        let cluster = choose(listed, &reference, &[("in data center", &config.data_center)], narrow)?;
        Ok(ClusterModel {
            name: cluster.named.name.into(),
            id: cluster.named.id.into(),
            data_center: cluster.data_center.name.into(),
        })
    }
}

pub(crate) struct TemplateSource;

impl DataSource<Glebe> for TemplateSource {
    const NAME: &'static str = "glebe_template";
    type Model = TemplateModel;

    async fn read(&self, cx: &Context<Glebe>, config: TemplateModel) -> Result<TemplateModel> {
        let (reference, run) = (wanted(&config.name, &config.id)?, reading(cx));
        let catalog = cx.provider().catalog()?;
        let narrowing = [("in data center", &config.data_center)];
        let template = choose(catalog.templates(&run).await, &reference, &narrowing, |listed| {
            config.versions(listed, &reference)
        })?;
        let blueprint = catalog.blueprint(&run, &template.named.id).await;
        let blueprint =
            blueprint.map_err(|error| report("template", &reference, &Failure::during("reading it")(error)))?;
        let disks = blueprint
            .disks
            .into_iter()
            .map(|have| TemplateDisk { alias: have.disk.alias.into(), size: shown(have.disk.size) });
        Ok(TemplateModel {
            name: template.named.name.into(),
            id: template.named.id.into(),
            version: number(Some(template.version)),
            version_name: template.version_name.into(),
            data_center: config.data_center.or(name_and_id(template.data_center.as_ref()).0),
            disks: Attr::Known(disks.collect()),
            nics: Attr::Known(blueprint.nics.into_iter().map(|nic| nic.name).collect()),
        })
    }
}

impl TemplateModel {
    /// The versions to choose from: the newest of those that fit.
    fn versions(
        &self,
        mut listed: Vec<glebe_vm::catalog::Template>,
        reference: &Reference,
    ) -> std::result::Result<Vec<glebe_vm::catalog::Template>, Problem> {
        listed.retain(|template| {
            template.data_center.is_none() || admits(&self.data_center, template.data_center.as_ref())
        });
        let mut versions: Vec<_> =
            listed.iter().filter(|template| reference.matches(&template.named)).cloned().collect();
        if versions.is_empty() {
            return Ok(listed);
        }
        let all = quoted_list(
            versions.iter().map(|template| format!("{} {}", template.version, template.version_name).trim().to_owned()),
        );
        versions.retain(|template| {
            (self.version.is_null() || self.version == number(Some(template.version)))
                && self.version_name.known().is_none_or(|name| *name == template.version_name)
        });
        if versions.is_empty() {
            return Err(Problem::new(Argument::Template, "it has no such version", format!("Its versions are {all}.")));
        }
        Ok(newest_versions(&versions))
    }
}

pub(crate) struct StorageDomainSource;

impl DataSource<Glebe> for StorageDomainSource {
    const NAME: &'static str = "glebe_storage_domain";
    type Model = StorageDomainModel;

    async fn read(&self, cx: &Context<Glebe>, config: StorageDomainModel) -> Result<StorageDomainModel> {
        let reference = wanted(&config.name, &config.id)?;
        let listed = cx.provider().catalog()?.storage_domains(&reading(cx)).await;
        let narrow = keeping(|domain: &glebe_vm::catalog::StorageDomain| {
            admits(&config.data_center, domain.data_center.as_ref())
        });
        let domain = choose(listed, &reference, &[("in data center", &config.data_center)], narrow)?;
        Ok(StorageDomainModel {
            name: domain.named.name.into(),
            id: domain.named.id.into(),
            data_center: name_and_id(domain.data_center.as_ref()).0,
            backing: domain.backing.into(),
            available: number(domain.available.map(|size| size.0)),
        })
    }
}

pub(crate) struct VnicProfileSource;

impl DataSource<Glebe> for VnicProfileSource {
    const NAME: &'static str = "glebe_vnic_profile";
    type Model = VnicProfileModel;

    async fn read(&self, cx: &Context<Glebe>, config: VnicProfileModel) -> Result<VnicProfileModel> {
        let reference = wanted(&config.name, &config.id)?;
        let listed = cx.provider().catalog()?.vnic_profiles(&reading(cx), None).await;
        let narrow = keeping(|profile: &glebe_vm::catalog::VnicProfile| {
            admits(&config.network, Some(&profile.network)) && admits(&config.data_center, profile.data_center.as_ref())
        });
        let profile = choose(
            listed,
            &reference,
            &[("on network", &config.network), ("in data center", &config.data_center)],
            narrow,
        )?;
        Ok(VnicProfileModel {
            name: profile.named.name.into(),
            id: profile.named.id.into(),
            network: profile.network.name.into(),
            data_center: name_and_id(profile.data_center.as_ref()).0,
            network_id: profile.network.id.into(),
            vlan: number(profile.vlan),
            sdn: profile.on_sdn.into(),
        })
    }
}
