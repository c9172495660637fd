# A real guest on this machine, from a cloud image:
#
#   tofu apply -var image=debian-13-genericcloud-amd64.qcow2 -var "ssh_key=$(cat ~/.ssh/id_ed25519.pub)"

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "image" {
  description = "The path of a cloud image"
  type        = string
}

variable "ssh_key" {
  description = "A public key for the guest's default user"
  type        = string
  default     = null
}

variable "network" {
  description = "A libvirt network, a bridge, or `user`"
  type        = string
  default     = "default"
}

variable "memory" {
  type    = string
  default = "1GiB"
}

variable "tables_size" {
  type    = string
  default = "20GiB"
}

variable "protected" {
  type    = bool
  default = true
}

resource "glebe_image" "base" {
  alias            = "base.qcow2"
  source           = var.image
  delete_protected = var.protected
}

resource "glebe_disk" "tables" {
  alias            = "db01-tables"
  size             = var.tables_size
  delete_protected = var.protected
}

resource "glebe_vm" "db" {
  name             = "db01"
  template_id      = glebe_image.base.id
  memory           = var.memory
  delete_protected = var.protected

  disk_attachment { # the copy of the image
    alias = "boot"
    size  = "10GiB"
  }

  disk_attachment { # outlives this VM
    id = glebe_disk.tables.id
  }

  nic {
    name         = "nic1"
    vnic_profile = var.network
  }

  cloud_init {
    hostname = "db01"
    ssh_keys = compact([var.ssh_key])
  }
}
