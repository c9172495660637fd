data "glebe_vms" "running" {
  name    = "vm*"
  cluster = "Default"
  status  = "running"
}
