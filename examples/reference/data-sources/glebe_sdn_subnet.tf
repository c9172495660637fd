data "glebe_sdn_subnet" "shared" {
  name = "sdn1"
}
