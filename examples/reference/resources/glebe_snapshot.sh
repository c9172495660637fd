#!/bin/sh
# The VM by name or id, then the snapshot by description or id:
terraform import glebe_snapshot.before_upgrade "db01/before the upgrade"
