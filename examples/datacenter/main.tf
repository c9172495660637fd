# Switches, a VLAN, an SDN network and VMs in one apply. docs/datacenter.md shows how to run it on the lab.

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "allow_disruptive" {
  type    = bool
  default = false
}

variable "protected" {
  description = "Apply false before a destroy."
  default     = true
}

provider "glebe" {
  fabric_inventory = "inventory"
}

resource "glebe_fabric" "all" {
  inventory        = "inventory"
  allow_disruptive = var.allow_disruptive
}

resource "glebe_network" "backend" {
  name     = "backend"
  vlan     = 200
  clusters = ["Default"]

  # No VM gets a VLAN that the switches do not carry yet.
  depends_on = [glebe_fabric.all]
}

resource "glebe_sdn_network" "app" {
  name = "app"
}

resource "glebe_sdn_subnet" "app" {
  name       = "app"
  network_id = glebe_sdn_network.app.id
  cidr       = "10.1.0.0/24"
  gateway_ip = "10.1.0.1"
}

resource "glebe_vm" "app" {
  count    = 2
  name     = "app0${count.index + 1}"
  cluster  = "Default"
  template = "debian12"
  memory   = "4GiB"

  delete_protected = var.protected

  nic {
    name            = "nic1"
    vnic_profile_id = glebe_sdn_subnet.app.vnic_profile_id
  }

  nic {
    name            = "nic2"
    vnic_profile_id = glebe_network.backend.vnic_profile_id
  }
}
