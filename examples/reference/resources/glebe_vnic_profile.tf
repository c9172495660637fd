resource "glebe_vnic_profile" "tap" {
  name           = "storage-tap"
  network_id     = glebe_network.storage.id
  port_mirroring = true
}
