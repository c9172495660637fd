list "glebe_disk" "spare" {
  provider = glebe

  config {
    unattached = true
  }
}
