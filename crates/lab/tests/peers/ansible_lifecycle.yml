# Takes a VM through its life with Ansible's oVirt modules. They log in with the OVIRT_* variables.
- name: Create, start, change and remove a VM
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  module_defaults:
    ovirt.ovirt.ovirt_vm:
      auth: {}
      name: ansible1
      cluster: Default
      poll_interval: 1
      timeout: 60
  tasks:
    - name: Create and start it
      ovirt.ovirt.ovirt_vm:
        state: running
        template: debian12
        memory: 2GiB
        memory_max: 8GiB
        nics:
          - name: nic1
            profile_name: vlan100
        cloud_init:
          host_name: ansible1.lab
        cloud_init_persist: true
      register: created

    - name: Change it
      ovirt.ovirt.ovirt_vm: &change
        memory: 3GiB
        cpu_sockets: 2
        comment: changed
      register: changed

    - name: Change it to the same again
      ovirt.ovirt.ovirt_vm: *change
      register: repeated

    - name: Read it
      ovirt.ovirt.ovirt_vm_info:
        auth: {}
        pattern: name=ansible1
        follow: [nics.vnic_profile]
      register: found

    - name: Remove it
      ovirt.ovirt.ovirt_vm:
        state: absent
      register: removed

    - name: Check every step
      vars:
        vm: "{{ found.ovirt_vms[0] }}"
      ansible.builtin.assert:
        that:
          - created is changed and changed is changed and removed is changed
          - repeated is not changed
          - vm.id == created.id
          - vm.status == "up"
          - vm.memory == 3 * 2**30
          - vm.cpu.topology.sockets == 2
          - vm.comment == "changed"
          - vm.nics[0].vnic_profile.name == "vlan100"
