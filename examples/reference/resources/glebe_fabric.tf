resource "glebe_fabric" "leaves" {
  inventory = "inventory/hosts.yml"
  limit     = "leaf"
}
