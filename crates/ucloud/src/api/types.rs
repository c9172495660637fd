//! Generated from `models/ucloud.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! The objects of UCloud. Any field may be absent.

use serde::{Deserialize, Serialize};

use super::wire;

/// A reply that holds only its envelope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Done {}

/// Every zone of every region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ZoneList {
    #[serde(rename = "Regions", skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Zone>,
}

/// An availability zone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Zone {
    #[serde(rename = "Region", skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    #[serde(rename = "Zone", skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
}

/// The account's projects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectList {
    #[serde(rename = "ProjectSet", skip_serializing_if = "Vec::is_empty")]
    pub project_set: Vec<Project>,
}

/// What resources belong to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    #[serde(rename = "ProjectId", skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    #[serde(rename = "ProjectName", skip_serializing_if = "Option::is_none")]
    pub project_name: Option<String>,
    #[serde(rename = "IsDefault", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub is_default: Option<bool>,
}

/// What a host is made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Image {
    #[serde(rename = "ImageId", skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    #[serde(rename = "ImageName", skip_serializing_if = "Option::is_none")]
    pub image_name: Option<String>,
    #[serde(rename = "Zone", skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    #[serde(rename = "ImageType", skip_serializing_if = "Option::is_none")]
    pub image_type: Option<String>,
    #[serde(rename = "OsType", skip_serializing_if = "Option::is_none")]
    pub os_type: Option<String>,
    #[serde(rename = "OsName", skip_serializing_if = "Option::is_none")]
    pub os_name: Option<String>,
    #[serde(rename = "ImageSize", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub image_size: Option<u64>,
    #[serde(rename = "CreateTime", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub create_time: Option<u64>,
    #[serde(rename = "State", skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(rename = "Features", skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
}

/// A VM. Its state is empty when UCloud's own look-up of it timed out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    #[serde(rename = "UHostId", skip_serializing_if = "Option::is_none")]
    pub uhost_id: Option<String>,
    #[serde(rename = "Zone", skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "Remark", skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(rename = "State", skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(rename = "CPU", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub cpu: Option<u64>,
    #[serde(rename = "Memory", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
    #[serde(rename = "MachineType", skip_serializing_if = "Option::is_none")]
    pub machine_type: Option<String>,
    #[serde(rename = "ChargeType", skip_serializing_if = "Option::is_none")]
    pub charge_type: Option<String>,
    #[serde(rename = "DiskSet", skip_serializing_if = "Vec::is_empty")]
    pub disk_set: Vec<HostDisk>,
    #[serde(rename = "IPSet", skip_serializing_if = "Vec::is_empty")]
    pub ip_set: Vec<HostAddress>,
}

/// A disk as its host shows it. Only a cloud disk has a name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostDisk {
    #[serde(rename = "DiskId", skip_serializing_if = "Option::is_none")]
    pub disk_id: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Drive", skip_serializing_if = "Option::is_none")]
    pub drive: Option<String>,
    #[serde(rename = "DiskType", skip_serializing_if = "Option::is_none")]
    pub disk_type: Option<String>,
    #[serde(rename = "IsBoot", skip_serializing_if = "Option::is_none")]
    pub is_boot: Option<String>,
    #[serde(rename = "Size", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

/// A private or a public address of a host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostAddress {
    #[serde(rename = "Type", skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(rename = "IP", skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    #[serde(rename = "SubnetId", skip_serializing_if = "Option::is_none")]
    pub subnet_id: Option<String>,
    #[serde(rename = "Mac", skip_serializing_if = "Option::is_none")]
    pub mac: Option<String>,
}

