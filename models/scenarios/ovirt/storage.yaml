about: A disk that is grown, moved and attached, and a snapshot and a template of its VM.
inputs: { Cluster: Default, Storage: data1, Other_storage: data2 }
variables:
  Vm: ${random_uuid()}
  Disk: ${random_uuid()}

steps:
  - { call: list_storage_domains, find: [storage_domain, name, $Other_storage], extract: { Target: id } }
  - call: add_disk
    body: { id: $Disk, alias: $Prefix, provisioned_size: 1073741824, format: cow, storage_domains: { storage_domain: [{ name: $Storage }] } }
  - { call: get_disk, with: { disk: $Disk }, until: [[status, eq, ok]] }
  - { call: update_disk, with: { disk: $Disk }, body: { provisioned_size: 2147483648 } }
  - { call: list_disks, with: { search: alias=$Prefix }, until: [[disk.0.status, eq, ok], [disk.0.provisioned_size, eq, 2147483648]] }
  - { call: search_disks_following, with: { search: alias=$Prefix, follow: statistics }, check: [[disk.0.statistics.statistic.0.name, ne, ""]] }
  - { call: move_disk, with: { disk: $Disk }, body: { storage_domain: { id: $Target } } }
  - { call: get_disk, with: { disk: $Disk }, until: [[status, eq, ok], [storage_domains.storage_domain.0.id, eq, $Target]] }

  - { call: add_vm, body: { id: $Vm, name: $Prefix, cluster: { name: $Cluster }, template: { name: Blank } } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - { call: add_attachment, with: { vm: $Vm }, body: { disk: { id: $Disk }, interface: virtio, active: true } }
  - { call: update_attachment, with: { vm: $Vm, disk: $Disk }, body: { bootable: true } }
  - { call: list_attachments, with: { vm: $Vm }, until: [[disk_attachment.0.bootable, eq, true]] }
  - { call: add_snapshot, with: { vm: $Vm }, body: { description: $Prefix, persist_memorystate: false }, extract: { Snapshot: id } }
  - { call: list_snapshots, with: { vm: $Vm }, find: [snapshot, id, $Snapshot], until: [[snapshot_status, eq, ok]] }
  - { call: list_snapshot_disks, with: { vm: $Vm, snapshot: $Snapshot }, check: [[disk.0.id, eq, $Disk]] }
  - { call: restore_snapshot, with: { vm: $Vm, snapshot: $Snapshot } }
  - { call: list_snapshots, with: { vm: $Vm }, find: [snapshot, id, $Snapshot], until: [[snapshot_status, eq, ok]] }
  - { call: remove_snapshot, with: { vm: $Vm, snapshot: $Snapshot } }
  - { call: list_snapshots, with: { vm: $Vm }, find: [snapshot, id, $Snapshot], until_gone: true }
  - { call: add_template, body: { name: $Prefix, vm: { id: $Vm } }, extract: { Made: id } }
  - { call: get_template, with: { template: $Made }, until: [[status, eq, ok]] }
  - { call: update_template, with: { template: $Made }, body: { description: changed }, check: [[description, eq, changed]] }
  - { call: remove_attachment, with: { vm: $Vm, disk: $Disk, detach_only: true } }

cleanup:
  - { call: list_templates, find: [template, name, $Prefix], until: [[status, eq, ok]], extract: { Made: id } }
  - { call: remove_template, with: { template: $Made } }
  - { call: get_template, with: { template: $Made }, until_gone: true }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - { call: remove_vm, with: { vm: $Vm } }
  - { call: get_vm, with: { vm: $Vm }, until_gone: true }
  - { call: remove_disk, with: { disk: $Disk } }
  - { call: get_disk, with: { disk: $Disk }, until_gone: true }
