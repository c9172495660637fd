//! Generated from `models/ucloud.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! The requests of UCloud, as values. The type of each says whether it may be repeated.

use super::types::*;
use super::wire::{Operation, Recoverable, Safe};

/// `GetRegion`
pub fn get_zones() -> Operation<ZoneList, Safe> {
    Operation::new("GetRegion")
}

/// `GetProjectList`
pub fn get_projects() -> Operation<ProjectList, Safe> {
    Operation::new("GetProjectList")
}

/// The options of [`list_images`].
#[derive(Clone, Debug, Default)]
pub struct ListImagesQuery {
    pub image_id: Option<String>,
}

/// `DescribeImage`
pub fn list_images(query: ListImagesQuery) -> Operation<Vec<Image>, Safe> {
    Operation::new("DescribeImage")
        .page(&["ImageSet", "ImageId", "Zone"])
        .gone(&[8956])
        .query("ImageId", query.image_id)
}

/// `DescribeUHostInstance`
///
/// Without ids it lists all. It cannot filter by name.
pub fn list_hosts(uhost_ids: &[String]) -> Operation<Vec<Host>, Safe> {
    Operation::new("DescribeUHostInstance").page(&["UHostSet", "UHostId"]).query("UHostIds", uhost_ids)
}

/// `CreateUHostInstance`
///
/// The host boots at once.
pub fn create_host(body: &NewHost) -> Operation<HostIds, Recoverable> {
    Operation::new("CreateUHostInstance").body(body)
}

/// `ModifyUHostInstanceName`
pub fn rename_host(uhost_id: &str, name: &str) -> Operation<Done, Safe> {
    Operation::new("ModifyUHostInstanceName").gone(&[8039]).query("UHostId", uhost_id).query("Name", name)
}

/// `ModifyUHostInstanceTag`
pub fn tag_host(uhost_id: &str, tag: &str) -> Operation<Done, Safe> {
    Operation::new("ModifyUHostInstanceTag").gone(&[8039]).query("UHostId", uhost_id).query("Tag", tag)
}

/// `ModifyUHostInstanceRemark`
pub fn remark_host(uhost_id: &str, remark: &str) -> Operation<Done, Safe> {
    Operation::new("ModifyUHostInstanceRemark").gone(&[8039]).query("UHostId", uhost_id).query("Remark", remark)
}

/// `StartUHostInstance`
pub fn start_host(uhost_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("StartUHostInstance").busy(&[8034, 8035, 8905, 8980]).gone(&[8039]).query("UHostId", uhost_id)
}

/// `StopUHostInstance`
pub fn stop_host(uhost_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("StopUHostInstance").busy(&[8034, 8035, 8905, 8980]).gone(&[8039]).query("UHostId", uhost_id)
}

/// `PoweroffUHostInstance`
pub fn power_off_host(uhost_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("PoweroffUHostInstance").busy(&[8034, 8035, 8905, 8980]).gone(&[8039]).query("UHostId", uhost_id)
}

/// `ResizeUHostInstance`
///
/// The host must be stopped.
pub fn resize_host(uhost_id: &str, cpu: u64, memory: u64) -> Operation<Done, Recoverable> {
    Operation::new("ResizeUHostInstance")
        .busy(&[8034, 8035, 8905, 8980])
        .gone(&[8039])
        .query("UHostId", uhost_id)
        .query("CPU", cpu)
        .query("Memory", memory)
}

/// `TerminateUHostInstance`
///
/// The host must be stopped. Its EIPs are unbound and kept.
pub fn terminate_host(uhost_id: &str, release_udisk: bool) -> Operation<Done, Recoverable> {
    Operation::new("TerminateUHostInstance")
        .busy(&[8034, 8035, 8905, 8980])
        .gone(&[8039])
        .query("UHostId", uhost_id)
        .query("ReleaseUDisk", release_udisk)
}

/// The options of [`list_disks`].
#[derive(Clone, Debug, Default)]
pub struct ListDisksQuery {
    pub udisk_id: Option<String>,
}

