resource "glebe_tag" "critical" {
  name        = "critical"
  description = "Somebody is paged when this stops"
}
