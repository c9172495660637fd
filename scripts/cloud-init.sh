#!/usr/bin/env bash
# Prints a folder that holds Debian's cloud-init, for the tests to read a guest's data with.
#
# The package is only unpacked. Installed, it would take this machine for a new guest at its next boot.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

folder=$tools/cloud-init
have dpkg-deb || die "this system has no dpkg; the tests use Debian's cloud-init"
need_packages python3-{configobj,jinja2,jsonpatch,jsonschema,requests,yaml}
if [[ ! -d $folder ]]; then
  say "unpacking cloud-init into $folder"
  mkdir -p "$tools"
  work=$(mktemp -d "$tools/cloud-init.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  ((EUID != 0)) || apt-get update -qq >&2
  (cd "$work" && apt-get download -qq -o APT::Sandbox::User=root cloud-init >&2 && dpkg-deb --extract cloud-init_*.deb files)
  mv "$work/files" "$folder"
fi
echo "$folder"
