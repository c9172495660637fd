resource "glebe_sdn_network" "app" {
  name = "app"
}
