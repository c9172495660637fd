resource "glebe_disk" "tables" {
  alias          = "db01-tables"
  size           = "100GiB"
  storage_domain = "data2"
}