/// `DescribeUDisk`
///
/// Version 1 of its protocol names the kinds of disks as hosts do.
pub fn list_disks(query: ListDisksQuery) -> Operation<Vec<Disk>, Safe> {
    Operation::new("DescribeUDisk")
        .page(&["DataSet", "UDiskId"])
        .gone(&[17041])
        .query("ProtocolVersion", "1")
        .query("UDiskId", query.udisk_id)
}

/// `CreateUDisk`
pub fn create_disk(zone: &str, name: &str, size: u64, disk_type: &str) -> Operation<DiskIds, Recoverable> {
    Operation::new("CreateUDisk")
        .query("ChargeType", "Dynamic")
        .query("Zone", zone)
        .query("Name", name)
        .query("Size", size)
        .query("DiskType", disk_type)
}

/// `AttachUDisk`
pub fn attach_disk(zone: &str, udisk_id: &str, uhost_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("AttachUDisk")
        .busy(&[8905, 17026, 17056, 17061, 17085, 17086, 17101])
        .query("MultiAttach", "No")
        .query("Zone", zone)
        .query("UDiskId", udisk_id)
        .query("UHostId", uhost_id)
}

/// `DetachUDisk`
pub fn detach_disk(zone: &str, udisk_id: &str, uhost_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("DetachUDisk")
        .busy(&[17026, 17056, 17061, 17085, 17086, 17101])
        .query("Zone", zone)
        .query("UDiskId", udisk_id)
        .query("UHostId", uhost_id)
}

/// `RenameUDisk`
pub fn rename_disk(zone: &str, udisk_id: &str, udisk_name: &str) -> Operation<Done, Safe> {
    Operation::new("RenameUDisk")
        .busy(&[17026, 17056, 17061, 17101])
        .gone(&[17041])
        .query("Zone", zone)
        .query("UDiskId", udisk_id)
        .query("UDiskName", udisk_name)
}

/// `ResizeUDisk`
pub fn grow_disk(zone: &str, udisk_id: &str, size: u64) -> Operation<Done, Recoverable> {
    Operation::new("ResizeUDisk")
        .busy(&[17061, 17085, 17086])
        .gone(&[17041])
        .query("Zone", zone)
        .query("UDiskId", udisk_id)
        .query("Size", size)
}

/// `ResizeAttachedDisk`
pub fn grow_attached_disk(zone: &str, uhost_id: &str, disk_id: &str, disk_space: u64) -> Operation<Done, Recoverable> {
    Operation::new("ResizeAttachedDisk")
        .busy(&[8035, 8905, 8980, 17026, 17056, 17085, 17086, 17101])
        .query("Zone", zone)
        .query("UHostId", uhost_id)
        .query("DiskId", disk_id)
        .query("DiskSpace", disk_space)
}

/// `ResizeAttachedDisk`
///
/// It only tells what would happen.
pub fn try_growing_attached_disk(
    zone: &str,
    uhost_id: &str,
    disk_id: &str,
    disk_space: u64,
) -> Operation<Growth, Safe> {
    Operation::new("ResizeAttachedDisk")
        .busy(&[8035, 8905, 8980, 17026, 17056, 17085, 17086, 17101])
        .query("DryRun", "true")
        .query("Zone", zone)
        .query("UHostId", uhost_id)
        .query("DiskId", disk_id)
        .query("DiskSpace", disk_space)
}

/// `DeleteUDisk`
pub fn delete_disk(zone: &str, udisk_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("DeleteUDisk")
        .busy(&[17061, 17085, 17086])
        .gone(&[17041])
        .query("Zone", zone)
        .query("UDiskId", udisk_id)
}

/// `DescribeVPC`
pub fn list_vpcs(vpc_ids: &[String]) -> Operation<Vec<Vpc>, Safe> {
    Operation::new("DescribeVPC").page(&["DataSet", "VPCId"]).gone(&[4210]).query("VPCIds", vpc_ids)
}

