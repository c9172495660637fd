//! The ways in for VMs that exist already, and the commands for day two.
