terraform {
  required_providers {
    ovirt = { source = "ovirt/ovirt" }
  }
}

variable "vms" {}

variable "power" {
  default = "running"
}

variable "site" {
  type = map(string)
}

provider "ovirt" {
  url          = var.site.url
  username     = var.site.username
  password     = var.site.password
  tls_ca_files = ["ca.pem"]
}

resource "ovirt_vm" "vm" {
  count       = var.vms
  name        = "bench-peer-${count.index}"
  cluster_id  = var.site.cluster
  template_id = var.site.template
  clone       = false

  # It would replace every VM over what the template gave it.
  lifecycle {
    ignore_changes = [os_type, placement_policy_affinity, placement_policy_host_ids]
  }
}

resource "ovirt_disk" "extra" {
  count             = var.vms
  alias             = "bench-extra"
  size              = 1073741824
  storage_domain_id = var.site.data1
  format            = "cow"
  sparse            = true
}

resource "ovirt_disk_attachment" "extra" {
  count          = var.vms
  vm_id          = ovirt_vm.vm[count.index].id
  disk_id        = ovirt_disk.extra[count.index].id
  disk_interface = "virtio_scsi"
  active         = true
}

resource "ovirt_nic" "extra" {
  count           = var.vms
  name            = "nic2"
  vm_id           = ovirt_vm.vm[count.index].id
  vnic_profile_id = var.site.profile
}

resource "ovirt_vm_start" "vm" {
  count      = var.power == "running" ? var.vms : 0
  vm_id      = ovirt_vm.vm[count.index].id
  depends_on = [ovirt_disk_attachment.extra, ovirt_nic.extra]
}
