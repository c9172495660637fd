"""Goes from an image file to a template and a VM on an external network, with oVirt's SDK and imageio client."""

import os
import shutil
import ssl
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlparse

import ovirtsdk4 as sdk
from ovirt_imageio import client as imageio
from ovirtsdk4 import types
from sdk_lifecycle import eventually, reach, refusal, when_unlocked

CA_FILE = os.environ["OVIRT_CAFILE"]
IMAGE = b"glebe" * 100_000 + bytes(3 * 2**20 - 500_004) + b"tail"


def transfer(system, disk, direction, move):
    """Run `move` on the URL of a transfer of `disk`, and see the transfer through."""
    transfers = system.image_transfers_service()
    wanted = types.ImageTransfer(disk=types.Disk(id=disk.id), direction=direction, format=types.DiskFormat.RAW)
    service = transfers.image_transfer_service(when_unlocked(lambda: transfers.add(wanted)).id)
    opened = eventually(service.get, lambda seen: seen.phase == types.ImageTransferPhase.TRANSFERRING)
    assert opened.image.id == disk.id
    move(opened.transfer_url)
    service.finalize()
    eventually(service.get, lambda seen: seen.phase == types.ImageTransferPhase.FINISHED_SUCCESS)


def put_with_client(url):
    """Upload with imageio's own client class, for a machine that lacks the QEMU tools of its `upload`."""
    with imageio.ImageioClient(url, cafile=CA_FILE) as image:
        assert image.size() == len(IMAGE)
        image.write(0, IMAGE)
        image.flush()


def check_download(url):
    with imageio.ImageioClient(url, cafile=CA_FILE) as image:
        assert [extent.zero for extent in image.extents()] == [False, True, False]
    parts = urlparse(url)
    connection = HTTPSConnection(parts.netloc, context=ssl.create_default_context(cafile=CA_FILE))
    connection.request("GET", parts.path)
    assert connection.getresponse().read() == IMAGE


def upload_image(system):
    Path("image.raw").write_bytes(IMAGE)
    domains = [types.StorageDomain(name="data1")]
    wanted = types.Disk(
        alias="image", format=types.DiskFormat.COW, provisioned_size=len(IMAGE), storage_domains=domains
    )
    disk = system.disks_service().add(wanted)
    has_qemu = shutil.which("qemu-img") and shutil.which("qemu-nbd")
    put = (lambda url: imageio.upload("image.raw", url, CA_FILE)) if has_qemu else put_with_client
    transfer(system, disk, types.ImageTransferDirection.UPLOAD, put)
    transfer(system, disk, types.ImageTransferDirection.DOWNLOAD, check_download)
    return disk


def add_vm(system, name, template):
    vms = system.vms_service()
    wanted = types.Vm(name=name, cluster=types.Cluster(name="Default"), template=template)
    service = vms.vm_service(when_unlocked(lambda: vms.add(wanted)).id)
    reach(service, types.VmStatus.DOWN)
    return service


def make_template(system, disk):
    source = add_vm(system, "source", types.Template(name="Blank"))
    attachment = types.DiskAttachment(disk=types.Disk(id=disk.id), interface=types.DiskInterface.VIRTIO, active=True)
    when_unlocked(lambda: source.disk_attachments_service().add(attachment))
    templates = system.templates_service()
    template = templates.add(types.Template(name="golden", vm=types.Vm(id=source.get().id)), seal=True)
    assert reach(templates.template_service(template.id), types.TemplateStatus.OK).version.version_number == 1
    return types.Template(id=template.id)


def make_network(system):
    """Return the profile of a new external network that the cluster has."""
    [provider] = system.openstack_network_providers_service().list()
    assert provider.authentication_url.endswith("/v2.0") and provider.read_only is False
    external = types.OpenStackNetworkProvider(id=provider.id)
    wanted = types.Network(name="blue", data_center=types.DataCenter(name="Default"), external_provider=external)
    network = system.networks_service().add(wanted)
    assert network.external_provider.id == provider.id and network.usages == [types.NetworkUsage.VM]
    [cluster] = system.clusters_service().list(search="name=Default")
    attached = system.clusters_service().cluster_service(cluster.id).networks_service()
    assert "required" in str(refusal(lambda: attached.add(types.Network(id=network.id))))
    assert attached.add(types.Network(id=network.id, required=False)).required is False
    [profile] = system.networks_service().network_service(network.id).vnic_profiles_service().list()
    return types.VnicProfile(id=profile.id)


def group(system, vm):
    groups = system.clusters_service().cluster_service(vm.cluster.id).affinity_groups_service()
    rule = types.AffinityRule(enabled=True, positive=False, enforcing=True)
    service = groups.group_service(groups.add(types.AffinityGroup(name="apart", priority=2.5, vms_rule=rule)).id)
    service.vms_service().add(types.Vm(id=vm.id))
    seen = service.get()
    assert (seen.priority, seen.vms_rule.enforcing, [member.id for member in seen.vms]) == (2.5, True, [vm.id])


def main():
    credentials = {"username": os.environ["OVIRT_USERNAME"], "password": os.environ["OVIRT_PASSWORD"]}
    with sdk.Connection(url=os.environ["OVIRT_URL"], ca_file=CA_FILE, **credentials) as connection:
        system = connection.system_service()
        vm = add_vm(system, "sdk2", make_template(system, upload_image(system)))
        vm.nics_service().add(types.Nic(name="nic1", vnic_profile=make_network(system)))
        group(system, vm.get())
        when_unlocked(vm.start)
        reach(vm, types.VmStatus.UP)
        snapshots = vm.snapshots_service()
        snapshot = snapshots.snapshot_service(snapshots.add(types.Snapshot(description="first")).id)
        taken = eventually(snapshot.get, lambda seen: seen.snapshot_status == types.SnapshotStatus.OK)
        assert taken.persist_memorystate and taken.date is not None
        assert [disk.alias for disk in snapshot.disks_service().list()] == ["image"]


if __name__ == "__main__":
    main()
