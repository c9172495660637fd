#!/bin/sh
# By alias or by id:
terraform import glebe_disk.tables db01-tables
