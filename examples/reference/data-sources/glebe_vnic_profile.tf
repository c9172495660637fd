data "glebe_vnic_profile" "servers" {
  name = "vlan100"
}
