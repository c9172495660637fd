# Run it with `terraform apply -invoke=action.glebe_vm_snapshot.db`.
action "glebe_vm_snapshot" "db" {
  config {
    vm          = "db01"
    description = "before the upgrade"
  }
}
