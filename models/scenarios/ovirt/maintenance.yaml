about: A host enters maintenance and leaves it. Name one that is up and runs no VM.
inputs: { Spare_host: host1 }

steps:
  - { call: list_hosts, find: [host, name, $Spare_host], check: [[status, eq, up]], extract: { Host: id } }
  - { call: deactivate_host, with: { host: $Host } }
  - { call: get_host, with: { host: $Host }, until: [[status, eq, maintenance]] }

cleanup:
  - { call: activate_host, with: { host: $Host } }
  - { call: get_host, with: { host: $Host }, until: [[status, eq, up]] }
