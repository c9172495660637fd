about: A host with a disk, an EIP and a firewall, from purchase to deletion.
inputs: { Zone: cn-bj2-02, Image: uimage-owncnbj202, Line: Bgp }
variables:
  Disk: unknown
  Size: "${calculate('*', 10, random_int(3, 5))}"

steps:
  - { call: list_images, find: [., ImageId, $Image], check: [[State, eq, Available]] }
  - call: create_host
    body:
      Zone: $Zone
      ImageId: $Image
      Name: $Prefix
      LoginMode: Password
      Password: "${base64(concat('Aa1', random_word(24)))}"
      CPU: 1
      Memory: 1024
      ChargeType: Dynamic
      Disks: [{ IsBoot: "True", Type: CLOUD_SSD, Size: 40 }]
    extract: { Host: UHostIds.0 }
  - { call: list_hosts, with: { UHostIds: [$Host] }, until: [[0.State, eq, Running]], extract: { BootDisk: 0.DiskSet.0.DiskId } }
  - { call: rename_host, with: { UHostId: $Host, Name: $Prefix-2 } }
  - { call: tag_host, with: { UHostId: $Host, Tag: "glebe-new.$Image" } }
  - { call: remark_host, with: { UHostId: $Host, Remark: "[glebe:1 image=$Image] a & b" } }
  - call: list_hosts
    with: { UHostIds: [$Host] }
    check: [[0.Name, eq, $Prefix-2], [0.Tag, endswith, $Image], [0.Remark, endswith, "] a & b"], [0.ChargeType, eq, Dynamic]]

  - { call: create_disk, with: { Zone: $Zone, Name: $Prefix--glebe-new, Size: 10, DiskType: SSDDataDisk }, extract: { Disk: UDiskId.0 } }
  - { call: list_disks, with: { UDiskId: $Disk }, until: [[0.Status, eq, Available]], check: [[0.DiskType, eq, CLOUD_SSD]] }
  - { call: grow_disk, with: { Zone: $Zone, UDiskId: $Disk, Size: 20 } }
  - { call: attach_disk, with: { Zone: $Zone, UDiskId: $Disk, UHostId: $Host } }
  - { call: list_disks, with: { UDiskId: $Disk }, until: [[0.Status, eq, InUse], [0.UHostId, eq, $Host], [0.Size, eq, 20]] }
  - { call: rename_disk, with: { Zone: $Zone, UDiskId: $Disk, UDiskName: $Prefix--$Host } }
  - call: try_growing_attached_disk
    with: { Zone: $Zone, UHostId: $Host, DiskId: $BootDisk, DiskSpace: 50 }
    check: [[NeedRestart, contained_by, [true, false]]]
  - { call: grow_attached_disk, with: { Zone: $Zone, UHostId: $Host, DiskId: $Disk, DiskSpace: $Size } }
  - call: list_hosts
    with: { UHostIds: [$Host] }
    find: [0.DiskSet, DiskId, $Disk]
    until: [[Size, eq, $Size], [Name, eq, $Prefix--$Host]]
  - { call: list_hosts, with: { UHostIds: [$Host] }, find: [0.DiskSet, DiskId, $BootDisk], check: [[Size, eq, 40]] }

  - { call: create_firewall, with: { Rule: ["ICMP||10.0.0.0/8|ACCEPT|LOW"] }, body: { Name: $Prefix }, extract: { Firewall: FWId } }
  - { call: guard_host, with: { FWId: $Firewall, ResourceId: $Host } }
  - { call: list_firewalls_of_host, with: { ResourceId: $Host }, until: [[0.FWId, eq, $Firewall]] }
  - { call: list_guarded, with: { FWId: $Firewall }, check: [[., len_eq, 1], [0.ResourceID, eq, $Host]] }

  - call: allocate_eip
    with: { Name: $Prefix, Tag: Default, OperatorName: $Line, Bandwidth: 1, PayMode: Bandwidth }
    body: { ChargeType: Dynamic }
    extract: { Eip: EIPSet.0.EIPId }
  - { call: bind_eip, with: { EIPId: $Eip, ResourceId: $Host } }
  - { call: list_eips, with: { EIPIds: [$Eip] }, until: [[0.Resource.ResourceID, eq, $Host]] }
  - { call: unbind_eip, with: { EIPId: $Eip, ResourceType: uhost, ResourceId: $Host } }
  - { call: detach_disk, with: { Zone: $Zone, UDiskId: $Disk, UHostId: $Host } }
  - { call: list_disks, with: { UDiskId: $Disk }, until: [[0.Status, eq, Available]] }

  - { call: resize_host, with: { UHostId: $Host, CPU: 2, Memory: 2048 }, refused: "8010" }
  - { call: stop_host, with: { UHostId: $Host } }
  - { call: list_hosts, with: { UHostIds: [$Host] }, until: [[0.State, eq, Stopped]] }
  - { call: resize_host, with: { UHostId: $Host, CPU: 2, Memory: 2048 } }
  - { call: list_hosts, with: { UHostIds: [$Host] }, until: [[0.State, eq, Stopped], [0.CPU, eq, 2], [0.Memory, eq, 2048]] }
  - { call: start_host, with: { UHostId: $Host } }
  - { call: rename_host, with: { UHostId: $Host, Name: $Prefix } }

# Each object is looked for by name, in case the reply with its id was lost.
cleanup:
  - { call: list_hosts, with: { UHostIds: [] }, find: [., Name, $Prefix], until: [], extract: { Host: UHostId } }
  - call: list_hosts
    with: { UHostIds: [$Host] }
    until: [[0.State, contained_by, [Running, Stopped, Install Fail]]]
    extract: { State: 0.State }
  - { call: power_off_host, with: { UHostId: $Host }, only_if: [$State, eq, Running] }
  - { call: list_hosts, with: { UHostIds: [$Host] }, until: [[0.State, contained_by, [Stopped, Install Fail]]] }
  - { call: terminate_host, with: { UHostId: $Host, ReleaseUDisk: false } }
  - { call: list_hosts, with: { UHostIds: [$Host] }, until: [[., len_eq, 0]] }
  - { call: list_disks, find: [., Name, $Prefix--glebe-new], only_if: [$Disk, eq, unknown], until: [], extract: { Disk: UDiskId } }
  - { call: list_disks, with: { UDiskId: $Disk }, find: [., UDiskId, $Disk], until: [[Status, eq, Available]] }
  - { call: delete_disk, with: { Zone: $Zone, UDiskId: $Disk } }
  - { call: list_eips, with: { EIPIds: [] }, find: [., Name, $Prefix], until: [], extract: { Eip: EIPId } }
  - { call: release_eip, with: { EIPId: $Eip } }
  - { call: list_firewalls, find: [., Name, $Prefix], until: [], extract: { Firewall: FWId } }
  - { call: delete_firewall, with: { FWId: $Firewall } }
