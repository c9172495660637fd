# The hosts and the way to log in to them are in hosts.yml, which the lab writes.
hostname: "{{ inventory_hostname }}"
number: "{{ inventory_hostname[-1] }}"
