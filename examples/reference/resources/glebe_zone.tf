variable "eu_token" {
  type      = string
  ephemeral = true
}

resource "glebe_zone" "eu" {
  name             = "eu"
  url              = "https://eu.example:7440"
  token_wo         = var.eu_token
  token_wo_version = 1
  weight_offset    = 10
}
