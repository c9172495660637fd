data "glebe_storage_domain" "fast" {
  name = "data2"
}
