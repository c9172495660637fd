data "glebe_security_group" "web" {
  name = glebe_security_group.web.name
}
