# The part of the oVirt engine's REST API that Glebe uses. `cargo xtask codegen` turns it into a client.
# The format is described in xtask/src/codegen/model.rs.
name: the oVirt engine
output: crates/ovirt/src/api

types:
  Link:
    doc: A reference to another object.
    fields: { id: string, name: string }

  Api:
    doc: The root of the API.
    fields: { product_info: ProductInfo }
  ProductInfo:
    doc: Which engine this is.
    fields: { instance_id: string, name: string }

  Vm:
    doc: A VM, or the changes to make to one.
    list: vm
    fields:
      id: string
      name: string
      description: string
      comment: string
      status: string
      cluster: Link
      host: Link
      template: Link
      original_template: Link
      memory: integer
      memory_policy: MemoryPolicy
      cpu: Cpu
      os: OperatingSystem
      bios: Bios
      high_availability: Switch
      delete_protected: boolean
      next_run_configuration_exists: boolean
      run_once: boolean
      initialization: Initialization
      virtio_scsi: Switch
      disk_attachments: DiskAttachments
      nics: Nics
      # Settings that Glebe does not manage, but must keep when somebody else has staged them.
      cpu_pinning_policy: json
      cpu_shares: json
      custom_compatibility_version: json
      custom_cpu_model: json
      custom_emulated_machine: json
      custom_properties: json
      display: Display
      io: json
      multi_queues_enabled: json
      numa_tune_mode: json
      serial_number: json
      sso: json
      start_paused: boolean
      stateless: json
      storage_error_resume_behaviour: json
      time_zone: json
      type: json
      usb: json
      virtio_scsi_multi_queues: json
      virtio_scsi_multi_queues_enabled: json
  MemoryPolicy:
    doc: The bounds of a VM's memory.
    fields: { guaranteed: integer, max: integer, ballooning: json }
  Cpu:
    doc: A VM's processors.
    fields: { topology: CpuTopology, mode: json, cpu_tune: json }
  CpuTopology:
    doc: How the processors are arranged.
    fields: { sockets: integer, cores: integer, threads: integer }
  OperatingSystem:
    doc: What a VM runs and how it boots.
    fields: { type: string, boot: Boot, kernel: json, initrd: json, cmdline: json }
  Boot:
    doc: The boot settings.
    fields: { devices: BootDevices }
  BootDevices:
    doc: The boot order.
    fields: { device: [string] }
  Bios:
    doc: Chipset and firmware.
    fields: { type: string, boot_menu: json }
  Display:
    doc: The settings of the console that can be staged.
    fields:
      copy_paste_enabled: json
      file_transfer_enabled: json
      keyboard_layout: json
      monitors: json
      smartcard_enabled: json
      type: json
      video_type: json
  Switch:
    doc: A feature that is on or off.
    fields: { enabled: boolean }
  Initialization:
    doc: What a guest is told at its first boot.
    secret: true
    fields:
      host_name: string
      domain: string
      timezone: string
      user_name: string
      root_password: string
      authorized_ssh_keys: string
      regenerate_ssh_keys: boolean
      dns_servers: string
      dns_search: string
      custom_script: string
      cloud_init_network_protocol: string
      nic_configurations: NicConfigurations
  NicConfiguration:
    doc: The addressing of one of the guest's interfaces.
    list: nic_configuration
    fields: { name: string, on_boot: boolean, boot_protocol: string, ip: Ip, ipv6_boot_protocol: string, ipv6: Ip }
  Ip:
    doc: An address.
    list: ip
    fields: { address: string, netmask: string, gateway: string, version: string }

  Template:
    doc: One version of a template.
    list: template
    fields:
      id: string
      name: string
      status: string
      cluster: Link
      version: TemplateVersion
      memory: integer
      memory_policy: MemoryPolicy
      cpu: Cpu
      os: OperatingSystem
      bios: Bios
      initialization: Initialization
  TemplateVersion:
    doc: A template's place among those of its name.
    fields: { version_number: integer, version_name: string, base_template: Link }

  DiskAttachment:
    doc: The connection of a disk to a VM or a template. Its id is the disk's.
    list: disk_attachment
    fields: { id: string, active: boolean, bootable: boolean, interface: string, disk: Disk }
  Disk:
    doc: A disk.
    list: disk
    fields:
      id: string
      alias: string
      description: string
      status: string
      provisioned_size: integer
      format: string
      sparse: boolean
      shareable: boolean
      backup: string
      storage_domains: StorageLinks
      vms: VmLinks
  StorageLinks:
    doc: The domains that hold a disk.
    fields: { storage_domain: [Link] }
  VmLinks:
    doc: The VMs that a disk is attached to.
    fields: { vm: [Link] }
  Snapshot:
    doc: A snapshot of a VM. One that stands for the present state is always listed.
    list: snapshot
    fields: { id: string, description: string, snapshot_type: string }

  Statistic:
    doc: A measurement of a VM.
    list: statistic
    fields: { name: string, unit: string, values: json }

  Nic:
    doc: A network interface.
    list: nic
    fields:
      id: string
      name: string
      interface: string
      mac: Mac
      plugged: boolean
      linked: boolean
      vnic_profile: Link
      reported_devices: ReportedDevices
  Mac:
    doc: A hardware address.
    fields: { address: string }
  ReportedDevice:
    doc: An interface as the guest's agent sees it.
    list: reported_device
    fields: { name: string, mac: Mac, ips: Ips }

  DataCenter:
    doc: Clusters that share storage and networks.
    list: data_center
    fields: { id: string, name: string }
  Cluster:
    doc: Hosts between which VMs move.
    list: cluster
    fields: { id: string, name: string, data_center: Link }
  Host:
    doc: A hypervisor.
    list: host
    fields: { id: string, name: string, cluster: Link }
  StorageDomain:
    doc: A place for disks or images.
    list: storage_domain
    fields:
      id: string
      name: string
      type: string
      master: boolean
      available: integer
      storage: Storage
      data_centers: DataCenters
  Storage:
    doc: What backs a storage domain.
    fields: { type: string }
  Network:
    doc: A logical network.
    list: network
    fields: { id: string, name: string, data_center: Link, vlan: Vlan, external_provider: Link }
  Vlan:
    doc: A network's tag.
    fields: { id: integer }
  VnicProfile:
    doc: A way to connect to a network.
    list: vnic_profile
    fields: { id: string, name: string, network: Link }

  OperatingSystemInfo:
    doc: A kind of guest that the engine knows.
    list: operating_system
    fields: { name: string }

  Action:
    doc: The arguments of an action, or the reply to one. `complete` means accepted, not done.
    fields: { status: string, job: Link, fault: Fault, host: Link, storage_domain: Link }
  Fault:
    doc: Why a request was refused.
    fields: { reason: string, detail: string }
  Job:
    doc: Work that goes on after the reply.
    list: job
    fields: { id: string, status: string }
  Event:
    doc: A line of the engine's log, and the only place that tells why background work failed.
    list: event
    fields: { code: integer, severity: string, description: string }

