# From an image file to a template to VMs on an SDN network. It applies to the lab as it stands:
#
#   tofu apply -var image=debian-13-genericcloud-amd64.qcow2

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "image" {
  description = "The path of a cloud image"
  type        = string
}

variable "protected" {
  type    = bool
  default = true
}

resource "glebe_image" "base" {
  alias            = "boot"
  source           = var.image
  storage_domain   = "data1"
  delete_protected = var.protected
}

resource "glebe_vm" "seed" { # never started: it only gives the template its hardware and its disk
  name             = "base-seed"
  cluster          = "Default"
  template         = "Blank"
  power            = "stopped"
  delete_protected = var.protected

  disk_attachment {
    id       = glebe_image.base.id
    bootable = true
  }
}

resource "glebe_template" "base" {
  name             = "base"
  vm_id            = glebe_vm.seed.id
  delete_protected = var.protected
}

resource "glebe_sdn_network" "web" {
  name = "web"
}

resource "glebe_sdn_subnet" "web" {
  name       = "web"
  network_id = glebe_sdn_network.web.id
  cidr       = "10.1.0.0/24"
  gateway_ip = "10.1.0.1"
}

resource "glebe_security_group" "web" {
  name = "https"

  rule {
    protocol = "tcp"
    ports    = 443
  }
}

resource "glebe_vm" "web" {
  count            = 2
  name             = "web0${count.index + 1}"
  cluster          = "Default"
  template_id      = glebe_template.base.id
  memory           = "2GiB"
  tags             = ["web"]
  delete_protected = var.protected

  disk_attachment {
    alias = "boot"
    size  = "20GiB"
  }

  nic {
    name            = "nic1"
    vnic_profile_id = glebe_sdn_network.web.vnic_profile_id

    sdn_port {
      security_group_ids = [glebe_security_group.web.id]

      fixed_ip {
        subnet_id  = glebe_sdn_subnet.web.id
        ip_address = cidrhost(glebe_sdn_subnet.web.cidr, 11 + count.index)
      }
    }
  }

  cloud_init {
    hostname = "web0${count.index + 1}"
  }
}

resource "glebe_affinity_group" "web" {
  name     = "web-apart"
  cluster  = "Default"
  vm_ids   = glebe_vm.web[*].id
  vms_rule = "negative"
}
