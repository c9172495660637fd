#!/bin/sh
# By its name or its id.
terraform import glebe_zone.eu eu
