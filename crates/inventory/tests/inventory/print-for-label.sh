#!/bin/sh
# A vault client that knows the password of one label.
[ "$*" = "--vault-id prod" ] && echo sesame
