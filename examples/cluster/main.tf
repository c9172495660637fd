# Three guests on a cluster of KVM hosts, with a network of their own. The profile lists the hosts.
#
#   tofu apply -var image=debian-13-genericcloud-amd64.qcow2
#   glebe host drain kvm1
#
# `make demo-kvm` applies it with a tiny image, to two libvirt daemons of its own.

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "image" {
  description = "The path of a cloud image"
  type        = string
}

variable "bridge" {
  description = "A bridge that every host has on the same LAN"
  type        = string
  default     = "br0"
}

variable "memory" {
  type    = string
  default = "1GiB"
}

variable "protected" {
  type    = bool
  default = true
}

resource "glebe_image" "base" {
  alias            = "base.qcow2"
  storage_domain   = "default"
  source           = var.image
  delete_protected = var.protected
}

resource "glebe_network" "lan" {
  name   = "lan"
  mode   = "bridge"
  bridge = var.bridge
}

resource "glebe_vm" "db" {
  count            = 3
  name             = "db${count.index + 1}"
  template_id      = glebe_image.base.id
  memory           = var.memory
  delete_protected = var.protected

  disk_attachment {
    alias  = "tables"
    size   = "10GiB"
    create = true
  }

  nic {
    name            = "nic1"
    vnic_profile_id = glebe_network.lan.vnic_profile_id
  }

  cloud_init {
    hostname = "db${count.index + 1}"
  }
}
