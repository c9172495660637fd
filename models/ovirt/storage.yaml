# Disks, templates, snapshots and image transfers: a part of ../ovirt.yaml.
types:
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
      content_type: string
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

operations:
  list_templates: { request: GET /templates, reply: Templates, repeat: safe }
  get_template: { request: "GET /templates/{template}", reply: Template, repeat: safe }
  list_template_attachments:
    { request: "GET /templates/{template}/diskattachments", reply: DiskAttachments, repeat: safe }
  list_template_nics: { request: "GET /templates/{template}/nics", reply: Nics, repeat: safe }
  list_snapshots: { request: "GET /vms/{vm}/snapshots", reply: Snapshots, repeat: safe }
  list_snapshot_disks: { request: "GET /vms/{vm}/snapshots/{snapshot}/disks", reply: Disks, repeat: safe }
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