/// A host to buy. The password and the user data travel as base64.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewHost {
    #[serde(rename = "Zone", skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    #[serde(rename = "ImageId", skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "LoginMode", skip_serializing_if = "Option::is_none")]
    pub login_mode: Option<String>,
    #[serde(rename = "Password", skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    #[serde(rename = "KeyPairId", skip_serializing_if = "Option::is_none")]
    pub key_pair_id: Option<String>,
    #[serde(rename = "CPU", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub cpu: Option<u64>,
    #[serde(rename = "Memory", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
    #[serde(rename = "MachineType", skip_serializing_if = "Option::is_none")]
    pub machine_type: Option<String>,
    #[serde(rename = "ChargeType", skip_serializing_if = "Option::is_none")]
    pub charge_type: Option<String>,
    #[serde(rename = "Quantity", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub quantity: Option<u64>,
    #[serde(rename = "VPCId", skip_serializing_if = "Option::is_none")]
    pub vpc_id: Option<String>,
    #[serde(rename = "SubnetId", skip_serializing_if = "Option::is_none")]
    pub subnet_id: Option<String>,
    #[serde(rename = "PrivateIp", skip_serializing_if = "Vec::is_empty")]
    pub private_ip: Vec<String>,
    #[serde(rename = "SecurityGroupId", skip_serializing_if = "Option::is_none")]
    pub security_group_id: Option<String>,
    #[serde(rename = "UserData", skip_serializing_if = "Option::is_none")]
    pub user_data: Option<String>,
    #[serde(rename = "Disks", skip_serializing_if = "Vec::is_empty")]
    pub disks: Vec<NewHostDisk>,
}

impl std::fmt::Debug for NewHost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NewHost").finish_non_exhaustive()
    }
}

/// A disk that comes with a new host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewHostDisk {
    #[serde(rename = "IsBoot", skip_serializing_if = "Option::is_none")]
    pub is_boot: Option<String>,
    #[serde(rename = "Type", skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(rename = "Size", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

/// The hosts that were bought.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostIds {
    #[serde(rename = "UHostIds", skip_serializing_if = "Vec::is_empty")]
    pub uhost_ids: Vec<String>,
}

/// What growing an attached disk takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Growth {
    #[serde(rename = "NeedRestart", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub need_restart: Option<bool>,
}

/// A cloud disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    #[serde(rename = "UDiskId", skip_serializing_if = "Option::is_none")]
    pub udisk_id: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Zone", skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    #[serde(rename = "Size", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(rename = "Status", skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(rename = "DiskType", skip_serializing_if = "Option::is_none")]
    pub disk_type: Option<String>,
    #[serde(rename = "IsBoot", skip_serializing_if = "Option::is_none")]
    pub is_boot: Option<String>,
    #[serde(rename = "UHostId", skip_serializing_if = "Option::is_none")]
    pub uhost_id: Option<String>,
    #[serde(rename = "UHostName", skip_serializing_if = "Option::is_none")]
    pub uhost_name: Option<String>,
    #[serde(rename = "HostId", skip_serializing_if = "Option::is_none")]
    pub host_id: Option<String>,
    #[serde(rename = "HostName", skip_serializing_if = "Option::is_none")]
    pub host_name: Option<String>,
}

/// The disks that were bought.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiskIds {
    #[serde(rename = "UDiskId", skip_serializing_if = "Vec::is_empty")]
    pub udisk_id: Vec<String>,
}

/// A private network. Its remark is never shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vpc {
    #[serde(rename = "VPCId", skip_serializing_if = "Option::is_none")]
    pub vpc_id: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "Network", skip_serializing_if = "Vec::is_empty")]
    pub network: Vec<String>,
}

/// A range of a VPC.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subnet {
    #[serde(rename = "SubnetId", skip_serializing_if = "Option::is_none")]
    pub subnet_id: Option<String>,
    #[serde(rename = "SubnetName", skip_serializing_if = "Option::is_none")]
    pub subnet_name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "Remark", skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(rename = "VPCId", skip_serializing_if = "Option::is_none")]
    pub vpc_id: Option<String>,
    #[serde(rename = "VPCName", skip_serializing_if = "Option::is_none")]
    pub vpc_name: Option<String>,
    #[serde(rename = "Subnet", skip_serializing_if = "Option::is_none")]
    pub subnet: Option<String>,
    #[serde(rename = "Netmask", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub netmask: Option<u64>,
    #[serde(rename = "Gateway", skip_serializing_if = "Option::is_none")]
    pub gateway: Option<String>,
}

