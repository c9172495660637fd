resource "glebe_image" "debian13" {
  alias          = "debian13-image"
  source         = "debian-13.qcow2"
  storage_domain = "data1"
}
