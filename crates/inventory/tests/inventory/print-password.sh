#!/bin/sh
# Stands in for a password manager in the vault tests.
echo sesame
