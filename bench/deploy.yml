# The Ansible side of `make bench`: the usual steps for an Edgecore SONiC switch. docs/performance.md has the method.
# It knows the variables of the lab's inventory, breakouts and `cacl`, and no others.
- name: Configure Config DB, FRR and Extended CACL
  hosts: network
  vars:
    wanted: "{{ lookup('template', 'config_db.yml.j2') | from_yaml }}"
    running: "{{ first_read.stdout | from_json }}"
  tasks:
    - name: Make a temporary folder
      ansible.builtin.tempfile:
        state: directory
      register: scratch
      changed_when: false

    - name: Read Config DB
      ansible.builtin.command: sonic-cfggen -d --print-data
      register: first_read
      changed_when: false

    - name: Render Config DB
      ansible.builtin.copy:
        content: "{{ wanted | to_json }}"
        dest: "{{ scratch.path }}/wanted.json"
        mode: "0600"
      changed_when: false

    - name: Break out ports
      ansible.builtin.command:
        argv: [config, interface, breakout, "{{ item.name }}", "{{ item.breakout }}", -f, -y]
        chdir: "{{ scratch.path }}"
        stdin: "y"
      loop: "{{ ports | default([]) | selectattr('breakout', 'defined') }}"
      when: running.BREAKOUT_CFG[item.name].brkout_mode != item.breakout

    - name: Read Config DB again
      ansible.builtin.shell: sonic-cfggen -d --print-data > {{ scratch.path }}/running.json
      changed_when: false

    # On stdin the program costs one call; the `script` module would first copy it.
    - name: Make a patch of the difference
      ansible.builtin.command:
        cmd: python3 - running.json wanted.json patch.json
        chdir: "{{ scratch.path }}"
        stdin: "{{ lookup('file', 'make_patch.py') }}"
      register: operations
      changed_when: false

    - name: Apply the patch and save
      ansible.builtin.shell: config apply-patch -n {{ scratch.path }}/patch.json && config save -y
      when: operations.stdout != "0"

    - name: Write frr.conf
      ansible.builtin.template:
        src: frr.conf.j2
        dest: /etc/sonic/frr/frr.conf
        owner: frr
        group: frr
        mode: "0640"
      register: frr

    # A new routing mode acts only at a restart.
    - name: Reload FRR
      ansible.builtin.command: >-
        {{ 'docker exec bgp /usr/lib/frr/frr-reload.py --reload /etc/frr/frr.conf'
           if running.DEVICE_METADATA.localhost.docker_routing_config_mode | default('') == 'split'
           else 'systemctl restart bgp' }}
      when: frr is changed

    - name: Write iptables.json
      ansible.builtin.template:
        src: iptables.json.j2
        dest: /etc/sonic/iptables.json
        mode: "0644"
      register: acl

    - name: Restart caclmgrd
      ansible.builtin.command: systemctl restart caclmgrd
      when: acl is changed

    - name: Remove the temporary folder
      ansible.builtin.file:
        path: "{{ scratch.path }}"
        state: absent
      changed_when: false