/// Rules for the traffic that reaches hosts from the internet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Firewall {
    #[serde(rename = "FWId", skip_serializing_if = "Option::is_none")]
    pub fw_id: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "Remark", skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(rename = "ResourceCount", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub resource_count: Option<u64>,
    #[serde(rename = "Rule", skip_serializing_if = "Vec::is_empty")]
    pub rule: Vec<FirewallRule>,
}

/// One of those rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FirewallRule {
    #[serde(rename = "ProtocolType", skip_serializing_if = "Option::is_none")]
    pub protocol_type: Option<String>,
    #[serde(rename = "DstPort", skip_serializing_if = "Option::is_none")]
    pub dst_port: Option<String>,
    #[serde(rename = "SrcIP", skip_serializing_if = "Option::is_none")]
    pub src_ip: Option<String>,
    #[serde(rename = "RuleAction", skip_serializing_if = "Option::is_none")]
    pub rule_action: Option<String>,
    #[serde(rename = "Priority", skip_serializing_if = "Option::is_none")]
    pub priority: Option<String>,
    #[serde(rename = "Remark", skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// What a firewall guards, or what an EIP is bound to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    #[serde(rename = "ResourceID", skip_serializing_if = "Option::is_none")]
    pub resource_id: Option<String>,
    #[serde(rename = "ResourceType", skip_serializing_if = "Option::is_none")]
    pub resource_type: Option<String>,
}

/// A public address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Eip {
    #[serde(rename = "EIPId", skip_serializing_if = "Option::is_none")]
    pub eip_id: Option<String>,
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "Remark", skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    #[serde(rename = "EIPAddr", skip_serializing_if = "Vec::is_empty")]
    pub eip_addr: Vec<EipAddress>,
    #[serde(rename = "Bandwidth", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<u64>,
    #[serde(rename = "PayMode", skip_serializing_if = "Option::is_none")]
    pub pay_mode: Option<String>,
    #[serde(rename = "ChargeType", skip_serializing_if = "Option::is_none")]
    pub charge_type: Option<String>,
    #[serde(rename = "Resource", skip_serializing_if = "Option::is_none")]
    pub resource: Option<Resource>,
}

/// An EIP's address and its line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EipAddress {
    #[serde(rename = "IP", skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
    #[serde(rename = "OperatorName", skip_serializing_if = "Option::is_none")]
    pub operator_name: Option<String>,
}

/// The EIPs that were bought.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewEips {
    #[serde(rename = "EIPSet", skip_serializing_if = "Vec::is_empty")]
    pub eip_set: Vec<Eip>,
}

/// A private link between two regions, which come in either order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Udpn {
    #[serde(rename = "UDPNId", skip_serializing_if = "Option::is_none")]
    pub udpn_id: Option<String>,
    #[serde(rename = "Peer1", skip_serializing_if = "Option::is_none")]
    pub peer1: Option<String>,
    #[serde(rename = "Peer2", skip_serializing_if = "Option::is_none")]
    pub peer2: Option<String>,
    #[serde(rename = "Bandwidth", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<u64>,
    #[serde(rename = "ChargeType", skip_serializing_if = "Option::is_none")]
    pub charge_type: Option<String>,
}

/// Labels to write. One that is empty stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    #[serde(rename = "Name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "Tag", skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(rename = "Remark", skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// How something is paid for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    #[serde(rename = "ChargeType", skip_serializing_if = "Option::is_none")]
    pub charge_type: Option<String>,
    #[serde(rename = "Quantity", with = "wire::scalar", skip_serializing_if = "Option::is_none")]
    pub quantity: Option<u64>,
}
