data "glebe_vm" "gateway" {
  name = "vm0001"
}
