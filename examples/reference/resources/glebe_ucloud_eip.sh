#!/bin/sh
# By its name or its id.
terraform import glebe_ucloud_eip.web web