operations:
  get_api: { request: GET /, reply: Api, repeat: safe }

  list_data_centers: { request: GET /datacenters, reply: DataCenters, repeat: safe }
  list_clusters: { request: GET /clusters, reply: Clusters, repeat: safe }
  list_cluster_networks: { request: "GET /clusters/{cluster}/networks", reply: Networks, repeat: safe }
  list_hosts: { request: GET /hosts, reply: Hosts, repeat: safe }
  list_storage_domains: { request: GET /storagedomains, reply: StorageDomains, repeat: safe }
  list_networks: { request: GET /networks, reply: Networks, repeat: safe }
  list_vnic_profiles: { request: GET /vnicprofiles, reply: VnicProfiles, repeat: safe }
  list_operating_systems: { request: GET /operatingsystems, reply: OperatingSystemInfos, repeat: safe }
  list_templates: { request: GET /templates, reply: Templates, repeat: safe }
  get_template: { request: "GET /templates/{template}", reply: Template, repeat: safe }
  list_template_attachments:
    { request: "GET /templates/{template}/diskattachments", reply: DiskAttachments, repeat: safe }
  list_template_nics: { request: "GET /templates/{template}/nics", reply: Nics, repeat: safe }
  get_job: { request: "GET /jobs/{job}", reply: Job, repeat: safe }
  list_jobs: { request: GET /jobs, query: { search: string }, reply: Jobs, repeat: safe }
  list_events: { request: GET /events, query: { search: string }, reply: Events, repeat: safe }

  list_vms: { request: GET /vms, query: { search: string, case_sensitive: boolean }, reply: Vms, repeat: safe }
  get_vm:
    request: GET /vms/{vm}
    query: { follow: string, next_run: boolean, all_content: boolean }
    reply: Vm
    repeat: safe
  add_vm:
    doc: A repeat is refused for its name, so the caller chooses the id and looks for that.
    request: POST /vms
    query: { clone: boolean }
    body: Vm
    reply: Vm
    repeat: recoverable
  update_vm:
    doc: Without `next_run` it discards what is staged.
    request: PUT /vms/{vm}
    query: { next_run: boolean }
    body: Vm
    reply: Vm
    repeat: safe
  remove_vm:
    doc: It destroys every disk that is still attached.
    request: DELETE /vms/{vm}
    reply: Action
    repeat: recoverable
  start_vm: { request: "POST /vms/{vm}/start", body: Action, reply: Action, repeat: recoverable }
  shutdown_vm:
    doc: In any status but `up`, and so when repeated, it cuts the power.
    request: POST /vms/{vm}/shutdown
    body: Action
    reply: Action
    repeat: recoverable
  stop_vm: { request: "POST /vms/{vm}/stop", body: Action, reply: Action, repeat: safe }
  reboot_vm: { request: "POST /vms/{vm}/reboot", body: Action, reply: Action, repeat: once }
  migrate_vm: { request: "POST /vms/{vm}/migrate", body: Action, reply: Action, repeat: recoverable }
  list_snapshots: { request: "GET /vms/{vm}/snapshots", reply: Snapshots, repeat: safe }
  list_snapshot_disks: { request: "GET /vms/{vm}/snapshots/{snapshot}/disks", reply: Disks, repeat: safe }

  list_attachments: { request: "GET /vms/{vm}/diskattachments", reply: DiskAttachments, repeat: safe }
  add_attachment:
    doc: Only for an existing disk, since a new one would be made again by a repeat.
    request: POST /vms/{vm}/diskattachments
    body: DiskAttachment
    reply: DiskAttachment
    repeat: recoverable
  update_attachment:
    doc: The change lands in the background, after a reply with the old values.
    request: PUT /vms/{vm}/diskattachments/{disk}
    body: DiskAttachment
    reply: DiskAttachment
    repeat: recoverable
  remove_attachment:
    request: DELETE /vms/{vm}/diskattachments/{disk}
    query: { detach_only: boolean }
    reply: Action
    repeat: recoverable

  list_disks: { request: GET /disks, query: { search: string }, reply: Disks, repeat: safe }
  get_disk:
    doc: Only with `all_content` does it list the disk's VMs.
    request: GET /disks/{disk}
    query: { all_content: boolean }
    reply: Disk
    repeat: safe
  add_disk:
    doc: The caller chooses the id and looks for that.
    request: POST /disks
    body: Disk
    reply: Disk
    repeat: recoverable
  update_disk:
    doc: The change lands in the background, after a reply with the old values.
    request: PUT /disks/{disk}
    body: Disk
    reply: Disk
    repeat: recoverable
  move_disk: { request: "POST /disks/{disk}/move", body: Action, reply: Action, repeat: recoverable }
  remove_disk:
    doc: It also destroys a disk that is attached to a stopped VM.
    request: DELETE /disks/{disk}
    reply: Action
    repeat: recoverable

  list_nics: { request: "GET /vms/{vm}/nics", reply: Nics, repeat: safe }
  add_nic: { request: "POST /vms/{vm}/nics", body: Nic, reply: Nic, repeat: recoverable }
  update_nic: { request: "PUT /vms/{vm}/nics/{nic}", body: Nic, reply: Nic, repeat: safe }
  activate_nic: { request: "POST /vms/{vm}/nics/{nic}/activate", body: Action, reply: Action, repeat: recoverable }
  deactivate_nic: { request: "POST /vms/{vm}/nics/{nic}/deactivate", body: Action, reply: Action, repeat: recoverable }
  remove_nic: { request: "DELETE /vms/{vm}/nics/{nic}", reply: Action, repeat: recoverable }
