data "glebe_network" "office" {
  name = "vlan100"
}
