resource "glebe_network" "storage" {
  name     = "storage"
  vlan     = 200
  mtu      = 9000
  clusters = ["Default"]
}
