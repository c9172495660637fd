# A database VM whose tables are on a disk of their own. It applies to the lab as it stands.

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "memory" {
  type    = string
  default = "8GiB"
}

variable "cpu_cores" {
  type    = number
  default = 1
}

variable "tables_size" {
  type    = string
  default = "100GiB"
}

variable "protected" {
  type    = bool
  default = true
}

resource "glebe_disk" "tables" {
  alias            = "db01-tables"
  size             = var.tables_size
  storage_domain   = "data2"
  delete_protected = var.protected
}

resource "glebe_vm" "db" {
  name             = "db01"
  cluster          = "Default"
  template         = "debian12"
  cpu_sockets      = 4
  cpu_cores        = var.cpu_cores
  memory           = var.memory
  delete_protected = var.protected
  wait_for_ip      = true

  disk_attachment { # came with the template
    alias = "boot"
    size  = "40GiB"
  }

  disk_attachment { # made by this VM
    alias  = "logs"
    size   = "20GiB"
    create = true
  }

  disk_attachment { # outlives this VM
    id = glebe_disk.tables.id
  }

  nic {
    name         = "nic1"
    vnic_profile = "vlan100"
  }

  cloud_init {
    hostname = "db01"

    network {
      name    = "eth0"
      address = "10.9.0.10/16"
      gateway = "10.9.0.1"
    }
  }
}

output "ip_addresses" {
  value = glebe_vm.db.ip_addresses
}
