//! Glebe's Terraform resources.
