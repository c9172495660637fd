data "glebe_ucloud_images" "debian" {
  availability_zone = data.glebe_ucloud_zones.here.zones[0].id
  name_regex        = "^Debian 12"
  image_type        = "base"
  most_recent       = true
}
