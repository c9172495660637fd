resource "glebe_snapshot" "before_upgrade" {
  vm_id       = glebe_vm.db.id
  description = "before the upgrade"
  disks       = ["boot"]
}
