terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "vms" {}
variable "gib" { default = 1 }
variable "power" { default = "stopped" }

resource "glebe_vm" "vm" {
  count = var.vms

  name             = "vm${count.index}"
  template         = "tiny.qcow2"
  clone            = false
  memory           = var.power == "running" ? "192MiB" : "16MiB"
  power            = var.power
  delete_protected = false

  disk_attachment {
    alias  = "data"
    size   = "${var.gib}GiB"
    create = true
  }

  nic {
    name         = "nic1"
    vnic_profile = "br0"
  }

  cloud_init {}
}
