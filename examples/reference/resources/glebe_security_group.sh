#!/bin/sh
# By name or by id:
terraform import glebe_security_group.web web
