# Run it with `terraform apply -invoke=action.glebe_vm_reboot.db`.
action "glebe_vm_reboot" "db" {
  config {
    vm              = "db01"
    only_if_pending = true
  }
}
