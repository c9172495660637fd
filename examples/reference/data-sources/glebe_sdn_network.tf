data "glebe_sdn_network" "shared" {
  name = "sdn1"
}
