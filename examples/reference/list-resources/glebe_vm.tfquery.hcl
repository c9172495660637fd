list "glebe_vm" "databases" {
  provider = glebe

  config {
    name    = "db*"
    cluster = "Default"
  }
}
