#!/bin/sh
# By name or by id:
terraform import glebe_affinity_group.databases databases
