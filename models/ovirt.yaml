# The part of the oVirt engine's REST API that Glebe uses. `cargo xtask codegen` turns it into a client.
# The format is described in xtask/codegen/src/model.rs.
name: the oVirt engine
output: crates/ovirt/src/api
parts: [ovirt/resources.yaml, ovirt/storage.yaml]

types:
  Link:
    doc: A reference to another object.
    fields: { id: string, name: string }

  Api:
    doc: The root of the API.
    fields: { product_info: ProductInfo, summary: ApiSummary }
  ApiSummary:
    doc: How much the engine manages. Only administrators see it.
    fields: { vms: Count }
  Count:
    doc: How many objects of one kind there are.
    fields: { total: integer }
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
      statistics: Statistics
      memory: integer
      memory_policy: MemoryPolicy
      cpu: Cpu
      os: OperatingSystem
      bios: Bios
      high_availability: Switch
      delete_protected: boolean
      next_run_configuration_exists: boolean
      run_once: boolean
      stop_time: json
      initialization: Initialization
      # Only with `all_content`, and always as the running guest has them.
      virtio_scsi: Switch
      console: Switch
      soundcard_enabled: boolean
      tpm_enabled: boolean
      rng_device: json
      disk_attachments: DiskAttachments
      nics: Nics
      tags: Tags
      cdroms: Cdroms
      reported_devices: ReportedDevices
      placement_policy: PlacementPolicy
      # Settings that Glebe does not manage, but must keep when somebody else has staged them.
      cpu_pinning_policy: json
      cpu_shares: json
      custom_compatibility_version: json
      custom_cpu_model: json
      custom_emulated_machine: json
      custom_properties: json
      display: Display
      external_host_provider: json
      io: json
      lease: json
      multi_queues_enabled: json
      numa_tune_mode: json
      payloads: Payloads
      serial_number: json
      sso: json
      start_paused: boolean
      stateless: boolean
      storage_error_resume_behaviour: json
      time_zone: json
      type: json
      usb: json
      virtio_scsi_multi_queues: json
      virtio_scsi_multi_queues_enabled: json
  PlacementPolicy:
    doc: Where a VM may run. Unless it is `pinned`, its hosts are only a preference.
    fields: { affinity: string, hosts: HostLinks }
  HostLinks:
    doc: Some hosts. Without any, it clears a list.
    fields: { host: [Link] }
  Cdrom:
    doc: A VM's drive. The id of its file is that of an ISO disk, or empty.
    list: cdrom
    fields: { file: Link }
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
      type: string
      video_type: string
  Payload:
    doc: Files that the guest finds on a drive of their own.
    list: payload
    fields: { type: string, volume_id: string, files: PayloadFiles }
  PayloadFile:
    doc: One such file.
    list: file
    secret: true
    fields: { name: string, content: string }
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
      windows_license_key: string
      org_name: string
      active_directory_ou: string
      input_locale: string
      ui_language: string
      system_locale: string
      user_locale: string
      configuration: Configuration
  Configuration:
    doc: The whole VM as an OVF, with those of its snapshots inside. Only with `all_content`, and while no disk is locked.
    secret: true
    fields: { data: string }
  NicConfiguration:
    doc: The addressing of one of the guest's interfaces.
    list: nic_configuration
    fields: { name: string, on_boot: boolean, boot_protocol: string, ip: Ip, ipv6_boot_protocol: string, ipv6: Ip }
  Ip:
    doc: An address.
    list: ip
    fields: { address: string, netmask: string, gateway: string, version: string }

  DiskAttachment:
    doc: The connection of a disk to a VM or a template. Its id is the disk's.
    list: disk_attachment
    fields: { id: string, active: boolean, bootable: boolean, interface: string, disk: Disk, pass_discard: boolean, read_only: boolean }

  Statistic:
    doc: A measurement of a VM, a disk or a NIC.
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
      statistics: Statistics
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
    fields: { id: string, name: string, data_center: Link, bios_type: string, version: Level, threads_as_cores: boolean }
  Level:
    doc: The release of the engine whose features a cluster has.
    fields: { major: integer, minor: integer }
  Host:
    doc: A hypervisor.
    list: host
    fields:
      id: string
      name: string
      cluster: Link
      address: string
      status: string
      memory: integer
      max_scheduling_memory: integer
      cpu: Cpu
      nics: HostNics
  HostNic:
    doc: A hypervisor's interface. Its speed is in bit/s, and missing while it is down.
    list: host_nic
    fields: { speed: integer }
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

  OperatingSystemInfo:
    doc: A kind of guest that the engine knows.
    list: operating_system
    fields: { name: string, tpm_support: string }

  NetworkProvider:
    doc: An SDN that the engine uses.
    list: openstack_network_provider
    fields: { id: string, name: string, url: string, authentication_url: string }

  Action:
    doc: The arguments of an action, or the reply to one. `complete` means accepted, not done.
    fields: { status: string, job: Link, fault: Fault, host: Link, storage_domain: Link, pause: boolean, restore_memory: boolean }
  GraphicsConsole:
    doc: A guest's screen, by one protocol.
    list: graphics_console
    fields: { id: string }
  ViewerFile:
    doc: The reply to the opening of a console, with its password.
    secret: true
    fields: { remote_viewer_connection_file: string }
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
    fields: { index: integer, code: integer, severity: string, description: string, correlation_id: string, vm: Link }

