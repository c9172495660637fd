# The part of UCloud's API that Glebe uses. `cargo xtask codegen` turns it into a client.
# The format is described in xtask/codegen/src/model.rs.
#
# No create takes an idempotency token. A RetCode can mean several things, so each action lists its own.
name: UCloud
output: crates/ucloud/src/api
parts: [ucloud/network.yaml]
words: [UHost, UDisk]

types:
  Done:
    doc: A reply that holds only its envelope.
    fields: {}
  ZoneList:
    doc: Every zone of every region.
    fields: { Regions: [Zone] }
  Zone:
    doc: An availability zone.
    fields: { Region: string, Zone: string }
  ProjectList:
    doc: The account's projects.
    fields: { ProjectSet: [Project] }
  Project:
    doc: What resources belong to.
    fields: { ProjectId: string, ProjectName: string, IsDefault: boolean }
  Image:
    doc: What a host is made from.
    fields:
      ImageId: string
      ImageName: string
      Zone: string
      ImageType: string
      OsType: string
      OsName: string
      ImageSize: integer
      CreateTime: integer
      State: string
      Features: [string]
  Host:
    doc: A VM. Its state is empty when UCloud's own look-up of it timed out.
    fields:
      UHostId: string
      Zone: string
      Name: string
      Tag: string
      Remark: string
      State: string
      CPU: integer
      Memory: integer
      MachineType: string
      ChargeType: string
      DiskSet: [HostDisk]
      IPSet: [HostAddress]
  HostDisk:
    doc: A disk as its host shows it. Only a cloud disk has a name.
    fields: { DiskId: string, Name: string, Drive: string, DiskType: string, IsBoot: string, Size: integer }
  HostAddress:
    doc: A private or a public address of a host.
    fields: { Type: string, IP: string, SubnetId: string, Mac: string }
  NewHost:
    doc: A host to buy. The password and the user data travel as base64.
    secret: true
    fields:
      Zone: string
      ImageId: string
      Name: string
      Tag: string
      LoginMode: string
      Password: string
      KeyPairId: string
      CPU: integer
      Memory: integer
      MachineType: string
      ChargeType: string
      Quantity: integer
      VPCId: string
      SubnetId: string
      PrivateIp: [string]
      SecurityGroupId: string
      UserData: string
      Disks: [NewHostDisk]
  NewHostDisk:
    doc: A disk that comes with a new host.
    fields: { IsBoot: string, Type: string, Size: integer }
  HostIds:
    doc: The hosts that were bought.
    fields: { UHostIds: [string] }
  Growth:
    doc: What growing an attached disk takes.
    fields: { NeedRestart: boolean }
  Disk:
    doc: A cloud disk.
    fields:
      UDiskId: string
      Name: string
      Zone: string
      Size: integer
      Status: string
      DiskType: string
      IsBoot: string
      UHostId: string
      UHostName: string
      HostId: string
      HostName: string
  DiskIds:
    doc: The disks that were bought.
    fields: { UDiskId: [string] }

operations:
  get_zones: { action: GetRegion, reply: ZoneList, repeat: safe }
  get_projects: { action: GetProjectList, reply: ProjectList, repeat: safe }
  list_images: { action: DescribeImage, query: { ImageId: string }, page: [ImageSet, ImageId, Zone], reply: Image, gone: [8956], repeat: safe }

  list_hosts:
    doc: Without ids it lists all. It cannot filter by name.
    action: DescribeUHostInstance
    given: { UHostIds: [string] }
    page: [UHostSet, UHostId]
    reply: Host
    repeat: safe
  create_host: { doc: The host boots at once., action: CreateUHostInstance, body: NewHost, reply: HostIds, repeat: recoverable }
  rename_host: { action: ModifyUHostInstanceName, given: { UHostId: string, Name: string }, reply: Done, gone: [8039], repeat: safe }
  tag_host: { action: ModifyUHostInstanceTag, given: { UHostId: string, Tag: string }, reply: Done, gone: [8039], repeat: safe }
  remark_host: { action: ModifyUHostInstanceRemark, given: { UHostId: string, Remark: string }, reply: Done, gone: [8039], repeat: safe }
  start_host: { action: StartUHostInstance, given: { UHostId: string }, reply: Done, busy: [8034, 8035, 8905, 8980], gone: [8039], repeat: recoverable }
  stop_host: { action: StopUHostInstance, given: { UHostId: string }, reply: Done, busy: [8034, 8035, 8905, 8980], gone: [8039], repeat: recoverable }
  power_off_host: { action: PoweroffUHostInstance, given: { UHostId: string }, reply: Done, busy: [8034, 8035, 8905, 8980], gone: [8039], repeat: recoverable }
  resize_host:
    doc: The host must be stopped.
    action: ResizeUHostInstance
    given: { UHostId: string, CPU: integer, Memory: integer }
    reply: Done
    busy: [8034, 8035, 8905, 8980]
    gone: [8039]
    repeat: recoverable
  terminate_host:
    doc: The host must be stopped. Its EIPs are unbound and kept.
    action: TerminateUHostInstance
    given: { UHostId: string, ReleaseUDisk: boolean }
    reply: Done
    busy: [8034, 8035, 8905, 8980]
    gone: [8039]
    repeat: recoverable

  list_disks:
    doc: Version 1 of its protocol names the kinds of disks as hosts do.
    action: DescribeUDisk
    fixed: { ProtocolVersion: "1" }
    query: { UDiskId: string }
    page: [DataSet, UDiskId]
    reply: Disk
    gone: [17041]
    repeat: safe
  create_disk:
    action: CreateUDisk
    fixed: { ChargeType: Dynamic }
    given: { Zone: string, Name: string, Size: integer, DiskType: string }
    reply: DiskIds
    repeat: recoverable
  attach_disk:
    action: AttachUDisk
    fixed: { MultiAttach: "No" }
    given: { Zone: string, UDiskId: string, UHostId: string }
    reply: Done
    busy: [8905, 17026, 17056, 17061, 17085, 17086, 17101]
    repeat: recoverable
  detach_disk:
    action: DetachUDisk
    given: { Zone: string, UDiskId: string, UHostId: string }
    reply: Done
    busy: [17026, 17056, 17061, 17085, 17086, 17101]
    repeat: recoverable
  rename_disk:
    action: RenameUDisk
    given: { Zone: string, UDiskId: string, UDiskName: string }
    reply: Done
    busy: [17026, 17056, 17061, 17101]
    gone: [17041]
    repeat: safe
  grow_disk:
    action: ResizeUDisk
    given: { Zone: string, UDiskId: string, Size: integer }
    reply: Done
    busy: [17061, 17085, 17086]
    gone: [17041]
    repeat: recoverable
  grow_attached_disk:
    action: ResizeAttachedDisk
    given: { Zone: string, UHostId: string, DiskId: string, DiskSpace: integer }
    reply: Done
    busy: [8035, 8905, 8980, 17026, 17056, 17085, 17086, 17101]
    repeat: recoverable
  try_growing_attached_disk:
    doc: It only tells what would happen.
    action: ResizeAttachedDisk
    fixed: { DryRun: "true" }
    given: { Zone: string, UHostId: string, DiskId: string, DiskSpace: integer }
    reply: Growth
    busy: [8035, 8905, 8980, 17026, 17056, 17085, 17086, 17101]
    repeat: safe
  delete_disk:
    action: DeleteUDisk
    given: { Zone: string, UDiskId: string }
    reply: Done
    busy: [17061, 17085, 17086]
    gone: [17041]
    repeat: recoverable
