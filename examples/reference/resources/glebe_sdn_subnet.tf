resource "glebe_sdn_subnet" "app" {
  name       = "app"
  network_id = glebe_sdn_network.app.id
  cidr       = "10.1.0.0/24"
  gateway_ip = "10.1.0.1"
  dns_server = "10.1.0.2"
}
