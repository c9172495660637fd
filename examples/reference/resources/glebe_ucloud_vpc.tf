resource "glebe_ucloud_vpc" "prod" {
  name        = "prod"
  cidr_blocks = ["10.1.0.0/16"]
}
