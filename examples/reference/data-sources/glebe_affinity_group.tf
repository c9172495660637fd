data "glebe_affinity_group" "databases" {
  name = glebe_affinity_group.databases.name
}
