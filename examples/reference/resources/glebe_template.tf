resource "glebe_vm" "seed" {
  name     = "debian13-seed"
  cluster  = "Default"
  template = "Blank"
  power    = "stopped"

  disk_attachment {
    id       = glebe_image.debian13.id
    bootable = true
  }
}

resource "glebe_template" "debian13" {
  name  = "debian13"
  vm_id = glebe_vm.seed.id
}
