#!/bin/sh
# By the path of its inventory. Creating it does the same, and changes only what differs.
terraform import glebe_fabric.leaves inventory/hosts.yml
