about: A tag and an affinity group, each with a VM in it.
inputs: { Cluster: Default }
variables:
  Vm: ${random_uuid()}

steps:
  - { call: list_clusters, find: [cluster, name, $Cluster], extract: { ClusterId: id } }
  - { call: add_vm, body: { id: $Vm, name: $Prefix, cluster: { name: $Cluster }, template: { name: Blank } } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - { call: add_tag, body: { name: $Prefix }, extract: { Tag: id } }
  - { call: update_tag, with: { tag: $Tag }, body: { description: changed } }
  - { call: get_tag, with: { tag: $Tag }, check: [[description, eq, changed]] }
  - { call: add_vm_tag, with: { vm: $Vm }, body: { id: $Tag } }
  - { call: list_vms_following, with: { follow: tags }, find: [vm, id, $Vm], check: [[tags.tag.0.name, eq, $Prefix]] }
  - { call: remove_vm_tag, with: { vm: $Vm, tag: $Tag } }
  - { call: list_vm_tags, with: { vm: $Vm }, check: [[tag, len_eq, 0]] }
  - call: add_affinity_group
    with: { cluster: $ClusterId }
    body: { name: $Prefix, vms_rule: { enabled: true, positive: false, enforcing: false } }
    extract: { Group: id }
  - { call: update_affinity_group, with: { cluster: $ClusterId, group: $Group }, body: { description: changed } }
  - { call: join_affinity_group, with: { cluster: $ClusterId, group: $Group }, body: { id: $Vm } }
  - call: list_affinity_groups
    with: { cluster: $ClusterId }
    find: [affinity_group, id, $Group]
    check: [[description, eq, changed], [vms.vm.0.id, eq, $Vm]]

cleanup:
  - { call: list_affinity_groups, with: { cluster: $ClusterId }, find: [affinity_group, name, $Prefix], extract: { Group: id } }
  - { call: remove_affinity_group, with: { cluster: $ClusterId, group: $Group } }
  - { call: list_tags, find: [tag, name, $Prefix], extract: { Tag: id } }
  - { call: remove_tag, with: { tag: $Tag } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - { call: remove_vm, with: { vm: $Vm } }
  - { call: get_vm, with: { vm: $Vm }, until_gone: true }
