terraform {
  required_providers {
    glebe = { source = "terraform.local/glebe/glebe" }
  }
}

provider "glebe" {
  profile = "prod"
}
