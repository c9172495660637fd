resource "glebe_ucloud_udpn" "shanghai" {
  peer_region = "cn-sh2"
  bandwidth   = 10
}
