terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "vms" {
  default = 1000
}

resource "glebe_vm" "vm" {
  count       = var.vms
  name        = format("vm%04d", count.index + 1)
  cluster     = "Default"
  template    = "debian12"
  cpu_sockets = 1
  memory      = "1GiB"

  disk_attachment {
    alias = "boot"
    size  = "10GiB"
  }

  disk_attachment {
    alias          = "data"
    storage_domain = "data1"
  }

  nic {
    name         = "nic1"
    vnic_profile = "ovirtmgmt"
  }
}
