about: A way out of a disk is opened and closed.
inputs: { Storage: data1 }
variables:
  Disk: ${random_uuid()}

steps:
  - call: add_disk
    body: { id: $Disk, alias: $Prefix, provisioned_size: 1073741824, format: cow, storage_domains: { storage_domain: [{ name: $Storage }] } }
  - { call: get_disk, with: { disk: $Disk }, until: [[status, eq, ok]] }
  - { call: add_transfer, body: { disk: { id: $Disk }, direction: download, format: raw }, extract: { Transfer: id } }
  - { call: get_transfer, with: { transfer: $Transfer }, until: [[phase, eq, transferring]] }
  - { call: finalize_transfer, with: { transfer: $Transfer } }
  - { call: get_transfer, with: { transfer: $Transfer }, until: [[phase, eq, finished_success]] }

cleanup:
  - call: list_transfers
    find: [image_transfer, image.id, $Disk]
    until: [[phase, contained_by, [transferring, finished_success]]]
    extract: { Transfer: id, Phase: phase }
  - { call: cancel_transfer, with: { transfer: $Transfer }, only_if: [$Phase, eq, transferring] }
  - { call: get_disk, with: { disk: $Disk }, until: [[status, eq, ok]] }
  - { call: remove_disk, with: { disk: $Disk } }
  - { call: get_disk, with: { disk: $Disk }, until_gone: true }
