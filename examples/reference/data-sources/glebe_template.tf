data "glebe_template" "debian" {
  name = "debian12"
}
