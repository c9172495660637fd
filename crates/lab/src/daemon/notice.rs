//! The files through which clients find a lab: its profiles, and `lab.json`.

use serde_json::{Map, Value, json};
use toml_edit::{DocumentMut, Item, Table, value};

use super::control::Address;
use super::folder::{CONFIG, CONTROL, OVIRT_CA, SUMMARY, ZONES};
use super::{Error, Folder};
use crate::ovirt::Access;
use crate::zones::{REGIONS, Zone, engine_profile};

/// What is known of the parts that have started so far.
pub(super) struct Notice<'a> {
    folder: &'a Folder,
    profiles: Table,
    summary: Map<String, Value>,
    zone_engines: Vec<Value>,
}

impl<'a> Notice<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, profiles: Table::new(), summary: Map::new(), zone_engines: Vec::new() }
    }

    pub fn add_engine(&mut self, ovirt: &Access) -> Result<(), Error> {
        let mut engine = self.engine("ovirt", OVIRT_CA, ovirt)?;
        let mut ovn = engine.clone();
        (ovn["url"], ovn["authentication_url"]) = (json!(ovirt.neutron_url), json!(ovirt.keystone_url));
        engine["user"] = json!({"username": ovirt.user_name, "password": ovirt.user_password});
        self.summary.extend([("ovirt".to_owned(), engine), ("ovn".to_owned(), ovn)]);
        Ok(())
    }

    pub fn add_cloud(&mut self, cloud: &crate::ucloud::Access) {
        let access = [
            ("url", cloud.url.as_str()),
            ("public_key", &cloud.public_key),
            ("private_key", &cloud.private_key),
            ("region", cloud.region),
            ("project_id", cloud.project_id),
        ];
        self.summary.insert("ucloud".into(), Value::from_iter(access));
        let mut table = Table::from_iter([("platform", "ucloud")].into_iter().chain(access));
        table.extend([("zone", value(cloud.zone)), ("quota_cpus", value(64)), ("quota_memory", value("256GiB"))]);
        self.profiles["ucloud"] = Item::Table(table);
    }

    /// Writes their profiles at once, since the zones read them when they start.
    pub fn add_zone_engines(&mut self, engines: &[Access]) -> Result<(), Error> {
        for (region, access) in REGIONS.into_iter().zip(engines) {
            let engine = self.engine(&engine_profile(region), &format!("{ZONES}/{region}-ca.pem"), access)?;
            self.zone_engines.push(engine);
        }
        self.write_profiles()
    }

    /// The root comes first, and has the profile that is named after the part.
    pub fn add_zones(&mut self, zones: &[Zone]) {
        let Some((root, children)) = zones.split_first() else { return };
        let mut summary = root.summary();
        for (child, engine) in children.iter().zip(&self.zone_engines) {
            summary["children"][child.name] = child.summary();
            summary["children"][child.name]["engine"] = engine.clone();
        }
        self.summary.insert(ZONES.into(), summary);
        for (name, zone) in [(ZONES, root)].into_iter().chain(children.iter().map(|child| (child.name, child))) {
            self.profiles[name] =
                Item::Table(Table::from_iter([("platform", "zone"), ("url", &zone.url), ("token", &zone.token)]));
        }
    }

    pub fn publish(mut self, control: &Address, fabric: Option<&Value>) -> Result<(), Error> {
        self.summary.extend(fabric.map(|fabric| ("fabric".to_owned(), fabric.clone())));
        self.write_profiles()?;
        self.folder.write(SUMMARY, &format!("{:#}\n", Value::from(self.summary)))?;
        self.folder.write(CONTROL, &format!("{:#}\n", json!(control)))
    }

    /// Writes an engine's certificate and notes its profile. Returns its part of the summary.
    fn engine(&mut self, profile: &str, ca_name: &str, ovirt: &Access) -> Result<Value, Error> {
        self.folder.write(ca_name, &ovirt.ca_pem)?;
        let ca_file = self.folder.path().join(ca_name).display().to_string();
        let access =
            [("url", &ovirt.url), ("username", &ovirt.username), ("password", &ovirt.password), ("ca_file", &ca_file)];
        let mut table = Table::from_iter([("platform", "ovirt")]);
        table.extend(access);
        self.profiles[profile] = Item::Table(table);
        Ok(Value::from_iter(access.map(|(key, text)| (key, text.as_str()))))
    }

    fn write_profiles(&self) -> Result<(), Error> {
        let mut profiles = self.profiles.clone();
        profiles.set_implicit(true);
        let default = Folder::DEFAULT_PROFILES.into_iter().find(|name| profiles.contains_key(name));
        let config = default
            .map(|name| ("default_profile", value(name)))
            .into_iter()
            .chain([("profiles", Item::Table(profiles))]);
        self.folder.write(CONFIG, &DocumentMut::from(Table::from_iter(config)).to_string())
    }
}
