# Run it with `terraform apply -invoke=action.glebe_vm_start.db`.
action "glebe_vm_start" "db" {
  config {
    vm = "db01"
  }
}
