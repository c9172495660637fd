#!/usr/bin/env bash
# Installs the Debian packages that the libvirt tests and `make demo-kvm` lack, without starting their services.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

have dpkg-query || die "this system has no dpkg; the test guest is built from Debian's packages"
need_packages libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients qemu-system-x86 ovmf dnsmasq-base iptables \
  iproute2 kmod mtools swtpm swtpm-tools syslinux xz-utils
# By itself, because QEMU pushes out a qemu-utils of another release.
need_packages qemu-utils
