resource "glebe_affinity_group" "databases" {
  name          = "databases"
  cluster       = "Default"
  vm_ids        = [glebe_vm.db.id]
  vms_rule      = "negative"
  vms_enforcing = true
}