/// `CreateVPC`
pub fn create_vpc(network: &[String], body: &Labels) -> Operation<Vpc, Recoverable> {
    Operation::new("CreateVPC").query("Network", network).body(body)
}

/// `AddVPCNetwork`
pub fn add_vpc_ranges(vpc_id: &str, network: &[String]) -> Operation<Done, Recoverable> {
    Operation::new("AddVPCNetwork").query("VPCId", vpc_id).query("Network", network)
}

/// `UpdateVPCNetwork`
///
/// It removes the others.
pub fn keep_vpc_ranges(vpc_id: &str, network: &[String]) -> Operation<Done, Recoverable> {
    Operation::new("UpdateVPCNetwork").query("VPCId", vpc_id).query("Network", network)
}

/// `DeleteVPC`
pub fn delete_vpc(vpc_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("DeleteVPC").gone(&[4210]).query("VPCId", vpc_id)
}

/// `DescribeSubnet`
pub fn list_subnets(subnet_ids: &[String]) -> Operation<Vec<Subnet>, Safe> {
    Operation::new("DescribeSubnet").page(&["DataSet", "SubnetId"]).gone(&[4210]).query("SubnetIds", subnet_ids)
}

/// `CreateSubnet`
pub fn create_subnet(
    vpc_id: &str,
    subnet: &str,
    netmask: u64,
    subnet_name: &str,
    body: &Labels,
) -> Operation<Subnet, Recoverable> {
    Operation::new("CreateSubnet")
        .query("VPCId", vpc_id)
        .query("Subnet", subnet)
        .query("Netmask", netmask)
        .query("SubnetName", subnet_name)
        .body(body)
}

/// `UpdateSubnetAttribute`
///
/// The remark cannot change.
pub fn relabel_subnet(subnet_id: &str, body: &Labels) -> Operation<Done, Recoverable> {
    Operation::new("UpdateSubnetAttribute").query("SubnetId", subnet_id).body(body)
}

/// `DeleteSubnet`
///
/// It is refused for a while after its last host has gone.
pub fn delete_subnet(subnet_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("DeleteSubnet").busy(&[4411]).gone(&[4210]).query("SubnetId", subnet_id)
}

/// The options of [`list_firewalls`].
#[derive(Clone, Debug, Default)]
pub struct ListFirewallsQuery {
    pub fw_id: Option<String>,
}

/// `DescribeFirewall`
pub fn list_firewalls(query: ListFirewallsQuery) -> Operation<Vec<Firewall>, Safe> {
    Operation::new("DescribeFirewall").page(&["DataSet", "FWId"]).gone(&[4600, 54002]).query("FWId", query.fw_id)
}

/// `DescribeFirewall`
pub fn list_firewalls_of_host(resource_id: &str) -> Operation<Vec<Firewall>, Safe> {
    Operation::new("DescribeFirewall")
        .page(&["DataSet", "FWId"])
        .gone(&[54002])
        .query("ResourceType", "uhost")
        .query("ResourceId", resource_id)
}

/// `DescribeFirewallResource`
pub fn list_guarded(fw_id: &str) -> Operation<Vec<Resource>, Safe> {
    Operation::new("DescribeFirewallResource")
        .page(&["ResourceSet", "ResourceID"])
        .gone(&[4600, 54002])
        .query("FWId", fw_id)
}

/// `CreateFirewall`
///
/// A rule is its protocol, ports, source, action, priority and remark, joined by `|`.
pub fn create_firewall(rule: &[String], body: &Labels) -> Operation<Firewall, Recoverable> {
    Operation::new("CreateFirewall").query("Rule", rule).body(body)
}

/// `UpdateFirewall`
pub fn replace_rules(fw_id: &str, rule: &[String]) -> Operation<Done, Recoverable> {
    Operation::new("UpdateFirewall").query("FWId", fw_id).query("Rule", rule)
}

/// `UpdateFirewallAttribute`
pub fn relabel_firewall(fw_id: &str, body: &Labels) -> Operation<Done, Recoverable> {
    Operation::new("UpdateFirewallAttribute").query("FWId", fw_id).body(body)
}

