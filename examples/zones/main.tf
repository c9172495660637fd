# VMs that a tree of zones places. Try it with `glebe lab up --parts zones`.

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "protected" {
  description = "Apply false before a destroy."
  default     = true
}

resource "glebe_vm" "web" {
  for_each = { web-eu-1 = "eu", web-eu-2 = "eu", web-us-1 = "us" }

  name             = each.key
  template         = "debian12"
  memory           = "4GiB"
  delete_protected = var.protected

  placement {
    requires      = ["region=${each.value}", "hypervisor=kvm"]
    anti_affinity = "web"
  }

  nic {
    name         = "nic1"
    vnic_profile = "vlan100"
  }
}

resource "glebe_vm" "db" {
  name             = "db-eu"
  template         = "debian12"
  cpu_sockets      = 8
  memory           = "64GiB"
  delete_protected = var.protected

  placement {
    requires = ["region!=us", "compute_memory>=256GiB"]
  }
}

output "zones" {
  value = { for vm in concat(values(glebe_vm.web), [glebe_vm.db]) : vm.name => vm.zone }
}
