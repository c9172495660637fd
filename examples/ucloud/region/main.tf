# What each region has.

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "name" { type = string }
variable "range" { type = string }
variable "protected" { type = bool }

data "glebe_ucloud_zones" "here" {}

locals {
  zone = data.glebe_ucloud_zones.here.zones[0].id
}

data "glebe_ucloud_images" "debian" {
  availability_zone = local.zone
  name_regex        = "^Debian 12"
  image_type        = "base"
  most_recent       = true
}

resource "glebe_ucloud_vpc" "this" {
  name        = var.name
  cidr_blocks = [var.range]
}

resource "glebe_ucloud_subnet" "web" {
  name       = "web"
  vpc_id     = glebe_ucloud_vpc.this.id
  cidr_block = cidrsubnet(var.range, 8, 1)
}

resource "glebe_ucloud_firewall" "https" {
  name = "https"

  rules {
    port_range = "443"
  }
}

resource "glebe_disk" "data" {
  alias            = "${var.name}-data"
  size             = "100GiB"
  storage_domain   = "${local.zone}/cloud_ssd"
  delete_protected = var.protected
}

resource "glebe_vm" "web" {
  name             = "${var.name}-web"
  cluster          = local.zone
  template_id      = data.glebe_ucloud_images.debian.images[0].id
  cpu_sockets      = 2
  memory           = "4GiB"
  delete_protected = var.protected

  disk_attachment {
    id = glebe_disk.data.id
  }

  nic {
    name            = "nic1"
    vnic_profile_id = glebe_ucloud_subnet.web.id
  }

  ucloud {
    firewall_id = glebe_ucloud_firewall.https.id
  }
}

resource "glebe_ucloud_eip" "web" {
  name          = "${var.name}-web"
  internet_type = "bgp"
  bandwidth     = 5
  resource_id   = glebe_vm.web.id
}

output "address" {
  value = glebe_ucloud_eip.web.public_ip
}
