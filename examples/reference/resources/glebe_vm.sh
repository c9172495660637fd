#!/bin/sh
# By name or by id, for a configuration without device blocks:
terraform import glebe_vm.db db01

# With the device blocks that the configuration has, in its order. A disk given by id is declared by id:
terraform import glebe_vm.db 'db01?disks=boot,data&nics=nic1'
