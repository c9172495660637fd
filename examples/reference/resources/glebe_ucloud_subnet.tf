resource "glebe_ucloud_subnet" "db" {
  name       = "db"
  vpc_id     = glebe_ucloud_vpc.prod.id
  cidr_block = "10.1.1.0/24"
}
