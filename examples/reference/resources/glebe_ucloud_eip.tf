resource "glebe_vm" "web" {
  name     = "web01"
  template = "debian12"
}

resource "glebe_ucloud_eip" "web" {
  name          = "web"
  internet_type = "bgp"
  bandwidth     = 10
  resource_id   = glebe_vm.web.id
}
