# Disks, templates, snapshots and image transfers: a part of ../ovirt.yaml.
types:
  Template:
    doc: One version of a template.
    list: template
    fields:
      id: string
      name: string
      description: string
      status: string
      delete_protected: boolean
      vm: Link
      cluster: Link
      version: TemplateVersion
      memory: integer
      memory_policy: MemoryPolicy
      cpu: Cpu
      os: OperatingSystem
      bios: Bios
      display: Display
      # Only with `all_content`.
      tpm_enabled: boolean
      initialization: Initialization
  TemplateVersion:
    doc: A template's place among those of its name.
    fields: { version_number: integer, version_name: string, base_template: Link }
  Disk:
    doc: A disk.
    list: disk
    fields:
      id: string
      alias: string
      description: string
      status: string
      provisioned_size: integer
      initial_size: integer
      format: string
      sparse: boolean
      shareable: boolean
      backup: string
      content_type: string
      storage_domains: StorageLinks
      vms: VmLinks
      statistics: Statistics
  StorageLinks:
    doc: The domains that hold a disk.
    fields: { storage_domain: [Link] }
  VmLinks:
    doc: The VMs that a disk is attached to.
    fields: { vm: [Link] }
  Snapshot:
    doc: A snapshot of a VM. One that stands for the present state is always listed.
    list: snapshot
    fields:
      id: string
      description: string
      date: json
      snapshot_type: string
      snapshot_status: string
      persist_memorystate: boolean
      disk_attachments: DiskAttachments
  ImageTransfer:
    doc: A way into a disk. It is asked for by `disk`, and names that disk as `image`. Its URLs are credentials.
    list: image_transfer
    secret: true
    fields:
      id: string
      disk: Link
      image: Link
      direction: string
      format: string
      inactivity_timeout: integer
      timeout_policy: string
      phase: string
      transfer_url: string
      proxy_url: string

operations:
  list_templates: { request: GET /templates, reply: Templates, repeat: safe }
  get_template: { request: "GET /templates/{template}", query: { all_content: boolean }, reply: Template, repeat: safe }
  add_template:
    doc: The engine chooses the id, and a repeat would make another version.
    request: POST /templates
    query: { seal: boolean }
    body: Template
    reply: Template
    repeat: recoverable
  update_template: { request: "PUT /templates/{template}", body: Template, reply: Template, repeat: safe }
  remove_template: { request: "DELETE /templates/{template}", reply: Action, repeat: recoverable }
  list_template_attachments:
    { request: "GET /templates/{template}/diskattachments", reply: DiskAttachments, repeat: safe }
  list_template_nics: { request: "GET /templates/{template}/nics", reply: Nics, repeat: safe }
  list_snapshots: { request: "GET /vms/{vm}/snapshots", reply: Snapshots, repeat: safe }
  add_snapshot:
    doc: The engine chooses the id, and a repeat would take another.
    request: POST /vms/{vm}/snapshots
    body: Snapshot
    reply: Snapshot
    repeat: recoverable
  remove_snapshot: { request: "DELETE /vms/{vm}/snapshots/{snapshot}", reply: Action, repeat: recoverable }
  restore_snapshot:
    doc: Deletes every later snapshot.
    request: POST /vms/{vm}/snapshots/{snapshot}/restore
    body: Action
    reply: Action
    repeat: recoverable
  list_snapshot_disks: { request: "GET /vms/{vm}/snapshots/{snapshot}/disks", reply: Disks, repeat: safe }
  list_disks: { request: GET /disks, query: { search: string }, reply: Disks, repeat: safe }
  search_disks_following: { request: GET /disks, query: { search: string, follow: string }, reply: Disks, repeat: safe }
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

  list_transfers: { request: GET /imagetransfers, reply: ImageTransfers, repeat: safe }
  get_transfer: { request: "GET /imagetransfers/{transfer}", reply: ImageTransfer, repeat: safe }
  add_transfer: { request: POST /imagetransfers, body: ImageTransfer, reply: ImageTransfer, repeat: recoverable }
  finalize_transfer:
    { request: "POST /imagetransfers/{transfer}/finalize", body: Action, reply: Action, repeat: recoverable }
  cancel_transfer:
    doc: After a cancelled upload the engine removes the disk.
    request: POST /imagetransfers/{transfer}/cancel
    body: Action
    reply: Action
    repeat: recoverable
