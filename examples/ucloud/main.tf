# Two regions of UCloud joined by a private link, with a VM, a disk and a public address in each. It applies to
# `glebe lab up --parts ucloud` as it stands. In a real account it buys all that, by the hour.

terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

variable "protected" {
  type    = bool
  default = true
}

provider "glebe" {
  alias  = "beijing"
  region = "cn-bj2"
}

provider "glebe" {
  alias  = "shanghai"
  region = "cn-sh2"
}

module "beijing" {
  source    = "./region"
  providers = { glebe = glebe.beijing }
  name      = "beijing"
  range     = "10.1.0.0/16"
  protected = var.protected
}

module "shanghai" {
  source    = "./region"
  providers = { glebe = glebe.shanghai }
  name      = "shanghai"
  range     = "10.2.0.0/16"
  protected = var.protected
}

resource "glebe_ucloud_udpn" "link" {
  provider    = glebe.beijing
  peer_region = "cn-sh2"
}

output "addresses" {
  value = { beijing = module.beijing.address, shanghai = module.shanghai.address }
}
