#!/bin/sh
terraform import glebe_storage_pool.fast fast
