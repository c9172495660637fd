#!/bin/sh
# By id, by name, or by name and the number or name of a version:
terraform import glebe_template.debian13 debian13/1
