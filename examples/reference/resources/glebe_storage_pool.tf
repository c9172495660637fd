resource "glebe_storage_pool" "fast" {
  name = "fast"
  path = "/srv/nvme/vms"
}
