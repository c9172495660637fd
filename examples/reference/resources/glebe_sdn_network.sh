#!/bin/sh
# By name or by id:
terraform import glebe_sdn_network.app app
