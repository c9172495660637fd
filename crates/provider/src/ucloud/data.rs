//! The data sources of UCloud's zones and images.

use glebe_core::text::suggest;
use glebe_tfplugin::{Attr, Context, DataSource, Diagnostic, Diagnostics, Result, block, object};
use glebe_ucloud::Image;
use regex_lite::Regex;

use super::region_of;
use crate::provider::{Glebe, reading};
use crate::values::Reader;

block! {
    /// The availability zones of the provider's region of UCloud.
    pub struct ZonesModel {
        /// Each of them, by name.
        computed zones: Vec<Zone>,
    }

    /// The images in the provider's region of UCloud that VMs can be made from.
    pub struct ImagesModel {
        /// Only those of this zone.
        optional availability_zone: String,
        /// Only those whose name has a match of this regular expression.
        optional name_regex: String,
        /// Only `base`, `business` or `custom` ones.
        optional image_type: String,
        /// Only those of `linux` or `windows`.
        optional os_type: String,
        /// Only the newest, and an error if there is none.
        optional most_recent: bool,
        /// Those that pass, the newest first.
        computed images: Vec<FoundImage>,
    }
}

object! {
    /// An availability zone.
    pub struct Zone {
        /// What a VM gives as its `cluster`.
        id: String,
    }

    /// An image.
    pub struct FoundImage {
        /// What a VM gives as its `template_id`.
        id: String,
        /// Its name.
        name: String,
        /// Its zone.
        availability_zone: String,
        /// `base`, `business` or `custom`.
        r#type: String,
        /// `linux` or `windows`.
        os_type: String,
        /// The name of its system.
        os_name: String,
        /// Its size in GiB.
        size: i64,
        /// Whether a VM of it can have a `cloud_init` block.
        cloud_init: bool,
    }
}

pub(super) struct ZonesSource;

impl DataSource<Glebe> for ZonesSource {
    const NAME: &'static str = "glebe_ucloud_zones";
    type Model = ZonesModel;

    async fn read(&self, cx: &Context<Glebe>, _: ZonesModel) -> Result<ZonesModel> {
        let mut names: Vec<_> = region_of(cx.provider().site()?, Self::NAME)?.zones().collect();
        names.sort_unstable();
        Ok(ZonesModel { zones: Attr::Known(names.into_iter().map(|name| Zone { id: name.into() }).collect()) })
    }
}

pub(super) struct ImagesSource;

impl ImagesModel {
    fn filter(&self) -> Result<impl Fn(&Image) -> bool + use<>> {
        let mut reader = Reader::default();
        let pattern =
            reader.parse("name_regex", &self.name_regex, |text| Regex::new(text).map_err(|error| error.to_string()));
        let wanted = [
            self.availability_zone.known().cloned(),
            reader.choice("image_type", &self.image_type, &["base", "business", "custom"]),
            reader.choice("os_type", &self.os_type, &["linux", "windows"]),
        ];
        reader.finish()?;
        Ok(move |image: &Image| {
            let mut pairs = wanted.iter().zip([&image.zone, &image.image_type, &image.os_type]);
            pairs.all(|(wanted, own)| wanted.as_ref().is_none_or(|wanted| wanted == own))
                && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&image.named.name))
        })
    }
}

impl DataSource<Glebe> for ImagesSource {
    const NAME: &'static str = "glebe_ucloud_images";
    type Model = ImagesModel;

    fn validate(&self, config: &ImagesModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.filter().err().unwrap_or_default());
    }

    async fn read(&self, cx: &Context<Glebe>, config: ImagesModel) -> Result<ImagesModel> {
        let (region, passes) = (region_of(cx.provider().site()?, Self::NAME)?, config.filter()?);
        let failure = |what: String, hint: &str| {
            Diagnostics::from(Diagnostic::error(format!("Cannot list images: {what}"), hint))
        };
        if let Some(zone) = config.availability_zone.known().filter(|zone| !region.zones().any(|known| known == *zone))
        {
            return Err(failure(format!("the region has no zone `{zone}`"), &suggest(zone, region.zones())));
        }
        let mut images = region
            .images(&reading(cx))
            .await
            .map_err(|error| failure(error.chain(), error.hint().unwrap_or_default()))?;
        images.retain(passes);
        images.sort_by(|a, b| (b.created, &a.zone, &a.named.id).cmp(&(a.created, &b.zone, &b.named.id)));
        if config.most_recent == Attr::Known(true) {
            images = vec![
                images.into_iter().next().ok_or_else(|| failure("none passes the filters".into(), "Loosen them."))?,
            ];
        }
        let found = |image: Image| FoundImage {
            id: image.named.id.into(),
            name: image.named.name.into(),
            availability_zone: image.zone.into(),
            r#type: image.image_type.into(),
            os_type: image.os_type.into(),
            os_name: image.os_name.into(),
            size: i64::try_from(image.size).ok().into(),
            cloud_init: image.has_cloud_init.into(),
        };
        Ok(ImagesModel { images: Attr::Known(images.into_iter().map(found).collect()), ..config })
    }
}
