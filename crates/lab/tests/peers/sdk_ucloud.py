"""Takes a host, a disk, an EIP and a firewall through their lives with UCloud's official Python SDK."""

import logging
import os

from sdk_lifecycle import eventually
from ucloud.client import Client
from ucloud.core.exc import RetCodeException

ZONE = {"Zone": "cn-bj2-02"}


def connect(**overrides):
    settings = {key: os.environ[key.upper()] for key in ("base_url", "public_key", "private_key", "region")}
    return Client(settings | {"project_id": "org-lab", "max_retries": 0, "log_level": logging.CRITICAL} | overrides)


def refusal(call, request):
    """Return the RetCode with which `request` is refused."""
    try:
        call(request)
    except RetCodeException as error:
        return error.code
    raise AssertionError(f"the cloud accepted {request}")


def await_host(client, host, state):
    def read():
        return client.uhost().describe_uhost_instance({"UHostIds": [host]})["UHostSet"]

    return eventually(read, lambda found: found and found[0]["State"] == state)[0]


def await_disk(client, disk, status):
    def read():
        return client.udisk().describe_udisk({"UDiskId": disk})["DataSet"]

    return eventually(read, lambda found: found and found[0]["Status"] == status)[0]


def create_host(client):
    images = client.uhost().describe_image(ZONE | {"ImageType": "Custom"})["ImageSet"]
    [image] = [image["ImageId"] for image in images if image["ImageName"] == "debian12"]
    request = {"ImageId": image, "Name": "sdk1", "LoginMode": "Password", "Password": "UCloud.cn", "CPU": 2}
    request |= ZONE | {"Memory": 2048, "Disks": [{"IsBoot": "True", "Type": "CLOUD_SSD", "Size": 20}]}
    assert refusal(client.uhost().create_uhost_instance, request | {"CPU": 3}) == 8044
    [host] = client.uhost().create_uhost_instance(request)["UHostIds"]
    seen = await_host(client, host, "Running")
    assert (seen["CPU"], seen["Memory"], seen["ChargeType"], seen["Tag"]) == (2, 2048, "Month", "Default")
    assert seen["ImageId"] == seen["DiskSet"][0]["DiskId"] and seen["BasicImageId"] != image
    return host


def use_disk(client, host):
    disks = client.udisk()
    [disk] = disks.create_udisk(ZONE | {"Name": "tables", "Size": 5, "DiskType": "SSDDataDisk"})["UDiskId"]
    this = ZONE | {"UDiskId": disk}
    await_disk(client, disk, "Available")
    disks.resize_udisk(this | {"Size": 10})
    disks.rename_udisk(this | {"UDiskName": "tables-2"})
    disks.attach_udisk(this | {"UHostId": host})
    seen = await_disk(client, disk, "InUse")
    assert (seen["Name"], seen["Size"], seen["DiskType"], seen["UHostId"]) == ("tables-2", 10, "SSDDataDisk", host)
    assert refusal(disks.delete_udisk, this) == 17057
    disks.detach_udisk(this | {"UHostId": host})
    await_disk(client, disk, "Available")
    disks.delete_udisk(this)
    assert refusal(disks.delete_udisk, this) == 17041


def use_eip(client, host):
    unet = client.unet()
    [made] = unet.allocate_eip({"OperatorName": "Bgp", "Bandwidth": 2, "Name": "front"})["EIPSet"]
    this = {"EIPId": made["EIPId"]}
    binding = this | {"ResourceType": "uhost", "ResourceId": host}
    unet.bind_eip(binding)
    unet.modify_eip_bandwidth(this | {"Bandwidth": 5})
    [seen] = eventually(lambda: unet.describe_eip({"EIPIds": [made["EIPId"]]})["EIPSet"], bool)
    assert (seen["Status"], seen["Bandwidth"], seen["Resource"]["ResourceID"]) == ("used", 5, host)
    assert made["EIPAddr"][0]["IP"] in [each["IP"] for each in await_host(client, host, "Running")["IPSet"]]
    assert refusal(unet.release_eip, this) == 4212
    unet.un_bind_eip(binding)
    unet.release_eip(this)
    assert refusal(unet.release_eip, this) == 8039


def guard(client, host):
    unet = client.unet()
    firewall = unet.create_firewall({"Name": "ssh", "Rule": ["TCP|22|0.0.0.0/0|ACCEPT|HIGH"]})["FWId"]
    unet.grant_firewall({"FWId": firewall, "ResourceType": "uhost", "ResourceId": host})
    unet.update_firewall({"FWId": firewall, "Rule": ["ICMP||10.0.0.0/8|DROP|LOW|quiet"]})
    [seen] = eventually(lambda: unet.describe_firewall({"ResourceType": "uhost", "ResourceId": host})["DataSet"], bool)
    assert (seen["FWId"], seen["Rule"][0]["RuleAction"], seen["Rule"][0]["Remark"]) == (firewall, "DROP", "quiet")
    assert refusal(unet.delete_firewall, {"FWId": firewall}) == 4361
    return firewall


def resize_and_remove(client, host):
    hosts, this = client.uhost(), {"UHostId": host}
    assert refusal(hosts.resize_uhost_instance, this | {"CPU": 4}) == 8010
    assert refusal(hosts.terminate_uhost_instance, this) == 8856
    hosts.stop_uhost_instance(this)
    await_host(client, host, "Stopped")
    hosts.resize_uhost_instance(this | {"CPU": 4})
    hosts.start_uhost_instance(this)
    assert await_host(client, host, "Running")["CPU"] == 4
    hosts.reboot_uhost_instance(this)
    await_host(client, host, "Running")
    hosts.poweroff_uhost_instance(this)
    await_host(client, host, "Stopped")
    hosts.terminate_uhost_instance(this)
    assert hosts.describe_uhost_instance({"UHostIds": [host]})["TotalCount"] == 0


def main():
    assert refusal(connect(private_key="wrong").uhost().describe_uhost_instance, {}) == 171
    client = connect()
    host = create_host(client)
    use_disk(client, host)
    use_eip(client, host)
    firewall = guard(client, host)
    resize_and_remove(client, host)
    client.unet().delete_firewall({"FWId": firewall})


if __name__ == "__main__":
    main()