/// `GrantFirewall`
pub fn guard_host(fw_id: &str, resource_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("GrantFirewall").query("ResourceType", "uhost").query("FWId", fw_id).query("ResourceId", resource_id)
}

/// `DeleteFirewall`
pub fn delete_firewall(fw_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("DeleteFirewall").gone(&[4600, 54002]).query("FWId", fw_id)
}

/// `DescribeEIP`
pub fn list_eips(eip_ids: &[String]) -> Operation<Vec<Eip>, Safe> {
    Operation::new("DescribeEIP").page(&["EIPSet", "EIPId"]).query("EIPIds", eip_ids)
}

/// `AllocateEIP`
pub fn allocate_eip(
    name: &str,
    tag: &str,
    operator_name: &str,
    bandwidth: u64,
    pay_mode: &str,
    body: &Terms,
) -> Operation<NewEips, Recoverable> {
    Operation::new("AllocateEIP")
        .query("Name", name)
        .query("Tag", tag)
        .query("OperatorName", operator_name)
        .query("Bandwidth", bandwidth)
        .query("PayMode", pay_mode)
        .body(body)
}

/// `BindEIP`
pub fn bind_eip(eip_id: &str, resource_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("BindEIP").query("ResourceType", "uhost").query("EIPId", eip_id).query("ResourceId", resource_id)
}

/// `UnBindEIP`
pub fn unbind_eip(eip_id: &str, resource_type: &str, resource_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("UnBindEIP")
        .query("EIPId", eip_id)
        .query("ResourceType", resource_type)
        .query("ResourceId", resource_id)
}

/// `ModifyEIPBandwidth`
pub fn set_eip_bandwidth(eip_id: &str, bandwidth: u64) -> Operation<Done, Recoverable> {
    Operation::new("ModifyEIPBandwidth").query("EIPId", eip_id).query("Bandwidth", bandwidth)
}

/// `SetEIPPayMode`
pub fn set_eip_pay_mode(eip_id: &str, pay_mode: &str, bandwidth: u64) -> Operation<Done, Recoverable> {
    Operation::new("SetEIPPayMode").query("EIPId", eip_id).query("PayMode", pay_mode).query("Bandwidth", bandwidth)
}

/// `UpdateEIPAttribute`
pub fn relabel_eip(eip_id: &str, body: &Labels) -> Operation<Done, Recoverable> {
    Operation::new("UpdateEIPAttribute").query("EIPId", eip_id).body(body)
}

/// `ReleaseEIP`
pub fn release_eip(eip_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("ReleaseEIP").gone(&[8039]).query("EIPId", eip_id)
}

/// The options of [`list_udpns`].
#[derive(Clone, Debug, Default)]
pub struct ListUdpnsQuery {
    pub udpn_id: Option<String>,
}

/// `DescribeUDPN`
pub fn list_udpns(query: ListUdpnsQuery) -> Operation<Vec<Udpn>, Safe> {
    Operation::new("DescribeUDPN").page(&["DataSet", "UDPNId"]).query("UDPNId", query.udpn_id)
}

/// `AllocateUDPN`
///
/// It has no name, and nothing keeps a pair of regions from having several.
pub fn allocate_udpn(peer1: &str, peer2: &str, bandwidth: u64, body: &Terms) -> Operation<Udpn, Recoverable> {
    Operation::new("AllocateUDPN").query("Peer1", peer1).query("Peer2", peer2).query("Bandwidth", bandwidth).body(body)
}

/// `ModifyUDPNBandwidth`
pub fn set_udpn_bandwidth(udpn_id: &str, bandwidth: u64) -> Operation<Done, Recoverable> {
    Operation::new("ModifyUDPNBandwidth").query("UDPNId", udpn_id).query("Bandwidth", bandwidth)
}

/// `ReleaseUDPN`
pub fn release_udpn(udpn_id: &str) -> Operation<Done, Recoverable> {
    Operation::new("ReleaseUDPN").gone(&[4210]).query("UDPNId", udpn_id)
}
