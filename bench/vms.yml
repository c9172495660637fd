# Keeps the lab's VMs as they are, with Ansible's oVirt modules. Each VM is a host, so that the forks share them out.
- name: Keep the VMs
  hosts: all
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Log in once, with the OVIRT_* variables
      ovirt.ovirt.ovirt_auth:
        ca_file: "{{ inventory_dir }}/ca.pem"
      run_once: true

    - name: Keep this one
      ovirt.ovirt.ovirt_vm:
        auth: "{{ ovirt_auth }}"
        name: "{{ inventory_hostname }}"
        state: running
        cluster: Default
        template: debian12
        cpu_sockets: 1
        memory: 1GiB
        nics:
          - name: nic1
            profile_name: ovirtmgmt
