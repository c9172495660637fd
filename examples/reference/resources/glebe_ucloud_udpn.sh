#!/bin/sh
# By its id, from either end.
terraform import glebe_ucloud_udpn.shanghai udpn-4kq1zc7m
