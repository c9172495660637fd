resource "glebe_security_group" "web" {
  name = "web"

  rule {
    protocol = "tcp"
    ports    = 443
  }
  rule {
    protocol         = "tcp"
    ports            = 22
    remote_ip_prefix = "10.0.0.0/8"
  }
  rule { # anything from the group's other members
    remote_group = "web"
  }
}
