data "glebe_cluster" "main" {
  name = "Default"
}
