//! What the account has from the start: its project, zones and images, and each region's defaults.

use serde_json::json;

use super::call::{Action, Call, Result};
use super::model::World;
use super::{firewalls, hosts, vpcs};

pub const PROJECT: &str = "org-lab";

/// Each with its region.
pub const ZONES: [(&str, &str); 5] = [
    ("cn-bj2", "cn-bj2-02"),
    ("cn-bj2", "cn-bj2-03"),
    ("cn-sh2", "cn-sh2-01"),
    ("cn-sh2", "cn-sh2-02"),
    ("hk", "hk-02"),
];

pub struct Image {
    key: &'static str,
    pub name: &'static str,
    /// A host of a custom image tells only of the image beneath that.
    base: Option<&'static str>,
    pub has_cloud_init: bool,
    pub installs: bool,
}

pub const IMAGE_SIZE: u64 = 20;

pub static IMAGES: [Image; 4] = [
    Image { key: "cent", name: "CentOS 6.10 64位", base: None, has_cloud_init: false, installs: true },
    Image { key: "base", name: "Debian 12.7 64位", base: None, has_cloud_init: true, installs: true },
    Image { key: "own", name: "debian12", base: Some("base"), has_cloud_init: true, installs: true },
    Image { key: "bad", name: "broken", base: Some("base"), has_cloud_init: true, installs: false },
];

impl Image {
    pub fn id(&self, zone: &str) -> String {
        format!("uimage-{}{}", self.key, zone.replace('-', ""))
    }

    pub fn basic(&self) -> &Self {
        IMAGES.iter().find(|image| Some(image.key) == self.base).unwrap_or(self)
    }
}

pub const ACTIONS: &[Action] = &[("GetRegion", "", regions), ("GetProjectList", "", projects)];
pub const REGIONAL: &[Action] = &[("DescribeImage", "ImageId ImageType OsType Offset Limit", images)];

fn regions(_: &mut World, _: &Call) -> Result {
    let rows = ZONES.map(|(region, zone)| json!({ "Region": region, "Zone": zone, "IsDefault": zone == ZONES[0].1 }));
    Ok(json!({ "Regions": rows }))
}

fn projects(_: &mut World, _: &Call) -> Result {
    Ok(
        json!({ "ProjectCount": 1, "ProjectSet": [{ "ProjectId": PROJECT, "ProjectName": "Default", "IsDefault": true }] }),
    )
}

fn images(_: &mut World, call: &Call) -> Result {
    let kind = |image: &Image| if image.base.is_some() { "Custom" } else { "Base" };
    let zones = ZONES.into_iter().filter(|&(region, zone)| region == call.region() && call.admits("Zone", zone));
    let all = zones.flat_map(|(_, zone)| IMAGES.iter().zip(0_u64..).map(move |(image, age)| (zone, image, age)));
    let wanted = all.filter(|(zone, image, _)| {
        call.admits("ImageId", &image.id(zone))
            && call.admits("ImageType", kind(image))
            && call.admits("OsType", "Linux")
    });
    call.page("ImageSet", wanted, |(zone, image, age)| {
        json!({
            "ImageId": image.id(zone), "ImageName": image.name, "Zone": zone, "OsType": "Linux", "OsName": image.basic().name,
            "ImageType": kind(image), "ImageSize": IMAGE_SIZE, "ImageDescription": "", "State": "Available",
            "CreateTime": 1_700_000_000 + age, "Features": Vec::from_iter(image.has_cloud_init.then_some("CloudInit")),
        })
    })
}

impl World {
    pub fn seed(&mut self, vms: usize) -> Result<()> {
        let call =
            |pairs: &[(&str, &str)]| Call(pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect());
        for (region, start) in [("cn-bj2", "10.9.0.0"), ("cn-sh2", "10.23.0.0"), ("hk", "10.7.0.0")] {
            let (here, range) = (("Region", region), format!("{start}/16"));
            let made = vpcs::create(self, &call(&[here, ("Name", "DefaultVPC"), ("Network.0", &range)]))?;
            let vpc = ("VPCId", made["VPCId"].as_str().unwrap_or_default());
            vpcs::create_subnet(
                self,
                &call(&[here, vpc, ("SubnetName", "DefaultNetwork"), ("Subnet", start), ("Netmask", "16")]),
            )?;
            let rules = ["22", "3389", "80", "443"].map(|port| format!("TCP|{port}|0.0.0.0/0|ACCEPT|HIGH"));
            let names = ["Rule.0", "Rule.1", "Rule.2", "Rule.3"];
            let rules = names.into_iter().zip(rules.iter().map(String::as_str));
            firewalls::create(self, &call(&rules.chain([here, ("Name", "Web推荐")]).collect::<Vec<_>>()))?;
        }
        self.firewalls.items.iter_mut().for_each(|firewall| firewall.own.kind = "recommend web");
        let ((region, zone), image) = (ZONES[0], IMAGES[2].id(ZONES[0].1));
        let place = [("Region", region), ("Zone", zone), ("ImageId", &image), ("LoginMode", "ImagePasswd")];
        let disk = [("Disks.0.IsBoot", "True"), ("Disks.0.Type", "CLOUD_SSD"), ("Disks.0.Size", "20")];
        for number in 1..=vms {
            let name = format!("vm{number:04}");
            hosts::create(
                self,
                &call(&[&place[..], &disk, &[("Name", &name), ("CPU", "1"), ("Memory", "1024")]].concat()),
            )?;
        }
        self.settle();
        self.purchases.clear();
        self.boots.clear();
        Ok(())
    }
}
