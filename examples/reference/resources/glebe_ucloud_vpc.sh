#!/bin/sh
# By its name or its id.
terraform import glebe_ucloud_vpc.prod prod