operations:
  get_api: { request: GET /, reply: Api, repeat: safe }

  list_data_centers: { request: GET /datacenters, reply: DataCenters, repeat: safe }
  list_clusters: { request: GET /clusters, reply: Clusters, repeat: safe }
  list_hosts: { request: GET /hosts, reply: Hosts, repeat: safe }
  list_hosts_following: { request: GET /hosts, query: { follow: string }, reply: Hosts, repeat: safe }
  get_host: { request: "GET /hosts/{host}", reply: Host, repeat: safe }
  deactivate_host: { request: "POST /hosts/{host}/deactivate", body: Action, reply: Action, repeat: recoverable }
  activate_host: { request: "POST /hosts/{host}/activate", body: Action, reply: Action, repeat: recoverable }
  list_storage_domains: { request: GET /storagedomains, reply: StorageDomains, repeat: safe }
  list_operating_systems: { request: GET /operatingsystems, reply: OperatingSystemInfos, repeat: safe }
  list_network_providers: { request: GET /openstacknetworkproviders, reply: NetworkProviders, repeat: safe }
  get_job: { request: "GET /jobs/{job}", reply: Job, repeat: safe }
  list_jobs: { request: GET /jobs, query: { search: string }, reply: Jobs, repeat: safe }
  list_events: { request: GET /events, query: { search: string }, reply: Events, repeat: safe }

  search_vms_following:
    { request: GET /vms, query: { search: string, follow: string, max: string, all_content: boolean }, reply: Vms, repeat: safe }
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
    doc: It discards staged devices that it does not name again, and without `next_run` all else that is staged.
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
  list_vm_tags: { request: "GET /vms/{vm}/tags", reply: Tags, repeat: safe }
  add_vm_tag: { request: "POST /vms/{vm}/tags", body: Link, reply: Tag, repeat: safe }
  remove_vm_tag: { request: "DELETE /vms/{vm}/tags/{tag}", reply: Action, repeat: recoverable }
  list_reported_devices: { request: "GET /vms/{vm}/reporteddevices", reply: ReportedDevices, repeat: safe }
  list_cdroms: { request: "GET /vms/{vm}/cdroms", reply: Cdroms, repeat: safe }
  get_cdrom: { request: "GET /vms/{vm}/cdroms/{drive}", query: { current: boolean }, reply: Cdrom, repeat: safe }
  update_cdrom:
    doc: Without `current` it is an update of the VM, and discards what is staged.
    request: PUT /vms/{vm}/cdroms/{drive}
    query: { current: boolean }
    body: Cdrom
    reply: Cdrom
    repeat: safe

  list_consoles: { request: "GET /vms/{vm}/graphicsconsoles", query: { current: boolean }, reply: GraphicsConsoles, repeat: safe }
  open_console:
    doc: Each call sets a new password, which holds for two minutes.
    request: POST /vms/{vm}/graphicsconsoles/{console}/remoteviewerconnectionfile
    body: Action
    reply: ViewerFile
    repeat: safe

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

  list_nics: { request: "GET /vms/{vm}/nics", reply: Nics, repeat: safe }
  add_nic: { request: "POST /vms/{vm}/nics", body: Nic, reply: Nic, repeat: recoverable }
  update_nic: { request: "PUT /vms/{vm}/nics/{nic}", body: Nic, reply: Nic, repeat: safe }
  activate_nic: { request: "POST /vms/{vm}/nics/{nic}/activate", body: Action, reply: Action, repeat: recoverable }
  deactivate_nic: { request: "POST /vms/{vm}/nics/{nic}/deactivate", body: Action, reply: Action, repeat: recoverable }
  remove_nic: { request: "DELETE /vms/{vm}/nics/{nic}", reply: Action, repeat: recoverable }
