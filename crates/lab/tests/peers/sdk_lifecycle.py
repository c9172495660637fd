"""Takes a VM through its life with oVirt's official Python SDK.

The SDK skips what it cannot parse, so every step asserts values.
"""

import os
import time

import ovirtsdk4 as sdk
from ovirtsdk4 import types

GIB = 2**30
DESCRIPTION = 'a <b> & "c"'


def eventually(read, accept):
    """Poll until `accept` likes what `read` returns, and return that."""
    deadline = time.monotonic() + 30
    while not accept(value := read()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def refusal(call):
    """Return the error with which the engine refuses `call`."""
    try:
        call()
    except sdk.Error as error:
        return error
    raise AssertionError("the engine accepted it")


def when_unlocked(call):
    """Repeat `call` while it loses against one of the engine's locks."""

    def attempt():
        try:
            return [call()]
        except sdk.Error as error:
            if not any(
                words in str(error) for words in ("try again", "being updated", "being transferred", "being created")
            ):
                raise
            return []

    return eventually(attempt, bool)[0]


def reach(service, status):
    return eventually(service.get, lambda entity: entity.status == status)


def create(system):
    request = types.Vm(
        name="sdk1",
        description=DESCRIPTION,
        cluster=types.Cluster(name="Default"),
        template=types.Template(name="debian12"),
        memory=2 * GIB,
        initialization=types.Initialization(host_name="sdk1.lab", root_password="s3cret"),
    )
    created = system.vms_service().add(request, clone=True)
    assert created.status == types.VmStatus.IMAGE_LOCKED
    service = system.vms_service().vm_service(created.id)
    vm = reach(service, types.VmStatus.DOWN)
    assert (vm.description, vm.memory, vm.memory_policy.max) == (
        DESCRIPTION,
        2 * GIB,
        8 * GIB,
    )
    assert vm.bios.type == types.BiosType.Q35_SEA_BIOS
    assert vm.os.boot.devices == [types.BootDevice.HD]
    assert vm.initialization.root_password == "******"
    assert abs(vm.creation_time.timestamp() - time.time()) < 600
    return service


def start_with_a_nic(system, service):
    profiles = system.vnic_profiles_service().list()
    profile = next(profile for profile in profiles if profile.name == "sdn1")
    nic = service.nics_service().add(types.Nic(name="nic1", vnic_profile=types.VnicProfile(id=profile.id)))
    assert (nic.plugged, nic.interface) == (True, types.NicInterface.VIRTIO)
    service.start()
    assert reach(service, types.VmStatus.UP).fqdn == "sdk1.lab"
    [device] = service.reported_devices_service().list()
    assert device.mac.address == nic.mac.address
    assert device.ips[0].version == types.IpVersion.V4
    assert device.ips[0].address.startswith("192.168.0.")


def change(system, service):
    assert when_unlocked(lambda: service.update(types.Vm(memory=3 * GIB))).memory == 3 * GIB
    service.update(types.Vm(cpu=types.Cpu(topology=types.CpuTopology(cores=2))), next_run=True)
    assert service.get().next_run_configuration_exists is True
    assert (
        service.get().cpu.topology.cores,
        service.get(next_run=True).cpu.topology.cores,
    ) == (1, 2)

    disk = types.Disk(
        alias="logs",
        provisioned_size=GIB,
        format=types.DiskFormat.COW,
        storage_domains=[types.StorageDomain(name="data2")],
    )
    attachment = types.DiskAttachment(disk=disk, interface=types.DiskInterface.VIRTIO, active=True)
    added = service.disk_attachments_service().add(attachment)
    reach(system.disks_service().disk_service(added.id), types.DiskStatus.OK)
    [vm] = system.vms_service().list(search="name=SDK* and status=up", follow="disk_attachments.disk")
    disks = {(each.disk.alias, each.disk.provisioned_size // GIB, each.active) for each in vm.disk_attachments}
    assert disks == {("boot", 10, True), ("data", 20, True), ("logs", 1, True)}


def remove(service):
    error = refusal(service.remove)
    assert (error.code, error.fault.detail) == (
        409,
        "[Cannot remove VM. VM is running.]",
    )
    assert "because the VM is in Up status" in refusal(service.start).fault.detail
    service.shutdown()
    assert eventually(service.get, lambda vm: not vm.next_run_configuration_exists).cpu.topology.cores == 2
    when_unlocked(service.remove)
    assert isinstance(refusal(service.get), sdk.NotFoundError)


def main():
    connection = sdk.Connection(
        url=os.environ["OVIRT_URL"],
        username=os.environ["OVIRT_USERNAME"],
        password=os.environ["OVIRT_PASSWORD"],
        ca_file=os.environ["OVIRT_CAFILE"],
    )
    system = connection.system_service()
    assert system.get().product_info.version.major == 4
    service = create(system)
    start_with_a_nic(system, service)
    change(system, service)
    remove(service)
    connection.close()


if __name__ == "__main__":
    main()
