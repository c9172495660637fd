data "glebe_hosts" "usable" {
  cluster = "Default"
  status  = "up"
}
