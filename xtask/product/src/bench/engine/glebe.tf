terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "vms" {}

variable "power" {
  default = "running"
}

# If set, all three disks have this many GiB.
variable "size" {
  default = null
}

resource "glebe_vm" "vm" {
  count            = var.vms
  name             = "bench-glebe-${count.index}"
  cluster          = "Default"
  template         = "debian12"
  clone            = false
  power            = var.power
  delete_protected = false

  dynamic "disk_attachment" {
    for_each = var.size == null ? [] : ["boot", "data"]
    content {
      alias = disk_attachment.value
      size  = "${var.size}GiB"
    }
  }

  disk_attachment {
    alias          = "bench-extra"
    size           = "${coalesce(var.size, 1)}GiB"
    storage_domain = "data1"
    create         = true
  }

  nic {
    name         = "nic2"
    vnic_profile = "vlan100"
  }
}
