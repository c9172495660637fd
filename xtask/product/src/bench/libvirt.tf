terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

resource "glebe_vm" "vm" {
  count = 200

  name     = "vm${count.index}"
  template = "tiny.qcow2"
  clone    = false
  power    = "stopped"

  disk_attachment {
    alias = "boot"
  }

  nic {
    name         = "nic1"
    vnic_profile = "user"
  }

  cloud_init {}
}
