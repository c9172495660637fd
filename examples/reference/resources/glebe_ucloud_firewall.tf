resource "glebe_ucloud_firewall" "web" {
  name = "web"

  rules {
    port_range = "443"
  }

  rules {
    protocol   = "icmp"
    cidr_block = "192.0.2.0/24"
  }
}
