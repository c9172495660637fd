#!/bin/sh
# By alias or by id:
terraform import glebe_image.debian13 debian13-image
