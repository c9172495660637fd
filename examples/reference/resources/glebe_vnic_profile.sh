#!/bin/sh
# By name or by id:
terraform import glebe_vnic_profile.tap storage-tap
