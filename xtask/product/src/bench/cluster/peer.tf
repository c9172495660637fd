terraform {
  required_providers {
    libvirt = { source = "dmacvicar/libvirt" }
  }
}

variable "url" {}
variable "vms" {}
variable "gib" { default = 1 }

provider "libvirt" {
  uri = var.url
}

resource "libvirt_volume" "boot" {
  count            = var.vms
  name             = "boot${count.index}"
  pool             = "shared"
  base_volume_name = "tiny.qcow2"
}

resource "libvirt_volume" "data" {
  count = var.vms
  name  = "data${count.index}"
  pool  = "shared"
  size  = var.gib * 1073741824
}

# It stands for a ready-made disc, which spares this provider the making of one.
resource "libvirt_volume" "seed" {
  count  = var.vms
  name   = "seed${count.index}"
  pool   = "shared"
  source = "seed"
}

resource "libvirt_domain" "vm" {
  count   = var.vms
  name    = "vm${count.index}"
  type    = "qemu"
  memory  = 16
  running = false

  disk { volume_id = libvirt_volume.boot[count.index].id }
  disk { volume_id = libvirt_volume.data[count.index].id }
  disk { volume_id = libvirt_volume.seed[count.index].id }
  network_interface { bridge = "br0" }
}
