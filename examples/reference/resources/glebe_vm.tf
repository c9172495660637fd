resource "glebe_vm" "db" {
  name        = "db01"
  cluster     = "Default"
  template    = "debian12"
  cpu_sockets = 4
  memory      = "8GiB"

  disk_attachment { # came with the template
    alias = "boot"
    size  = "40GiB"
  }

  disk_attachment { # belongs to another resource
    id = glebe_disk.tables.id
  }

  nic {
    name         = "nic1"
    vnic_profile = "vlan100"
  }

  cloud_init {
    hostname = "db01"
  }
}
