about: A VM with a NIC, through every power state. Its guest must answer a shutdown, and its cluster needs two hosts.
inputs: { Cluster: Default, Template: debian12, Vnic_profile: ovirtmgmt }
variables:
  Vm: ${random_uuid()}
  Memory: "${calculate('*', random_int(2, 3), 1073741824)}"

steps:
  - { call: list_vnic_profiles, find: [vnic_profile, name, $Vnic_profile], extract: { ProfileId: id } }
  - { call: add_vm, with: { clone: true }, body: { id: $Vm, name: $Prefix, cluster: { name: $Cluster }, template: { name: $Template } } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - call: update_vm
    with: { vm: $Vm }
    body: { comment: "[glebe:restarting] a <b>", memory: $Memory, memory_policy: { max: $Memory } }
    check: [[memory, eq, $Memory], [comment, endswith, a <b>]]
  - { call: list_vms, with: { search: name=$Prefix, case_sensitive: true }, check: [[vm, len_eq, 1], [vm.0.id, eq, $Vm]] }
  - { call: list_reported_devices, with: { vm: $Vm }, check: [[reported_device, len_eq, 0]] }
  - { call: list_cdroms, with: { vm: $Vm }, check: [[cdrom, len_eq, 1]] }
  - { call: update_cdrom, with: { vm: $Vm, drive: 00000000-0000-0000-0000-000000000000 }, body: { file: { id: "" } } }
  - { call: get_cdrom, with: { vm: $Vm, drive: 00000000-0000-0000-0000-000000000000 }, check: [[file, len_eq, 0]] }
  - { call: add_nic, with: { vm: $Vm }, body: { name: $Prefix, vnic_profile: { id: $ProfileId } }, extract: { Nic: id } }

  - { call: start_vm, with: { vm: $Vm } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, up]], extract: { Host: host.id } }
  - { call: list_consoles, with: { vm: $Vm, current: true }, extract: { Console: graphics_console.0.id } }
  - { call: open_console, with: { vm: $Vm, console: $Console }, check: [[remote_viewer_connection_file, startswith, "[virt-viewer]"]] }
  - { call: remove_vm, with: { vm: $Vm }, refused: VM is running }
  - { call: update_nic, with: { vm: $Vm, nic: $Nic }, body: { linked: false }, check: [[linked, eq, false]] }
  - { call: deactivate_nic, with: { vm: $Vm, nic: $Nic } }
  - { call: list_nics, with: { vm: $Vm }, find: [nic, id, $Nic], until: [[plugged, eq, false]] }
  - { call: activate_nic, with: { vm: $Vm, nic: $Nic } }
  - { call: search_vms_following, with: { search: name=$Prefix, follow: nics }, find: [vm.0.nics.nic, id, $Nic], until: [[plugged, eq, true]] }
  - { call: migrate_vm, with: { vm: $Vm }, extract: { Job: job.id } }
  - { call: get_job, with: { job: $Job }, until: [[status, eq, finished]] }
  - { call: list_jobs, find: [job, id, $Job] }
  - { call: list_events, check: [[event, len_ge, 1], [event.0.code, gt, 0]] }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, up], [host.id, ne, $Host]] }
  - { call: reboot_vm, with: { vm: $Vm } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, up]] }
  - { call: shutdown_vm, with: { vm: $Vm } }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - { call: remove_nic, with: { vm: $Vm, nic: $Nic } }
  - { call: list_nics, with: { vm: $Vm }, find: [nic, id, $Nic], until_gone: true }
  - { call: start_vm, with: { vm: $Vm } }

cleanup:
  - { call: get_vm, with: { vm: $Vm }, until: [[status, contained_by, [up, down]]], extract: { Status: status } }
  - { call: stop_vm, with: { vm: $Vm }, only_if: [$Status, eq, up] }
  - { call: get_vm, with: { vm: $Vm }, until: [[status, eq, down]] }
  - { call: remove_vm, with: { vm: $Vm } }
  - { call: get_vm, with: { vm: $Vm }, until_gone: true }
