//! What Terraform alone offers: queries and actions.
