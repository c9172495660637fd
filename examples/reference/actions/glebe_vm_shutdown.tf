# Run it with `terraform apply -invoke=action.glebe_vm_shutdown.db`.
action "glebe_vm_shutdown" "db" {
  config {
    vm      = "db01"
    timeout = "15m"
  }
}
