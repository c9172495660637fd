# Each release's state was made by applying this file. It may gain resources, but what is here must stay.

resource "glebe_disk" "tables" {
  alias       = "tables"
  size        = "2 GB"
  description = "Outlives the VM"

  timeouts {
    update = "2h"
  }
}

resource "glebe_vm" "db" {
  name             = "db"
  cluster          = "Default"
  template         = "debian12"
  cpu_sockets      = 2
  memory           = "2g"
  boot_order       = ["hd", "network"]
  reboot_protected = false
  wait_for_ip      = true

  disk_attachment {
    alias = "boot"
    size  = "11GiB"
  }
  disk_attachment {
    alias            = "logs"
    size             = "1GiB"
    create           = true
    delete_on_remove = true
  }
  disk_attachment {
    id = glebe_disk.tables.id
  }

  nic {
    name         = "nic1"
    vnic_profile = "ovirtmgmt"
  }

  cloud_init {
    hostname            = "db"
    user_data           = "packages: [postgresql]"
    password_wo         = "never stored"
    password_wo_version = 1

    network {
      name    = "eth0"
      address = "192.0.2.10/24"
    }
  }

  timeouts {
    shutdown = "10m"
  }
}

# Only the private data remembers that this one was imported, which is why its template is no change.
resource "glebe_vm" "imported" {
  name     = "vm0001"
  template = "long-gone"
}

import {
  to = glebe_vm.imported
  id = "vm0001"
}
