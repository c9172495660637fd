#!/bin/sh
# By name or by id:
terraform import glebe_network.storage storage
