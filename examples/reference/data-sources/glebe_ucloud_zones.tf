data "glebe_ucloud_zones" "here" {}
